/*
 * To see a function's returns, we may probe the functions that it jumps to, and those that call it.
 * A probe slows every call in every process that maps the file, so the user is told of each.
 */
#include "uprobe.h"

/* More names than this would bury the other warnings. --dry-run gives them all. */
enum { MAX_NAMES = 100 };

struct others {
	struct dictionary seen;
	struct buffer names;
	size_t count;
};

static bool is_part_of(const char *name, const struct dictionary *asked)
{
	const char *suffix = strstr(name, ".cold");

	return suffix && dictionary_get(asked, (struct key){ .text = name,
							     .length = (size_t)(suffix - name) });
}

/* A function is known by its name, or in a stripped file by where it starts. */
static char *name_function_at(const struct planning *planning, uint64_t vaddr, uint64_t *start)
{
	const struct symbol *symbol = binary_symbol_at(planning->match->binary, vaddr);
	struct extent extent;

	*start = symbol					       ? symbol->vaddr
		 : code_extent(planning->code, vaddr, &extent) ? extent.start
							       : vaddr;
	return symbol ? text_copy(symbol->name) : text_format("0x%" PRIx64, *start);
}

static void add_other(struct others *others, const struct planning *planning,
		      const struct dictionary *asked, uint64_t vaddr)
{
	uint64_t start;
	AUTO_FREE char *name = name_function_at(planning, vaddr, &start);

	if (dictionary_get(asked, NUMBERS_KEY(start)) || is_part_of(name, asked) ||
	    !dictionary_add(&others->seen, NUMBERS_KEY(start)))
		return;
	if (++others->count <= MAX_NAMES || uprobes_is_dry(&planning->options->shared))
		buffer_printf(&others->names, "%s%s", others->count > 1 ? ", " : "", name);
}

static void warn_of(const struct planning *planning, const struct dictionary *asked,
		    bool is_about_callers)
{
	struct others others = { 0 };

	FOR_EACH(const struct spot *, spot, planning->spots, planning->spot_count)
		if (!spot->function && !!(spot->roles & ROLES_IN_CALLER) == is_about_callers)
			add_other(&others, planning, asked, spot->vaddr);
	if (others.count > MAX_NAMES && !uprobes_is_dry(&planning->options->shared))
		buffer_printf(&others.names, ", and %zu more that --dry-run names",
			      others.count - MAX_NAMES);
	if (others.count)
		plan_warn(&planning->plan->plan, "to see the returns, also probing %s: %s",
			  is_about_callers ? "around the calls in"
					   : "all calls of what they jump to",
			  others.names.data);
	dictionary_free(&others.seen);
	buffer_free(&others.names);
}

void others_warn(const struct planning *planning)
{
	AUTO_DICTIONARY struct dictionary asked = { 0 };
	const struct functions *functions = &planning->match->functions;

	if (!planning->has_returns)
		return;
	FOR_EACH(const struct function *, function, functions->items, functions->count) {
		dictionary_add(&asked, NUMBERS_KEY(function->vaddr));
		if (function->name)
			dictionary_add(&asked, text_key(function->name));
	}
	warn_of(planning, &asked, false);
	warn_of(planning, &asked, true);
}
