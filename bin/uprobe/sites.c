/* Turns a match into sites: first the spots of all its functions, then one site for each spot. */
#include "loader/loader.h"
#include "uprobe.h"

static bool wants_return(const struct planning *planning)
{
	return planning->match->is_return || probe_times_calls(&planning->options->shared.probes);
}

static bool is_in_caller(const struct spot *spot)
{
	return spot->roles & ROLES_IN_CALLER;
}

/*
 * Functions share tails, so a spot may be asked for many times, and in several roles. One in a
 * caller is about the frame of the callee, and so stays apart from the others at its address.
 */
void planning_add_spot(struct planning *planning, struct spot spot)
{
	struct key key =
		NUMBERS_KEY(spot.vaddr, spot.pairing, spot.is_return + 2U * is_in_caller(&spot));
	size_t number = (uintptr_t)dictionary_get(&planning->spot_numbers, key);

	if (!number) {
		*APPEND(planning->spots, planning->spot_count) = spot;
		dictionary_put(&planning->spot_numbers, key,
			       (void *)(uintptr_t)planning->spot_count);
		return;
	}
	struct spot *known = &planning->spots[number - 1];

	known->roles |= spot.roles;
	known->pops = MAX(known->pops, spot.pops);
	known->function = spot.function ? spot.function : known->function;
	known->jump_target = spot.jump_target ? spot.jump_target : known->jump_target;
}

/* Without these, each turn of a loop at the function's very start would pass for a call. */
void planning_add_loops(struct planning *planning, const struct flow *flow, struct spot entry)
{
	FOR_EACH(const struct point *, point, flow->points, flow->count) {
		struct spot spot = { point->vaddr, point->arrival_vaddr, .pairing = entry.pairing,
				     .convention = entry.convention };

		spot.roles = point->kind == POINT_LOOP ? ROLE_LOOPS : ROLE_STAYS;
		if (point->kind == POINT_LOOP || point->kind == POINT_NOT_TAKEN)
			planning_add_spot(planning, spot);
	}
}

static void add_entry(struct planning *planning, const struct flow *flow, struct spot entry)
{
	bool is_persistent = uprobes_mode_is(&planning->options->shared, "add");

	entry.roles = ROLE_SHOWS;
	if (flow->has_loop && is_persistent) {
		plan_warn(
			&planning->plan->plan,
			"a function starts with a loop, so its event fires at each turn, not once "
			"for each call");
	} else if (flow->count && !is_persistent) {
		entry.pairing = ++planning->plan->plan.pairings;
		planning_add_loops(planning, flow, entry);
	}
	planning_add_spot(planning, entry);
}

/* An offset that starts no function is probed just where it is, if it is probed at all. */
static struct flow read_flow(const struct planning *planning, const struct function *function)
{
	bool with_exits = wants_return(planning) && !planning->options->kernel_returns;

	if (!hazard_of_entry(planning->match->binary, function) || function->is_ifunc)
		return flow_read(planning->code, function->vaddr, with_exits);
	return (struct flow){ .entry_vaddr = function->vaddr,
			      .entry_problem = code_hazard_at(planning->code, function->vaddr),
			      .exit_problem = "no function is known to start there" };
}

static const char *find_hazard(const struct planning *planning, const struct function *function,
			       const struct flow *flow)
{
	struct binary *binary = planning->match->binary;
	const char *hazard = hazard_of_entry(binary, function);

	if (!hazard)
		hazard = hazard_of_stepping();
	if (!hazard && wants_return(planning))
		hazard = hazard_of_any_return(binary, function);
	if (!hazard && wants_return(planning) && returns_need_kernel(planning, function, flow))
		hazard = hazard_of_kernel_return(binary, function, flow);
	return hazard;
}

static char *describe_function(const struct match *match, const struct function *function)
{
	return match->definition->symbol && function->name
		       ? text_copy(function->name)
		       : text_format("0x%" PRIx64, match->definition->file_offset);
}

/* Returns why the function is left out, or NULL. Only a glob may go on without it. */
static const char *add_function(struct planning *planning, const struct function *function,
				struct error *error)
{
	const struct match *match = planning->match;
	struct flow flow = read_flow(planning, function);
	const char *hazard = find_hazard(planning, function, &flow), *problem = flow.entry_problem;
	const struct spot entry = { flow.entry_vaddr,
				    .convention = convention_of(match->binary, function),
				    .function = function };

