/* Turns a definition into sites of the plan. */
#include "uprobe.h"

enum { MAX_ARGUMENT = 64 };
enum convention { FOR_C, FOR_GO, FOR_GO_ON_STACK, CONVENTIONS };

struct function_naming {
	struct naming naming;
	enum convention convention;
	bool is_return;
};

static bool resolve_name(const struct naming *naming, const char *name, struct place *place,
			 struct error *error)
{
	const struct function_naming *how = (const struct function_naming *)naming;
	uint64_t number;

	if (strcmp(name, "$retval") == 0) {
		strcpy(place->root, "$retval");
		return how->is_return ||
		       fail_usage(error,
				  "$retval exists only in a return probe, which starts with r:");
	}
	if (how->is_return && starts_with(name, "@+"))
		notice("in a return probe, many kernels since 4.20 read %s at twice that offset; a "
		       "p: probe is right on all",
		       name);
	if (!skip(&name, "$arg") || !parse_number(name, 10, &number))
		return false;
	if (!number || number > MAX_ARGUMENT)
		return fail_usage(error, "arguments are numbered from $arg1 to $arg%d",
				  MAX_ARGUMENT);
	if (how->is_return)
		return fail_usage(error,
				  "$arg%s is gone when a function returns; use a p: probe, with "
				  "--slower 0us to see it at the return",
				  name);
	*place = place_of_argument(naming->elf, (unsigned)number, how->convention == FOR_GO);
	if (how->convention == FOR_GO_ON_STACK)
		place->unavailable =
			"this Go function takes its arguments on the stack; use $stackN";
	if (place->unavailable)
		notice("$arg%s shows as ?: %s", name, place->unavailable);
	return true;
}

/* The sites of one definition in one file. */
struct planning {
	struct uprobe *uprobe;
	const struct definition *definition;
	struct binary *binary;
	struct recipe *recipes[CONVENTIONS], *bare_recipe;
	struct error *error;
};

static struct recipe *make_recipe(const struct planning *planning, bool shows_values,
				  enum convention convention)
{
	const struct probe_options *options = &planning->uprobe->options.probes;
	const struct definition *definition = planning->definition;
	const struct elf *elf = &planning->binary->elf;
	const struct function_naming how = { { elf, resolve_name, false },
					     convention,
					     definition->is_return };
	const struct place stack = place_of_stack_pointer(elf);
	struct recipe *recipe = recipe_new(elf, options->string_size);

	if (shows_values &&
	    !recipe_parse(recipe, definition->arguments, &how.naming, planning->error)) {
		recipe_free(recipe);
		return NULL;
	}
	if (shows_values && tracer_wants_stack(options))
		stack_add_fetches(recipe, planning->binary, 0,
				  definition->is_return ? FROM_RETURN : FROM_ENTRY);
	if (probe_is_timed(options))
		recipe->stack_pointer = recipe_add_slot(recipe, NULL, &stack, 8);
	return recipe;
}

/* C code that cgo linked in lies outside Go's table, and takes C's registers. */
static enum convention convention_of(const struct binary *binary, const struct function *function)
{
	const struct symtab *symtab = &binary->symtab;

	if (!elf_is_go(&binary->elf) || (symtab->go_end && (function->vaddr < symtab->go_start ||
							    function->vaddr >= symtab->go_end)))
		return FOR_C;
	return symtab->go_uses_registers && !function->takes_stack_arguments ? FOR_GO
									     : FOR_GO_ON_STACK;
}

static void name_site(const struct planning *planning, struct site *site, bool from_glob)
{
	const struct definition *definition = planning->definition;
	struct strings *names = &planning->uprobe->tracer.plan.names;
	const struct probe_options *options = &planning->uprobe->options.probes;
	const char *group = definition->group ? definition->group
			    : options->group  ? options->group
					      : "uprobes";
	const char *file =
		base_name(definition->target ? definition->target : site->binary->elf.path);

	site->name = definition->alias && !from_glob ? definition->alias : site->symbol;
	/* perf-tools names an offset after its file. */
	if (!definition->alias && !definition->symbol &&
	    (options->compat || options->mode == KEY_ADD))
		site->name =
			strings_take(names, text_format("%.*s_0x%" PRIx64, (int)strcspn(file, "."),
							file, site->file_offset));
	else if (!site->name)
		site->name = strings_take(names, text_format("0x%" PRIx64, site->file_offset));
	if (options->mode == KEY_ADD) {
		AUTO_FREE char *event = event_name(
			site->name, site->is_return && !definition->alias ? "__return" : "");

		site->lasting = strings_take(names, text_format("%s/%s", group, event));
	}
	if (site->is_return && !options->compat && !options->latency)
		site->name = strings_take(names, text_format("%s%%return", site->name));
}

