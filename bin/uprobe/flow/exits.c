/* Finds the ways out of one function. */
#include "body.h"

enum { MAX_PADDING = 64, MAX_DELAY = 8 };

#define UNSAFE_EXIT "it can leave by an instruction that cannot be probed safely"

static void add_point(struct flow *flow, const struct step *step, struct point point)
{
	point.vaddr = step->vaddr;
	*APPEND(flow->points, flow->count) = point;
}

static bool keeps_stack_pointer(const struct step *step)
{
	const struct step *next = step_next(step);

	return step->stack.kind == VALUE_STACK && next->stack.kind == VALUE_STACK &&
	       next->stack.number == step->stack.number;
}

bool flow_add_not_taken(struct flow *flow, const struct step *step)
{
	for (size_t i = 0; step && step->instruction.hazard; i++, step = step_next(step))
		if (i == MAX_DELAY || step->instruction.control != CONTROL_NEXT ||
		    (step_next(step) && !keeps_stack_pointer(step)))
			return false;
	/* Without a next instruction, the function runs into another, which is a tail call too. */
	if (step)
		add_point(flow, step, (struct point){ .kind = POINT_NOT_TAKEN });
	return true;
}

bool flow_add_jump(struct flow *flow, const struct step *jump, struct point point)
{
	if (jump->instruction.hazard)
		return false;
	if (jump->instruction.control == CONTROL_BRANCH && !jump->instruction.is_conditional &&
	    !flow_add_not_taken(flow, step_next(jump)))
		return false;
	add_point(flow, jump, point);
	return true;
}

static void give_up(struct flow *flow, const char *problem)
{
	if (!flow->exit_problem)
		flow->exit_problem = problem;
}

static void give_up_on_stack(struct flow *flow, const char *problem)
{
	flow->exit_problem = problem;
	flow->moves_return_address = true;
}

static bool starts_function(struct code *code, uint64_t vaddr)
{
	struct extent extent;

	return code_extent(code, vaddr, &extent) && extent.start == vaddr;
}

static bool has_unreached_code(const struct part *part)
{
	FOR_EACH(const struct step *, step, part->steps, part->count)
		if (!step->is_reached && !step_is_filler(step))
			return true;
	return false;
}

/* A point has the facts of an escape even if it is a tail call, in case that cannot be followed. */
static void add_jump_out(const struct body *body, const struct step *jump, struct flow *flow)
{
	const struct instruction *instruction = &jump->instruction;
	enum verdict is_popped = body_is_popped(body, jump);
	struct point point = { .kind = POINT_ESCAPE,
			       .always_leaves = jump->course == COURSE_LEAVES &&
						(instruction->control == CONTROL_JUMP ||
						 instruction->is_conditional),
			       .frame_is_popped = is_popped == YES && jump->has_return_address };

	if (jump->result.kind == VALUE_SLOT) {
		point.slot_vaddr = jump->result.number;
	} else if (instruction->is_indirect) {
		if (has_unreached_code(jump->part))
			give_up(flow,
				"it jumps through a register, perhaps to code of its own that we "
				"cannot tell from data");
		code_spend(body->code, jump->part->count / 16);
	} else if (code_is_in_plt(body->code, instruction->target)) {
		point.slot_vaddr = code_slot_of_stub(body->code, instruction->target);
	} else {
		point.arrival_vaddr = instruction->target;
	}
	if (point.slot_vaddr) {
		struct got_slot slot = code_slot(body->code, point.slot_vaddr);

		point.arrival_vaddr = slot.function_vaddr;
		point.leads_to_leaf = slot.is_leaf;
	}
	if (is_popped != NO && starts_function(body->code, point.arrival_vaddr)) {
		point.kind = POINT_TAIL_CALL;
		if (flow_add_jump(flow, jump, point))
			return;
		point.kind = POINT_ESCAPE;
	}
	if (instruction->hazard)
		give_up(flow, UNSAFE_EXIT);
	add_point(flow, jump, point);
}

static uint64_t function_after(struct code *code, uint64_t end)
{
	struct instruction padding;

	for (uint64_t vaddr = end; vaddr - end <= MAX_PADDING; vaddr += padding.length) {
		if (starts_function(code, vaddr))
			return vaddr;
		if (!code_read_instruction(code, vaddr, &padding) || !padding.is_padding)
			break;
	}
	return 0;
}