	if (!match->functions.from_glob && planning->options->shared.probes.unsafe)
		hazard = NULL;
	if (!hazard && !problem && wants_return(planning))
		returns_add_spots(planning, &flow, entry);
	else if (!hazard && !problem)
		add_entry(planning, &flow, entry);
	if (!hazard && !problem && flow.entry_is_late && match->arguments.count)
		plan_warn(
			&planning->plan->plan,
			"%s is probed after its first instruction: its arguments are whole there, "
			"but other registers and memory may have changed",
			match->functions.from_glob || !function->name ? "a function"
								      : function->name);
	flow_free(&flow);
	if ((hazard || problem) && !match->functions.from_glob) {
		AUTO_FREE char *name = describe_function(match, function);

		if (hazard)
			fail(error, "refusing to probe %s%s in %s: %s; --unsafe overrides this",
			     wants_return(planning) ? "the return of " : "", name,
			     match->binary->elf.path, hazard);
		fail(error, "cannot probe %s in %s safely: %s; probe a caller instead", name,
		     match->binary->elf.path, problem);
	}
	return hazard ? hazard : problem;
}

static bool add_functions(struct planning *planning, struct error *error)
{
	const struct functions *functions = &planning->match->functions;
	const char *example = NULL, *reason = NULL;
	size_t skipped = 0;

	for (size_t i = 0; i < functions->count && !error->status; i++) {
		const char *why = add_function(planning, &functions->items[i], error);

		if (why && !skipped) {
			example = functions->items[i].name;
			reason = why;
		}
		skipped += why != NULL;
	}
	if (planning->match->span != SPAN_ENDS)
		planning->plan->function_count += functions->count - skipped;
	if (error->status || !skipped)
		return !error->status;
	AUTO_FREE char *message = text_format(
		"skipped %zu of the %zu functions that match %s as unsafe, such as %s: %s", skipped,
		functions->count, planning->match->definition->symbol, example, reason);

	plan_warn(&planning->plan->plan, "%s", message);
	return skipped < functions->count || fail(error, "%s", message);
}

static const char *keep_name(const struct planning *planning, char *name)
{
	return strings_take(&planning->plan->plan.names, name);
}

static const char *plain_name(const struct planning *planning, const struct file_site *site,
			      bool by_source_name)
{
	const struct match *match = planning->match;
	const struct definition *definition = match->definition;
	const char *file = base_name(definition->target ? definition->target : site->path);
	uint64_t file_offset = site->file_offset - (site->vaddr - site->function_vaddr);

	if (definition->alias && !match->functions.from_glob)
		return definition->alias;
	/* perf-tools names an offset after its file. */
	if (!definition->symbol &&
	    (planning->options->compat || uprobes_mode_is(&planning->options->shared, "add")))
		return keep_name(planning, text_format("%.*s_0x%" PRIx64, (int)strcspn(file, "."),
						       file, file_offset));
	if (!site->symbol)
		return keep_name(planning, text_format("0x%" PRIx64, file_offset));
	return keep_name(
		planning,
		name_shown(site->symbol, by_source_name || planning->options->shared.demangle));
}

static void name_site(const struct planning *planning, struct file_site *site, bool by_source_name)
{
	const struct uprobes_options *shared = &planning->options->shared;
	const struct match *match = planning->match;
	const char *name = plain_name(planning, site, by_source_name);

	if (uprobes_mode_is(shared, "add")) {
		const char *group =
			match->definition->group ? match->definition->group : shared->group;
		AUTO_FREE char *event = event_name(
			name, match->is_return && !match->definition->alias ? "__return" : "");

		site->persistent_name =
			keep_name(planning, text_format("%s/%s", group ? group : "uprobes", event));
	}
	if (match->is_return && !planning->options->compat && !shared->probes.latency &&
	    !shared->probes.until.count)
		name = keep_name(planning, text_format("%s%%return", name));
	site->site.name = name;
}

/* Which of the definition's arguments a site at this spot has to record. */
static enum moments moments_at(const struct spot *spot)
{
	bool begins = (spot->roles & (ROLE_BEGINS | ROLE_SHOWS)) && !spot->is_return;
	bool ends = spot->is_return || (spot->roles & (ROLE_ENDS | ROLE_RESUMES));

