/* Says where the probed functions are less than a name means, or more. */
#include "uprobe.h"

enum { MAX_NAMED = 4 };

static char *enumerate(const struct strings *names)
{
	struct buffer text = { 0 };

	for (size_t i = 0; i < MIN(names->count, MAX_NAMED); i++)
		buffer_printf(&text, "%s%s", i ? ", " : "", names->items[i]);
	if (names->count > MAX_NAMED)
		buffer_printf(&text, " and %zu more", names->count - MAX_NAMED);
	return text.data;
}

void warn_of_left_out(struct plan *plan, const struct strings *names, const char *reason,
		      const char *definition)
{
	AUTO_FREE char *list = enumerate(names);

	plan_warn(plan, "left out %s: %s; to probe %s, add: %s", list, reason,
		  names->count > 1 ? "the first" : "it", definition);
}

static bool warn_of_fate(struct plan *plan, const struct match *match, const struct map *probed,
			 enum fate fate, const char *reason)
{
	const struct candidates *candidates = &match->functions.candidates;
	AUTO_STRINGS struct strings names = { 0 };
	AUTO_FREE char *first = NULL;
	struct map named = { 0 };

	FOR_EACH(const struct candidate *, candidate, candidates->items, candidates->count) {
		const struct symbol *symbol = candidate->symbol;
		const char *version = fate == LEFT_AS_VERSION ? symbol->version : NULL;

		if (candidate->fate != fate || map_get(probed, symbol->vaddr) ||
		    !set_add(&named, symbol->vaddr))
			continue;
		strings_take(&names, version ? text_format("%s@%s", symbol->name, version)
					     : name_shown(symbol->name, candidate->by_source_name));
		if (!first)
			first = suggest_definition(match->binary->elf.path, symbol->name, version);
	}
	map_free(&named);
	if (first)
		warn_of_left_out(plan, &names, reason, first);
	return first;
}

/* Nothing tells an alias from a function that was folded into another for having the same code. */
static void warn_of_shared_code(struct plan *plan, const struct match *match,
				const struct map *probed, bool demangles)
{
	const struct symtab *symtab = &match->binary->symtab;
	AUTO_DICTIONARY struct dictionary said = { 0 };
	AUTO_STRINGS struct strings pairs = { 0 };

	FOR_EACH(const struct symbol *, symbol, symtab->items, symtab->count) {
		const struct function *function = map_get(probed, symbol->vaddr);

		if (!function || !function->name || symbol->kind != SYMBOL_FUNCTION ||
		    !symbol->size || symbol->is_old_version ||
		    names_are_alike(function->name, symbol->name))
			continue;
		bool as_in_source = function->by_source_name || demangles;
		AUTO_FREE char *shown = name_shown(function->name, as_in_source);
		AUTO_FREE char *other = name_shown(symbol->name, as_in_source);

		if (strcmp(shown, other) != 0 && dictionary_add(&said, text_key(other)))
			strings_take(&pairs, text_format("%s as %s", other, shown));
	}
	AUTO_FREE char *list = enumerate(&pairs);

	if (list)
		plan_warn(plan,
			  "rows also show %s: the names share their code, as aliases or by folding",
			  list);
}

static void warn_of_odd_arguments(struct plan *plan, const struct match *match)
{
	const struct candidates *candidates = &match->functions.candidates;

	FOR_EACH(const struct candidate *, candidate, candidates->items, candidates->count) {
		if (candidate->fate == PROBED && candidate->derivation >= IS_CLONE) {
			plan_warn(plan,
				  "in a clone or a part that the compiler made, such as %s, the "
				  "arguments may not be those of the source",
				  candidate->symbol->name);
			return;
		}
	}
}

bool warn_of_omissions(struct plan *plan, const struct match *match, bool demangles)
{
	struct map probed = { 0 };

	FOR_EACH(struct function *, function, match->functions.items, match->functions.count)
		map_put(&probed, function->vaddr, function);
	bool misses_calls = warn_of_fate(plan, match, &probed, LEFT_AS_CLONE,
					 "callers may go straight to a clone that the compiler "
					 "made, whose arguments may differ");

	misses_calls |= warn_of_fate(plan, match, &probed, LEFT_AS_VERSION,
				     "a program calls the version that it was linked with");
	warn_of_shared_code(plan, match, &probed, demangles);
	if (match->arguments.count)
		warn_of_odd_arguments(plan, match);
	map_free(&probed);
	return misses_calls;
}
