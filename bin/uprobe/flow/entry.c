/* Chooses the instruction whose probe shows that a call has begun. */
#include "body.h"

enum {
	MAX_DELAY = 16,
	MAX_STACK_CHECK = 10,
	MAX_MORESTACK = 80,
	NEIGHBOURHOOD = 256,
	MAX_NEIGHBOUR = 2048
};

/*
 * Go saves the arguments, calls morestack, fetches them back, and starts the function again. The
 * code that panics often lies just before that, and seems to run into it, but makes a second call.
 */
static bool grows_stack(const struct body *body, const struct step *step)
{
	size_t calls = 0;

	for (size_t i = 0; step && i < MAX_MORESTACK; i++, step = step_next(step)) {
		if (step->instruction.control == CONTROL_CALL)
			calls++;
		else if (step->instruction.control != CONTROL_NEXT)
			return calls == 1 && step->instruction.target == body->vaddr;
	}
	return false;
}

/* Returns the first step if there is no such check. On RISC-V its branch leads past the growing. */
static const struct step *past_stack_check(const struct body *body)
{
	const struct step *step = body->first, *past = step;

	for (size_t i = 0; step_next(step) && i < MAX_STACK_CHECK; i++, step = step_next(step)) {
		const struct instruction *instruction = &step->instruction;

		if (instruction->control == CONTROL_NEXT)
			continue;
		if (instruction->control != CONTROL_BRANCH)
			break;
		const struct step *target = body_step_at(body, instruction->target);

		if (!grows_stack(body, target))
			return target && grows_stack(body, step_next(step)) ? target : past;
		past = step_next(step);
	}
	return past;
}

static uint32_t written_by(const struct step *step)
{
	return step->instruction.clobbers | REGISTER_BIT(step->instruction.destination);
}

/* Whether a probe on the next instruction sees the same call, with the same arguments. */
static bool can_pass(const struct body *body, const struct step *step)
{
	const struct instruction_set *set = body->code->set;
	const struct instruction *instruction = &step->instruction;
	const struct step *next = step_next(step);
	uint32_t kept =
		REGISTER_BIT(set->stack_pointer) | REGISTER_BIT(set->link_register) |
		REGISTER_BIT(set->frame_pointer) |
		(code_is_go(body->code, body->vaddr) ? set->go_arguments : set->c_arguments);

	if (instruction->control != CONTROL_NEXT || !next || next->is_target ||
	    (written_by(step) & kept) || instruction->stack_change || step->may_write_stack ||
	    instruction->begins_exclusive)
		return false;
	const struct symbol *symbol = binary_symbol_at(body->code->binary, next->vaddr);

	return !symbol || symbol->vaddr != next->vaddr;
}

static void note_targets(struct code *code, const struct extent *extent)
{
	struct body body;

	if (extent->end - extent->start > MAX_NEIGHBOUR || !set_add(&code->scanned, extent->start))
		return;
	body_open(&body, code, extent->start);
	FOR_EACH_STEP(step, &body)
		set_add(&code->entered, step->instruction.target);
	body_free(&body);
}

/*
 * Assembly routines may share a body, as glibc's memcpy and mempcpy do. A probe on the shared part
 * would see the calls of both. Such routines lie side by side, so we look no further.
 */
static bool is_shared(const struct body *body, const struct step *entry)
{
	const struct extent *own = &body->parts[0].extent;
	uint64_t vaddr = own->start - MIN(own->start, NEIGHBOURHOOD);
	struct extent extent;

	while (vaddr < own->end + NEIGHBOURHOOD && code_spend(body->code, 1)) {
		if (!code_extent(body->code, vaddr, &extent)) {
			vaddr += 4;
			continue;
		}
		note_targets(body->code, &extent);
		vaddr = MAX(extent.end, vaddr + 1);
	}
	for (const struct step *step = entry; step > body->first; step--)
		if (map_get(&body->code->entered, step->vaddr))
			return true;
	return code_is_too_costly(body->code);
}

static bool uses_pointer(const struct body *body, const struct step *step)
{
	const struct instruction *instruction = &step->instruction;

	return instruction->control == CONTROL_NEXT && instruction->operation >= OPERATION_LOAD &&
	       instruction->sum.base != NO_REGISTER &&
	       instruction->sum.base != body->code->set->stack_pointer;
}

/*
 * A program may catch a fault and resume, as a collector does that protects its pages. The probe
 * then fires again. Go's faults are panics, and never resume.
 */
static bool may_fault(const struct body *body, const struct step *step)
{
	return uses_pointer(body, step) && !code_is_go(body->code, step->vaddr);
}

