/*
 * Follows every path through a function, until nothing more is learned of the registers.
 *
 * Some paths may not exist: a call may never return, and we may read past the end of a switch's
 * table. Such doubtful paths are tried last, and dropped if their stack depth is not the one that
 * has been found for their target by then.
 */
#include "body.h"

enum { MAX_SAVED_VALUES = 1 << 16 };

struct doubtful_path {
	struct step *to;
	struct values values;
};

struct walk {
	struct body *body;
	const struct instruction_set *set;
	struct step **pending;
	struct doubtful_path **doubtful;
	size_t pending_count, doubtful_count, doubtful_done, saved_count;
	bool has_inner_jump; /* an indirect one, that is a switch or has the frame pushed */
};

static void schedule(struct walk *walk, struct step *step)
{
	if (!step->is_pending)
		*APPEND(walk->pending, walk->pending_count) = step;
	step->is_pending = true;
}

static void count_saved_values(struct walk *walk)
{
	if (++walk->saved_count > MAX_SAVED_VALUES)
		body_fail(walk->body, TOO_COMPLEX);
}

static void arrive(struct walk *walk, struct step *step, const struct values *values)
{
	if (step->values) {
		if (values_merge(step->values, values))
			schedule(walk, step);
		return;
	}
	/* The path that ran through here kept no values, so it must be walked again. */
	if (step->is_reached) {
		struct step *before = step;

		while (!before->values)
			before--;
		code_spend(walk->body->code, (uint64_t)(step - before));
		schedule(walk, before);
	}
	count_saved_values(walk);
	step->values = allocate(1, sizeof(*values));
	*step->values = *values;
	schedule(walk, step);
}

static void arrive_doubtfully(struct walk *walk, struct step *step, const struct values *values)
{
	struct doubtful_path *path = allocate(1, sizeof(*path));

	count_saved_values(walk);
	*path = (struct doubtful_path){ step, *values };
	*APPEND(walk->doubtful, walk->doubtful_count) = path;
}

static void try_doubtful_path(struct walk *walk)
{
	AUTO_FREE struct doubtful_path *path = walk->doubtful[walk->doubtful_done++];
	const struct step *joined = step_past_padding(path->to);
	const struct known *stack = &path->values.of[walk->set->stack_pointer];

	walk->saved_count--;
	if (joined->stack.kind != VALUE_STACK ||
	    (stack->kind == VALUE_STACK && stack->number == joined->stack.number))
		arrive(walk, path->to, &path->values);
}

static void follow_jump(struct walk *walk, struct step *jump, const struct values *values)
{
	uint64_t vaddr = jump->instruction.target;

	jump->course = body_follow_jump(walk->body, jump);
	if (jump->course != COURSE_STAYS)
		return;
	struct step *target = body_step_holding(walk->body, vaddr);

	/* Old versions of glibc jump over a lock prefix while there is only one thread. */
	if (!target || vaddr - target->vaddr > target->instruction.has_lock_byte) {
		body_fail(walk->body, "it jumps into the middle of an instruction");
		return;
	}
	target->is_target = true;
	if (target != walk->body->first)
		arrive(walk, target, values);
}

static struct jump_table read_table(struct walk *walk, const struct step *jump)
{
	if (jump->result.kind == VALUE_ENTRY)
		return body_read_table(walk->body, &jump->result);
	if (1 << jump->instruction.sum.shift == walk->set->fixed_length)
		return body_read_jumps(walk->body, jump->result.number);
	return (struct jump_table){ .course = jump->result.kind == VALUE_SLOT ? COURSE_LEAVES
									      : COURSE_MAY_LEAVE };
}

static void follow_indirect_jump(struct walk *walk, struct step *jump, const struct values *values)
{
	struct jump_table table = read_table(walk, jump);

	for (size_t i = 0; i < table.count; i++) {
		table.cases[i]->is_target = table.cases[i]->is_case = true;
		arrive_doubtfully(walk, table.cases[i], values);
	}
	free(table.cases);
	jump->course = table.course;
	/* With its frame pushed, a function can neither leave nor start again. */
	if ((table.course == COURSE_MAY_LEAVE && body_is_popped(walk->body, jump) == NO) ||
	    (table.course == COURSE_MAY_LOOP && body_is_popped(walk->body, jump) != YES))
		jump->course = COURSE_STAYS;
	walk->body->has_labels |= table.count > 0;
	walk->has_inner_jump |= table.count || !step_may_leave(jump);
}

/* Notes that an instruction which finds `return_address` on top of the stack has read it. */
static void read_return_address(const struct instruction_set *set, const struct instruction *reader,
				uint64_t return_address, struct values *values)
{
	if (reader->operation != OPERATION_LOAD || reader->destination == NO_REGISTER ||
	    reader->sum.base != set->stack_pointer || reader->sum.index != NO_REGISTER ||
	    reader->sum.offset)
		return;
	values->of[reader->destination] =
		(struct known){ .kind = VALUE_CONSTANT, .number = return_address };
}

static bool calls_next(const struct step *step)
{
	return step->instruction.control == CONTROL_CALL && step_next(step) &&
	       step->instruction.target == step_next(step)->vaddr;
}

/* Some code learns its own address by calling the next instruction, or a tiny routine. */
static void follow_call(struct walk *walk, const struct step *call, struct values *values)
{
	const struct instruction_set *set = walk->set;
	struct body *body = walk->body;
	struct known *stack = &values->of[set->stack_pointer];
	uint64_t target = call->instruction.target;
	struct instruction first;

	if (calls_next(call) && set->link_register == NO_REGISTER) {
		stack->number -= body->code->binary->elf.word;
		return;
	}
	body->has_call = true;
	if (target != body->vaddr && body_is_own_address(body, target))
		body->calls_into_itself = true;
	else if (set->calls_to_read_pc && code_read_instruction(body->code, target, &first))
		read_return_address(set, &first, call->vaddr + call->instruction.length, values);
}

