/* Sites in the kernel's functions, as lib/probes needs to know them. */
#include "kprobe.h"
#include "tracefs/probes.h"

#include <ctype.h>

enum { MAX_FUNCTIONS = 100, MAX_ARGUMENT = 64 };

/* A call that sleeps keeps its place in the return probe, and by default there are only a few. */
enum { MOST_CALLS = 4096, FEWEST_CALLS = 64 };

struct kernel_site {
	struct site site;
	struct kernel_plan *plan;
	const struct kernel_symbol *function;
	uint64_t offset;
	bool by_address; /* several functions have its name */
};

static void write_location(struct buffer *out, const struct site *site, enum location_form form)
{
	const struct kernel_site *own = (const struct kernel_site *)site;
	const struct kernel_symbol *function = own->function;

	(void)form;
	if (own->by_address) {
		buffer_printf(out, "0x%" PRIx64, function->address + own->offset);
		return;
	}
	buffer_printf(out, "%s%s%s", function->module, *function->module ? ":" : "",
		      function->name);
	if (own->offset)
		buffer_printf(out, "+%" PRIu64, own->offset);
}

static void warn_of_plain(const struct site *site)
{
	notice("before Linux 4.12 only a few calls of %s can be open at once, and the rest are "
	       "missed uncounted",
	       site->name);
}

static const char *explain_refusal(const struct site *site, int cause, struct error *error)
{
	const struct kernel_site *own = (const struct kernel_site *)site;
	AUTO_BUFFER struct buffer help = { 0 };

	if (cause == EILSEQ)
		return "no instruction starts there";
	if (cause == EADDRNOTAVAIL)
		return "several functions have that name, and kptr_restrict hides their addresses";
	if (cause != EINVAL && cause != ENOENT && cause != EBUSY) {
		errno = cause;
		fail_errno(error, "the kernel cannot probe %s", site->name);
		return NULL;
	}
	if (site->is_optional)
		return "the kernel forbids probes there";
	functions_suggest(own->plan, own->function->name, &help);
	fail(error,
	     "the kernel forbids probes on %s, as on all code that tracing relies on; try a "
	     "caller%s",
	     site->name, help.data);
	return NULL;
}

const struct site_kind kernel_sites = {
	.list = KPROBES,
	.missing = "this kernel has no kprobes (CONFIG_KPROBE_EVENTS), so only tracepoints can be "
		   "traced; "
		   "list them with: kprobe -l '*:*'",
	.in_kernel = true,
	.write_location = write_location,
	.warn_of_plain = warn_of_plain,
	.explain_refusal = explain_refusal,
};

struct kernel_naming {
	struct naming naming;
	const struct kallsyms *symbols;
	bool at_entry;
};

static bool resolve_variable(const struct kallsyms *symbols, const char *text, struct place *place,
			     struct error *error)
{
	int64_t offset;
	AUTO_FREE char *name = variable_parse(text, &offset, error);

	if (!name)
		return false;
	FOR_EACH(const struct kernel_symbol *, symbol, symbols->items, symbols->count) {
		if (strcmp(symbol->name, name) != 0)
			continue;
		if (place->constant && place->constant != symbol->address)
			return fail(error,
				    "the kernel has several variables called \"%s\"; give @ADDRESS",
				    name);
		place->constant = symbol->address;
	}
	if (!place->constant)
		return fail(error,
			    "/proc/kallsyms shows us no address for \"%s\"; variables need "
			    "CONFIG_KALLSYMS_ALL, and kptr_restrict below 2",
			    name);
	*place = place_behind(*place, offset);
	return true;
}

static bool resolve(const struct naming *naming, const char *root, struct place *place,
		    struct error *error)
{
	const struct kernel_naming *how = (const struct kernel_naming *)naming;
	uint64_t number;

	if (starts_with(root, AT_FILE_OFFSET))
		return fail_usage(
			error,
			"%s is an offset in a file; the kernel's variables are @NAME or @ADDRESS",
			root);
	if (*root == '@' && (isalpha((unsigned char)root[1]) || root[1] == '_'))
		return resolve_variable(how->symbols, root + 1, place, error);
	if (root_is_result(root))
		*place = place_of_register(OWN_MACHINE, OWN_MACHINE->c_calls.result);
	else if (!root_is_argument(root, &number))
		return false;
	else if (!how->at_entry)
		return fail_usage(
			error,
			"%s is known only at a function's start; at an offset, name a register",
			root);
	else if (!number || number > MAX_ARGUMENT)
		return fail_usage(error, "arguments are numbered from $arg1 to $arg%d",
				  MAX_ARGUMENT);
	else
		*place = place_of_argument(OWN_MACHINE, (unsigned)number);
	place->holds_integers = true;
	return true;
}