static bool add_site(struct planning *planning, const struct function *function, bool from_glob)
{
	struct uprobe *uprobe = planning->uprobe;
	struct plan *plan = &uprobe->tracer.plan;
	enum convention convention = convention_of(planning->binary, function);
	struct site site = { .binary = planning->binary,
			     .symbol = function->name,
			     .is_return = planning->definition->is_return,
			     .is_optional = from_glob,
			     .shows_values = true };

	if (!elf_file_offset(&site.binary->elf, function->vaddr, PF_X, &site.file_offset))
		return elf_corrupt(&site.binary->elf, "a function lies outside its code",
				   planning->error);
	if (!plan_has_room(plan, planning->error))
		return false;
	if (!planning->recipes[convention] &&
	    !(planning->recipes[convention] = make_recipe(planning, true, convention)))
		return false;
	site.recipe = planning->recipes[convention];
	name_site(planning, &site, from_glob);

	if (probe_is_timed(&uprobe->options.probes)) {
		struct site *other = APPEND(plan->sites, plan->count);

		site.pair = ++uprobe->pairs;
		site.timing = site.is_return ? ENDS : BEGINS;
		if (!planning->bare_recipe)
			planning->bare_recipe = make_recipe(planning, false, FOR_C);
		*other = site;
		other->recipe = planning->bare_recipe;
		other->is_return = !site.is_return;
		other->timing = site.is_return ? BEGINS : ENDS;
		other->shows_values = false;
	} else if (convention != FOR_C && !site.is_return && planning->definition->symbol &&
		   uprobe->options.probes.mode != KEY_SAVE) {
		site.file_offset = go_skip_stack_check(&site.binary->elf, site.file_offset);
	}
	*APPEND(plan->sites, plan->count) = site;
	return true;
}

static bool refuse(const struct planning *planning, const struct function *function,
		   const char *hazard)
{
	const struct definition *definition = planning->definition;
	AUTO_FREE char *name = definition->symbol && function->name
				       ? text_copy(function->name)
				       : text_format("0x%" PRIx64, definition->file_offset);

	return fail(planning->error, "refusing to probe %s%s in %s: %s; --unsafe overrides this",
		    definition->is_return || probe_is_timed(&planning->uprobe->options.probes)
			    ? "the return of "
			    : "",
		    name, planning->binary->elf.path, hazard);
}

static bool add_functions(struct planning *planning, struct functions *found)
{
	const struct probe_options *options = &planning->uprobe->options.probes;
	bool on_return = planning->definition->is_return || probe_is_timed(options);
	const struct function *first_skipped = NULL;
	size_t skipped = 0;

	functions_examine(found, planning->binary, on_return);
	FOR_EACH(struct function *, function, found->items, found->count) {
		if (function->is_ifunc && !found->from_glob && planning->definition->symbol)
			ifunc_resolve(options, planning->binary, function);
		const char *hazard = hazard_of(planning->binary, function, on_return);

		if (hazard && found->from_glob)
			first_skipped = skipped++ ? first_skipped : function;
		else if (hazard && !options->unsafe)
			return refuse(planning, function, hazard);
		else if (!add_site(planning, function, found->from_glob))
			return false;
	}
	if (!first_skipped)
		return true;
	AUTO_FREE char *message = text_format(
		"skipped %zu of the %zu functions that match %s as unsafe, such as %s: %s", skipped,
		found->count, planning->definition->symbol, first_skipped->name,
		hazard_of(planning->binary, first_skipped, on_return));

	if (skipped == found->count)
		return fail(planning->error, "%s", message);
	notice("%s", message);
	return true;
}

/* Takes over `binary`. */
static bool plan_file(struct uprobe *uprobe, const struct definition *definition,
		      struct binary *binary, struct functions *found, struct error *error)
{
	const struct probe_options *options = &uprobe->options.probes;
	struct planning planning = { uprobe, definition,
				     binaries_add(&uprobe->tracer.plan.binaries, binary),
				     .error = error };
	bool planned =
		check_machine(planning.binary,
			      !options->session.dry_run && options->mode != KEY_SAVE, error) &&
		(found->count ? binary_read_symbols(planning.binary, error)
			      : functions_find(found, planning.binary, definition, error)) &&
		add_functions(&planning, found);

	free(found->items);
	return planned;
}

bool plan_definition(struct uprobe *uprobe, struct definition *definition, struct error *error)
{
	struct binaries files = { 0 };
	struct functions saved = { 0 };
	struct binary *binary;
	struct error first = { 0 };
	size_t before = uprobe->tracer.plan.count;

	if (definition->group && uprobe->options.probes.mode != KEY_ADD)
		return fail_usage(error, "a group, as in %s/%s, is for --add only",
				  definition->group, definition->alias);
	if (definition->is_saved)
		return saved_load(uprobe, definition, &binary, &saved, error) &&
		       plan_file(uprobe, definition, binary, &saved, error);
	if (!probe_locate(&uprobe->options.probes, definition->target, &files, error))
		return false;
	/*
	 * Several processes may each have a file of that name, and not all need have the function.
	 */
	for (size_t i = 0; i < files.count; i++) {
		struct error failure = { 0 };

		if (!plan_file(uprobe, definition, files.items[i], &(struct functions){ 0 },
			       &failure) &&
		    !first.status)
			first = failure;
	}
	free(files.items);
	if (first.status && files.count > 1 && uprobe->tracer.plan.count > before)
		notice("%s", first.text);
	else
		*error = first;
	return !error->status;
}
