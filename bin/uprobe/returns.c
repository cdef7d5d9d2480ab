/*
 * How a function's returns are seen.
 *
 * The kernel's return probe replaces the return address on the stack, in every process that maps
 * the file, so whatever unwinds or switches stacks can die of it. We put ordinary probes on the
 * return instructions instead. Where a call escapes, by a jump that we cannot follow, we see its
 * return in the direct callers. By default the kernel's probe only follows a jump into a routine
 * that calls nothing, such as memcpy.
 */
#include "uprobe.h"

#define KERNEL_RETURN_RISK                                                                         \
	"can kill any process in which exceptions, panics or fibers pass through the function"

bool returns_need_kernel(const struct planning *planning, const struct function *function,
			 const struct flow *flow)
{
	return planning->options->kernel_returns || flow->exit_problem ||
	       convention_of(planning->match->binary, function) == FOR_GO_ON_STACK;
}

static bool is_harmless(const struct point *jump)
{
	return jump->leads_to_leaf && jump->always_leaves;
}

/* Returns why the kernel's return probe may not go at the jump, or if that is NULL at the entry. */
static const char *forbids_fallback(const struct planning *planning,
				    const struct function *function, const struct point *jump)
{
	if (planning->options->shared.probes.unsafe)
		return NULL;
	if (planning->match->binary->elf.machine->kernel_return_hazard)
		return planning->match->binary->elf.machine->kernel_return_hazard;
	if (kernel_returns_can_trip_seccomp())
		return "on this kernel it kills processes that run under a seccomp filter";
	if (function->uses_return_address)
		return "the function uses its return address";
	if (jump && map_get(&planning->odd_slots.using_return_address, jump->slot_vaddr))
		return "it jumps to a function that uses its return address";
	return jump && is_harmless(jump) ? NULL : "that " KERNEL_RETURN_RISK;
}

static void note(struct affected *affected, const struct function *function, const char *cause,
		 const char *objection)
{
	if (!affected->count)
		*affected = (struct affected){ 0, function, NULL, cause, objection };
	affected->count += affected->last != function;
	affected->last = function;
}

static void note_escape(struct planning *planning, const struct function *function,
			const char *cause, const char *objection)
{
	note(&planning->escaping, function, cause, objection);
	/* A function such as setjmp may come back twice, or elsewhere. Go's callers move. */
	if (!function->uses_return_address && !elf_is_go(&planning->match->binary->elf))
		map_put(&planning->escapers, function->vaddr, planning);
}

static uint32_t shared_pairing(struct planning *planning, enum convention convention)
{
	if (!planning->pairings[convention])
		planning->pairings[convention] = ++planning->plan->plan.pairings;
	return planning->pairings[convention];
}

/* The kernel drops returns that are nested too deep, and only the entries let us count those. */
static void add_kernel_return(struct planning *planning, const struct flow *flow, struct spot entry)
{
	struct spot exit = entry;

	exit.is_return = true;
	exit.roles = ROLE_SHOWS;
	if (!uprobes_mode_is(&planning->options->shared, "add")) {
		entry.pairing = exit.pairing = ++planning->plan->plan.pairings;
		entry.roles = ROLE_BEGINS | ROLE_HANDS_OVER;
		exit.roles = ROLE_TAKES_BACK;
		planning_add_spot(planning, entry);
		planning_add_loops(planning, flow, entry);
	}
	planning_add_spot(planning, exit);
}

static void add_unreadable(struct planning *planning, const struct flow *flow, struct spot entry)
{
	const char *objection = forbids_fallback(planning, entry.function, NULL);
	const char *cause = flow->exit_problem ? flow->exit_problem : "it has no goroutine at hand";

	if (!objection) {
		note(&planning->falling_back, entry.function, cause, NULL);
		add_kernel_return(planning, flow, entry);
		return;
	}
	note_escape(planning, entry.function, cause, objection);
	entry.pairing = shared_pairing(planning, entry.convention);
	entry.roles = ROLE_BEGINS | ROLE_ESCAPES;
	planning_add_spot(planning, entry);
	planning_add_loops(planning, flow, entry);
}