static void note_values(const struct walk *walk, struct step *step, const struct values *values)
{
	const struct instruction_set *set = walk->set;

	step->is_reached = true;
	step->stack = values->of[set->stack_pointer];
	step->has_frame_pointer = values->of[set->frame_pointer].kind == VALUE_STACK;
	step->has_return_address = set->link_register == NO_REGISTER ||
				   values->of[set->link_register].kind == VALUE_SAVED;
	step->may_write_stack = step->instruction.operation >= OPERATION_STORE &&
				value_is_in_stack(values->of[step->instruction.sum.base]);
	if (step->is_unknown)
		body_fail(walk->body, UNKNOWN_INSTRUCTION);
	body_spend(walk->body, 1);
}

/* Returns false if the next instruction cannot follow this one. */
static bool take_step(struct walk *walk, struct step *step, struct values *values)
{
	enum control control = step->instruction.control;

	note_values(walk, step, values);
	step->result = values_apply(values, walk->set, &step->instruction);
	if (step > step->part->steps && calls_next(step - 1))
		read_return_address(walk->set, &step->instruction, step->vaddr, values);
	if (step_jumps_directly(step))
		follow_jump(walk, step, values);
	else if (control == CONTROL_JUMP)
		follow_indirect_jump(walk, step, values);
	else if (control == CONTROL_CALL)
		follow_call(walk, step, values);
	return step_runs_on(step);
}

/* The next instruction also follows one whose condition fails. */
static void take_conditional_step(struct walk *walk, struct step *step, struct values *values)
{
	struct values taken = *values;

	if (take_step(walk, step, &taken))
		values_merge(values, &taken);
}

static void walk_from(struct walk *walk, struct step *step)
{
	struct values values = *step->values;

	step->is_pending = false;
	while (!walk->body->problem) {
		if (step->instruction.is_conditional)
			take_conditional_step(walk, step, &values);
		else if (!take_step(walk, step, &values))
			return;
		struct step *next = step_next(step);

		if (step->instruction.control == CONTROL_CALL &&
		    !step->instruction.is_conditional) {
			const struct step *joined = step_past_padding(next);

			if (!joined || joined->is_literal)
				return;
			if (joined->is_target) {
				arrive_doubtfully(walk, next, &values);
				return;
			}
		}
		if (!next)
			return;
		if (next->values) {
			arrive(walk, next, &values);
			return;
		}
		step = next;
	}
}

static void finish_paths(struct walk *walk)
{
	while (!walk->body->problem) {
		if (walk->pending_count)
			walk_from(walk, walk->pending[--walk->pending_count]);
		else if (walk->doubtful_done < walk->doubtful_count)
			try_doubtful_path(walk);
		else
			return;
	}
}

static struct values values_by_unwind_table(const struct walk *walk, const struct step *step)
{
	const struct instruction_set *set = walk->set;
	const struct code *code = walk->body->code;
	struct values values = values_start(set, (struct known){ .kind = VALUE_NEAR_STACK });
	uint64_t pushed_by_call = set->link_register == NO_REGISTER ? code->binary->elf.word : 0;
	struct frame_rule rule;

	values.of[set->frame_pointer].kind = VALUE_NEAR_STACK;
	if (body_frame_rule(walk->body, step, &rule))
		values.of[rule.base_is_frame_pointer ? set->frame_pointer : set->stack_pointer] =
			(struct known){ .kind = VALUE_STACK,
					.number = pushed_by_call - (uint64_t)rule.base_offset };
	return values;
}

/*
 * Code that no path reaches is a landing pad, a case of a switch that we could not read, or the
 * call that Go resumes at after a panic. Without a reason to expect these, it may as well be data.
 */
static bool may_run(const struct walk *walk, const struct step *step)
{
	if (step_is_filler(step) || walk->set->mixes_in_data)
		return false;
	if (code_is_go(walk->body->code, step->vaddr) && step->instruction.control == CONTROL_CALL)
		return true;
	return walk->has_inner_jump || step->part->extent.unwind.has_landing_pads;
}

static void guess_paths(struct walk *walk)
{
	FOR_EACH_STEP(step, walk->body) {
		if (step->is_reached || walk->body->problem || !may_run(walk, step))
			continue;
		struct values values = values_by_unwind_table(walk, step);

		step->is_guessed = true;
		walk->body->has_labels |= walk->has_inner_jump;
		arrive_doubtfully(walk, step, &values);
		finish_paths(walk);
	}
}

/*
 * Only now is it known whether an indirect jump has anywhere to go within the body. One by a table
 * of offsets from some base is a switch in any case.
 */
static void settle_jumps(const struct body *body)
{
	FOR_EACH_STEP(step, body)
		if (step->course == COURSE_MAY_LEAVE && !body->has_labels && !step->result.base)
			step->course = COURSE_LEAVES;
}

void body_walk(struct body *body)
{
	struct walk walk = { .body = body, .set = body->code->set };

	if (body->problem)
		return;
	struct values values = values_start(walk.set, (struct known){ .kind = VALUE_STACK });

	arrive(&walk, body->first, &values);
	finish_paths(&walk);
	guess_paths(&walk);
	body_check_for_data(body);
	settle_jumps(body);
	for (size_t i = walk.doubtful_done; i < walk.doubtful_count; i++)
		free(walk.doubtful[i]);
	free(walk.doubtful);
	free(walk.pending);
}
