/* Chooses the instruction whose probe shows that a call has begun. */
#include "body.h"

enum { MAX_DELAY = 16, MAX_STACK_CHECK = 10, MAX_MORESTACK = 80 };

/* Go saves the arguments, calls morestack, fetches them back, and starts the function again. */
static bool grows_stack(const struct body *body, const struct step *step)
{
	bool has_called = false;

	for (size_t i = 0; step && i < MAX_MORESTACK; i++, step = step_next(step)) {
		if (step->instruction.control == CONTROL_CALL)
			has_called = true;
		else if (step->instruction.control != CONTROL_NEXT)
			return has_called && step_jumps_directly(step) &&
			       step->instruction.target == body->vaddr;
	}
	return false;
}

/* Returns the first step if there is no such check. */
static const struct step *past_stack_check(const struct body *body)
{
	const struct step *step = body->first, *past = step;

	for (size_t i = 0; step_next(step) && i < MAX_STACK_CHECK; i++, step = step_next(step)) {
		const struct instruction *instruction = &step->instruction;

		if (instruction->control == CONTROL_BRANCH &&
		    grows_stack(body, body_step_at(body, instruction->target)))
			past = step_next(step);
		else if (instruction->control != CONTROL_NEXT)
			break;
	}
	return past;
}

/* Whether a probe on the next instruction sees the same call, with the same arguments. */
static bool can_pass(const struct body *body, const struct step *step)
{
	const struct instruction_set *set = body->code->set;
	const struct instruction *instruction = &step->instruction;
	const struct step *next = step_next(step);
	uint32_t written = instruction->clobbers | REGISTER_BIT(instruction->destination);
	uint32_t kept =
		REGISTER_BIT(set->stack_pointer) | REGISTER_BIT(set->link_register) |
		REGISTER_BIT(set->frame_pointer) |
		(code_is_go(body->code, body->vaddr) ? set->go_arguments : set->c_arguments);

	if (instruction->control != CONTROL_NEXT || !next || next->is_target || (written & kept) ||
	    instruction->stack_change || step->may_write_stack)
		return false;
	const struct symbol *symbol = binary_symbol_at(body->code->binary, next->vaddr);

	return !symbol || symbol->vaddr != next->vaddr;
}

/* Other functions may share this one's body, as glibc's string routines do with their neighbours.
 */
static bool is_entered_by_neighbour(const struct body *body, const struct step *entry)
{
	enum { NEIGHBOURHOOD = 512 };
	const struct extent *own = &body->parts[0].extent;
	struct extent extent;
	bool is_entered = false;

	for (uint64_t vaddr = own->start - MIN(own->start, NEIGHBOURHOOD);
	     vaddr < own->end + NEIGHBOURHOOD && !is_entered;) {
		struct body other;

		if (!code_extent(body->code, vaddr, &extent)) {
			vaddr++;
			continue;
		}
		vaddr = MAX(extent.end, vaddr + 1);
		if (extent.start == own->start)
			continue;
		body_open(&other, body->code, extent.start);
		FOR_EACH_STEP(step, &other)
		is_entered |= step_jumps_directly(step) && step->instruction.target > body->vaddr &&
			      step->instruction.target <= entry->vaddr;
		body_free(&other);
	}
	return is_entered;
}

/* Returns NULL if no instruction will do. */
static const struct step *choose_entry(const struct body *body, const struct step *first)
{
	const struct step *step = first;

	/* The kernel steps over a landing mark slowly, but emulates the push that often follows. */
	if (step->instruction.is_landing && can_pass(body, step) &&
	    !step_next(step)->instruction.hazard)
		return step_next(step);
	for (size_t i = 0; step->instruction.hazard; i++, step = step_next(step))
		if (i == MAX_DELAY || !can_pass(body, step))
			return NULL;
	return step != first && is_entered_by_neighbour(body, step) ? NULL : step;
}

static bool add_loops(const struct body *body, const struct step *first, struct flow *flow)
{
	FOR_EACH_STEP(step, body)
	{
		if (!step->is_reached)
			continue;
		if (step->switches_to_start ||
		    (step_next(step) == body->first && step->instruction.control == CONTROL_NEXT))
			return false;
		if (step_jumps_directly(step) && step->instruction.target == first->vaddr &&
		    !flow_add_jump(flow, step, (struct point){ .kind = POINT_LOOP }))
			return false;
	}
	return true;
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

void body_find_entry(struct body *body, struct flow *flow)
{
	if (body->problem) {
		use_first_instruction(body, flow);
		return;
	}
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
	}
}