static bool pops_frame(const struct body *body, const struct step *step)
{
	const struct instruction *instruction = &step->instruction;

	if (instruction->destination == body->code->set->stack_pointer)
		return step->result.kind != VALUE_STACK || step->result.number == 0;
	return instruction->stack_change > 0 &&
	       (step->stack.kind != VALUE_STACK ||
		step->stack.number + (uint64_t)instruction->stack_change == 0);
}

/* A last call is taken not to return, and the same goes for a call that only padding follows. */
static void add_fall_through(const struct body *body, const struct part *part, struct flow *flow)
{
	const struct step *last = &part->steps[part->count - 1];

	if (!last->is_reached)
		return;
	while (last > part->steps && last->instruction.is_padding && !last->is_target)
		last--;
	const struct instruction *instruction = &last->instruction;

	if (instruction->control != CONTROL_NEXT && instruction->control != CONTROL_BRANCH)
		return;
	/* A compiler leaves such an end only on a path that it knows to be impossible. */
	if (body_is_popped(body, last) == NO && !pops_frame(body, last))
		return;
	uint64_t next = function_after(body->code, part->extent.end);

	if (!next || instruction->hazard || instruction->stack_change || pops_frame(body, last))
		give_up(flow, "it runs on past its end");
	add_point(flow, last,
		  (struct point){ .kind = POINT_TAIL_CALL,
				  .arrival_vaddr = next,
				  .always_leaves = instruction->control == CONTROL_NEXT });
}

static bool is_above_entry(const struct known *address)
{
	return address->kind == VALUE_STACK && (int64_t)address->number > 0;
}

static void check_stack(const struct body *body, const struct step *step, struct flow *flow)
{
	enum control control = step->instruction.control;
	bool is_way_out = control == CONTROL_RETURN || step_may_leave(step);

	if (!value_is_in_stack(step->stack) && (is_way_out || step_jumps_indirectly(step)) &&
	    (control == CONTROL_RETURN || !step->has_frame_pointer))
		give_up_on_stack(flow, "it switches to another stack");
	else if (is_above_entry(&step->stack))
		give_up_on_stack(flow, "it takes its return address off the stack");
	else if (step->instruction.operation == OPERATION_STORE &&
		 step->result.kind == VALUE_STACK && !step->result.number)
		give_up_on_stack(flow, "it overwrites its return address");
	else if (control == CONTROL_RETURN &&
		 ((!step->has_return_address && !step_pops(step)) ||
		  (step->stack.kind == VALUE_STACK && body_is_popped(body, step) == NO)))
		give_up_on_stack(flow, "it returns to an address of its own choosing");
}

/* Where no path is guessed, a landing pad or a switch that we could not read may lead here. */
static bool may_be_unseen_exit(const struct body *body, const struct step *step)
{
	const struct instruction *instruction = &step->instruction;

	if (step->is_reached || step->is_literal)
		return false;
	return instruction->control == CONTROL_RETURN ||
	       (instruction->control == CONTROL_JUMP && !instruction->is_conditional &&
		!body_is_own_address(body, instruction->target));
}

void body_find_exits(const struct body *body, struct flow *flow)
{
	if (body->problem) {
		give_up(flow, body->problem);
		return;
	}
	FOR_EACH_STEP(step, body) {
		if (body->code->set->mixes_in_data && may_be_unseen_exit(body, step))
			give_up(flow, "it may leave by code that we cannot tell from data");
		if (!step->is_reached || code_is_too_costly(body->code))
			continue;
		check_stack(body, step, flow);
		if (step_may_leave(step))
			add_jump_out(body, step, flow);
		if (step->instruction.control != CONTROL_RETURN)
			continue;
		if (step->instruction.hazard)
			give_up(flow, UNSAFE_EXIT);
		add_point(flow, step,
			  (struct point){ .kind = POINT_RETURN, .pops = step_pops(step) });
	}
	FOR_EACH(const struct part *, part, body->parts, body->part_count)
		add_fall_through(body, part, flow);
	if (body->calls_into_itself)
		give_up_on_stack(flow, "it calls into its own middle, as a retpoline does");
	if (!code_is_entered_by_call(body->code, body->vaddr))
		give_up_on_stack(flow, "the unwind table shows that it is not entered by a call");
	if (code_is_too_costly(body->code))
		give_up(flow, TOO_COMPLEX);
}