static void add_escape(struct planning *planning, const struct function *function,
		       const struct point *point, struct spot spot)
{
	static const char cause[] = "it has a jump that cannot be followed";
	bool is_possible = point->frame_is_popped && !elf_is_go(&planning->match->binary->elf);
	const char *objection = is_possible ? forbids_fallback(planning, function, point) : NULL;

	if (!is_possible || objection) {
		note_escape(planning, function, cause, objection);
		spot.roles = point->always_leaves ? ROLE_ESCAPES : ROLE_MAY_ESCAPE;
		planning_add_spot(planning, spot);
		return;
	}
	if (!is_harmless(point))
		note(&planning->falling_back, function, cause, NULL);
	spot.roles = ROLE_HANDS_OVER;
	planning_add_spot(planning, spot);
	spot.roles = ROLE_TAKES_BACK;
	spot.is_return = true;
	planning_add_spot(planning, spot);
}

static void add_points(struct planning *planning, const struct flow *flow, struct spot entry)
{
	static const unsigned roles[] = {
		[POINT_RETURN] = ROLE_ENDS,	     [POINT_LOOP] = ROLE_LOOPS,
		[POINT_TAIL_CALL] = ROLE_TAIL_CALLS, [POINT_ARRIVAL] = ROLE_ARRIVES,
		[POINT_NOT_TAKEN] = ROLE_STAYS,	     [POINT_ESCAPE] = 0,
	};

	entry.pairing = shared_pairing(planning, entry.convention);
	entry.roles = ROLE_BEGINS;
	planning_add_spot(planning, entry);
	FOR_EACH(const struct point *, point, flow->points, flow->count) {
		const struct spot spot = {
			point->vaddr,  point->arrival_vaddr,	       roles[point->kind],
			entry.pairing, .convention = entry.convention, .pops = point->pops
		};

		if (point->kind == POINT_ESCAPE ||
		    map_get(&planning->odd_slots.interposed, point->slot_vaddr))
			add_escape(planning, entry.function, point, spot);
		else
			planning_add_spot(planning, spot);
	}
}

void returns_add_spots(struct planning *planning, const struct flow *flow, struct spot entry)
{
	planning->has_returns = true;
	if (planning->options->kernel_returns)
		add_kernel_return(planning, flow, entry);
	else if (returns_need_kernel(planning, entry.function, flow))
		add_unreadable(planning, flow, entry);
	else
		add_points(planning, flow, entry);
}

void returns_add_callers(struct planning *planning)
{
	static const unsigned roles[] = { [CALLER_CALLS] = ROLE_CALLS,
					  [CALLER_RESUMES] = ROLE_RESUMES,
					  [CALLER_BYPASSES] = ROLE_BYPASSES };

	if (!planning->escapers.count)
		return;
	struct caller_points callers = callers_find(planning->code, &planning->escapers);

	FOR_EACH(const struct caller_point *, point, callers.items, callers.count)
		planning_add_spot(
			planning,
			(struct spot){ point->vaddr,
				       point->kind == CALLER_CALLS ? point->resume_vaddr : 0,
				       roles[point->kind], shared_pairing(planning, FOR_C),
				       .convention = FOR_C });
	planning->has_callers = callers.count;
	free(callers.items);
}

static char *describe(const struct affected *affected)
{
	const char *name = affected->first->name ? affected->first->name : "the function";

	if (affected->count == 1)
		return text_format("%s, as %s", name, affected->cause);
	return text_format("%zu functions, such as %s, as %s", affected->count, name,
			   affected->cause);
}

static void warn_of_escapes(const struct planning *planning)
{
	const char *objection = planning->escaping.objection;
	AUTO_FREE char *which = describe(&planning->escaping);

	plan_warn(&planning->plan->plan, "some returns %s show as ? for %s%s%s%s",
		  planning->has_callers ? "may" : "will", which,
		  planning->has_callers ? ", unless the call is a direct one from this file" : "",
		  objection ? "; --unsafe would use the kernel's return probe there, but " : "",
		  objection ? objection : "");
}

void returns_warn(const struct planning *planning)
{
	struct plan *plan = &planning->plan->plan;

	if (planning->has_returns && planning->options->kernel_returns) {
		plan_warn(plan, "the kernel's return probe " KERNEL_RETURN_RISK);
		if (kernel_returns_can_trip_seccomp())
			plan_warn(plan, "on this kernel a return probe can kill processes that run "
					"under a seccomp filter, as in most containers");
	}
	if (planning->falling_back.count) {
		AUTO_FREE char *which = describe(&planning->falling_back);

		plan_warn(plan, "using the kernel's return probe for %s; that " KERNEL_RETURN_RISK,
			  which);
	}
	if (planning->escaping.count)
		warn_of_escapes(planning);
}