/*
 * Go's assembler builds a large constant in a register of its own, and a goroutine that is
 * preempted there starts that over. The kernel holds signals back while it steps over a probe, so
 * they often come just then. Only the instruction that uses the constant is sure to run once. A
 * load into that register is a test for nil, which may panic, so a probe cannot wait until after
 * it.
 */
static const struct step *past_restart(const struct body *body, const struct step *step)
{
	while ((written_by(step) & body->code->set->go_restarts) && !uses_pointer(body, step) &&
	       can_pass(body, step))
		step = step_next(step);
	return step;
}

/* Returns NULL if no instruction will do. */
static const struct step *choose_entry(const struct body *body, const struct step *first)
{
	const struct step *step =
		code_is_go(body->code, body->vaddr) ? past_restart(body, first) : first;

	/* The kernel steps over a landing mark slowly, but emulates the push that often follows. */
	if (step->instruction.is_landing && can_pass(body, step) &&
	    !step_next(step)->instruction.hazard && !may_fault(body, step_next(step)) &&
	    !is_shared(body, step_next(step)))
		return step_next(step);
	for (size_t i = 0; step->instruction.hazard; i++, step = step_next(step))
		if (i == MAX_DELAY || first->is_target || !can_pass(body, step))
			return NULL;
	return step != first && is_shared(body, step) ? NULL : step;
}

/* If a switch can lead back to the start, every other case shows that it has not. */
static bool add_cases(const struct body *body, struct flow *flow)
{
	FOR_EACH_STEP(step, body)
		if (step->is_case && !flow_add_not_taken(flow, step))
			return false;
	return true;
}

static bool add_loops(const struct body *body, const struct step *first, struct flow *flow)
{
	bool switch_loops = false;

	FOR_EACH_STEP(step, body) {
		bool checks_stack = step->vaddr >= body->vaddr && step->vaddr < first->vaddr;

		if (!step->is_reached || checks_stack)
			continue;
		if (step_next(step) == body->first && step_runs_on(step))
			return false;
		bool loops =
			step->course == COURSE_MAY_LOOP ||
			(step_jumps_directly(step) && step->instruction.target == first->vaddr);
		struct point loop = { .kind = POINT_LOOP, .arrival_vaddr = flow->entry_vaddr };

		if (loops && !flow_add_jump(flow, step, loop))
			return false;
		switch_loops |= step->course == COURSE_MAY_LOOP;
	}
	return !switch_loops || add_cases(body, flow);
}

/* Where a function cannot be read, we trust only that an instruction begins at its start. */
static void use_first_instruction(const struct body *body, struct flow *flow)
{
	struct instruction first;

	flow->entry_vaddr = body->vaddr;
	if (code_read_instruction(body->code, body->vaddr, &first))
		flow->entry_problem = first.hazard;
	else
		flow->entry_problem =
			"it begins with data, or with an instruction that we do not know";
}

/*
 * An entry that faults and is resumed is like a jump to itself, and the next instruction shows that
 * it has not. If that is the head of a loop, a probe on it would cost too much.
 */
static void add_fault(const struct body *body, const struct step *entry, struct flow *flow)
{
	const struct step *next = step_next(entry);

	if (!may_fault(body, entry) || !next || next->is_target || next->instruction.hazard ||
	    body_is_popped(body, next) != YES)
		return;
	*APPEND(flow->points, flow->count) =
		(struct point){ entry->vaddr, POINT_LOOP, .arrival_vaddr = entry->vaddr };
	*APPEND(flow->points, flow->count) =
		(struct point){ .vaddr = next->vaddr, .kind = POINT_NOT_TAKEN };
}

void body_find_entry(struct body *body, struct flow *flow)
{
	if (body->problem) {
		use_first_instruction(body, flow);
		return;
	}
	/* As a call begins, nothing lies in the red zone yet. */
	if (body->first->instruction.may_become_call && !body->first->is_target)
		body->first->instruction.hazard = NULL;
	const struct step *first =
		code_is_go(body->code, body->vaddr) ? past_stack_check(body) : body->first;
	const struct step *entry = choose_entry(body, first);

	flow->entry_vaddr = entry ? entry->vaddr : first->vaddr;
	if (!entry) {
		flow->entry_problem = first->instruction.hazard;
		return;
	}
	flow->entry_is_late = first->instruction.hazard != NULL;
	if (!add_loops(body, first, flow)) {
		flow->count = 0;
		flow->entry_problem = "a loop leads through its first instruction in a way that we "
				      "cannot probe, so one call would look like several";
		return;
	}
	flow->has_loop = flow->count;
	add_fault(body, entry, flow);
}