	return (begins ? AT_BEGINNING : 0) | (ends ? AT_END : 0);
}

/* Sites that record the same things share a layout, and so an event. */
struct layouts {
	struct record_layout *items[CONVENTIONS][DICTIONARIES][AT_BOTH + 1][VANTAGES];
};

static struct record_layout *layout_at(const struct planning *planning, struct layouts *layouts,
				       const struct spot *spot, struct error *error)
{
	const struct match *match = planning->match;
	enum moments moments = moments_at(spot);
	enum vantage vantage = spot->is_return	    ? AT_KERNEL_RETURN
			       : is_in_caller(spot) ? IN_CALLER
			       : spot->pops	    ? BEFORE_POP
						    : IN_FUNCTION;
	struct viewpoint view = { spot->convention,
				  spot->function ? go_dictionary_of(match->binary, spot->function)
						 : NO_DICTIONARY,
				  vantage };
	struct record_layout **layout =
		&layouts->items[view.convention][view.dictionary][moments][vantage];

	if (*layout)
		return *layout;
	*layout = plan_new_layout(&planning->plan->plan, match->binary->elf.machine,
				  planning->options->shared.probes.string_size);
	if (moments && !fetches_lay_out(*layout, match, view, moments, error))
		return NULL;
	if (view.convention == FOR_GO && (moments & AT_BEGINNING))
		go_warn_of_strings(&planning->plan->plan, &match->arguments);
	FOR_EACH(const struct value *, value, (*layout)->values, (*layout)->value_count)
		if (value->place.unavailable)
			plan_warn(&planning->plan->plan, "%s shows as ?: %s", value->label,
				  value->place.unavailable);
	return *layout;
}

static bool add_site(const struct planning *planning, struct layouts *layouts,
		     const struct spot *spot, struct error *error)
{
	const struct options *options = planning->options;
	const struct match *match = planning->match;
	struct record_layout *layout = layout_at(planning, layouts, spot, error);
	struct file_site *site = layout ? file_site_new(match->binary, spot->vaddr, error) : NULL;
	bool begins = moments_at(spot) & AT_BEGINNING;

	if (!site)
		return false;
	site->site =
		(struct site){ .name = "a jump or a return",
			       .layout = layout,
			       .roles = spot->roles,
			       .pairing = spot->pairing,
			       .address = spot->vaddr,
			       .jump_target = spot->jump_target,
			       .is_return = spot->is_return,
			       .frame.pops = spot->pops,
			       .is_optional = match->functions.from_glob || is_in_caller(spot),
			       .is_auxiliary = is_in_caller(spot),
			       .never_yields = is_library_name(base_name(site->path), "libc") };
	if (spot->function) {
		site->symbol = spot->function->name;
		site->function_vaddr = spot->function->vaddr;
		name_site(planning, site, spot->function->by_source_name);
	}
	if (spot->pairing)
		site_record_frame(&site->site, spot->convention == FOR_GO);
	if ((spot->roles & ROLES_WITH_CALLER) ||
	    (begins && (planning->has_callers || options->shared.probes.unfinished ||
			(options->compat && match->is_return))))
		site_record_caller(&site->site);
	if (begins && match->span != SPAN_ENDS && probe_wants_stack(&options->shared.probes))
		stack_record(site, &options->shared, true);
	return plan_add(&planning->plan->plan, &site->site, error);
}

bool plan_match(struct file_plan *plan, const struct match *match, const struct options *options,
		struct error *error)
{
	struct planning planning = { options, match, plan, .code = code_open(match->binary) };
	struct layouts layouts = { 0 };

	plan->plan.span = match->span;
	if (wants_return(&planning))
		planning.odd_slots = odd_slots_find(&options->shared, match->binary);
	if (!wants_return(&planning) || uprobes_mode_is(&options->shared, "add") ||
	    fillers_check(&plan->plan, match, error))
		add_functions(&planning, error);
	if (!error->status)
		returns_add_callers(&planning);
	for (size_t i = 0; i < planning.spot_count && !error->status; i++)
		add_site(&planning, &layouts, &planning.spots[i], error);
	returns_warn(&planning);
	others_warn(&planning);
	code_close(planning.code);
	dictionary_free(&planning.spot_numbers);
	map_free(&planning.escapers);
	odd_slots_free(&planning.odd_slots);
	free(planning.spots);
	return !error->status;
}