static struct record_layout *lay_out(struct kernel_plan *plan, const struct request *request,
				     enum moments moments, struct error *error)
{
	const struct kernel_naming how = { { resolve, NULL }, &plan->symbols, !request->offset };
	struct record_layout *layout =
		plan_new_layout(&plan->plan, OWN_MACHINE, plan->options->string_size);

	layout_add_values(layout, &request->arguments, moments, &how.naming, error);
	return layout;
}

static bool needs_entry(const struct kernel_plan *plan, const struct request *request)
{
	FOR_EACH(const struct argument *, argument, request->arguments.items,
		 request->arguments.count)
		if (!argument->at_end)
			return true;
	return !request->definition.is_return || probe_is_timed(plan->options) ||
	       probe_wants_stack(plan->options);
}

static const char *name_site(struct kernel_plan *plan, const struct request *request,
			     const struct kernel_symbol *function)
{
	const struct definition *definition = &request->definition;
	struct buffer name = { 0 };
	bool has_alias = definition->alias && !request->from_glob;

	buffer_add_text(&name, has_alias ? definition->alias : function->name);
	if (request->offset && !has_alias)
		buffer_printf(&name, "+0x%" PRIx64, request->offset);
	if (definition->is_return && !plan->options->latency)
		buffer_add_text(&name, "%return");
	return strings_take(&plan->plan.names, name.data);
}

/*
 * The stack pointer tells a recursive call from the one around it, even if the kernel misses one's
 * return. On machines with a link register, not every kernel saves it for a return probe.
 */
static bool add_site(struct kernel_plan *plan, const struct kernel_site *model, struct error *error)
{
	struct kernel_site *site = allocate(1, sizeof(*site));

	*site = *model;
	if (site->site.pairing && !OWN_MACHINE->link_register)
		site_record_frame(&site->site, false);
	return plan_add(&plan->plan, &site->site, error);
}

static bool add_request(struct kernel_plan *plan, const struct request *request,
			const struct map *shared_names, struct error *error)
{
	bool has_return = request->definition.is_return || probe_is_timed(plan->options);
	struct record_layout *at_entry =
		needs_entry(plan, request) ? lay_out(plan, request, AT_BEGINNING, error) : NULL;
	struct record_layout *at_return = has_return ? lay_out(plan, request, AT_END, error) : NULL;
	bool is_pair = at_entry && at_return;

	for (size_t i = 0; i < request->count && !error->status; i++) {
		const struct kernel_symbol *function = request->functions[i];
		struct kernel_site model = {
			.site = { .name = name_site(plan, request, function),
				  .layout = at_entry,
				  .roles = is_pair ? ROLE_BEGINS : ROLE_SHOWS,
				  .pairing = is_pair ? ++plan->plan.pairings : 0,
				  .is_optional = request->from_glob || request->count > 1 },
			.plan = plan,
			.function = function,
			.offset = request->offset,
			.by_address = function->address &&
				      map_get(shared_names, hash_text(0, function->name)),
		};
		struct kernel_site at_end = model;

		at_end.site.layout = at_return;
		at_end.site.roles = is_pair ? ROLE_ENDS : ROLE_SHOWS;
		at_end.site.is_return = true;
		at_end.site.most_calls = (uint32_t)MAX(
			FEWEST_CALLS,
			MOST_CALLS * MAX_FUNCTIONS / MAX(plan->function_count, MAX_FUNCTIONS));
		/* The later probe fires first, and so sees the stack before the return address is
		 * replaced. */
		if (at_return)
			add_site(plan, &at_end, error);
		if (at_entry)
			add_site(plan, &model, error);
	}
	return !error->status;
}

bool sites_add(struct kernel_plan *plan, struct error *error)
{
	struct map names = { 0 }, shared_names = { 0 };

	if (plan->function_count > MAX_FUNCTIONS && !plan->options->unsafe)
		return fail(error,
			    "refusing %zu functions, above %d: every task on the machine would pay "
			    "for each hit; use a narrower glob, or --unsafe",
			    plan->function_count, MAX_FUNCTIONS);
	FOR_EACH(const struct kernel_symbol *, symbol, plan->symbols.items, plan->symbols.count)
		if (!set_add(&names, hash_text(0, symbol->name)))
			set_add(&shared_names, hash_text(0, symbol->name));
	for (size_t i = 0; i < plan->request_count && !error->status; i++)
		add_request(plan, &plan->requests[i], &shared_names, error);
	map_free(&names);
	map_free(&shared_names);
	return !error->status;
}
