/*
 * Follows every path through a function, until nothing more is learned of the registers.
 *
 * Some paths may not exist: a call may never return, and we may read past the end of a switch's
 * table. Such doubtful paths are tried last, and dropped if their stack depth is not the one that
 * has been found for their target by then.
 */
#include "body.h"

enum { MAX_TABLE = 1 << 12, MAX_SAVED_VALUES = 1 << 16 };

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
	const struct value *stack = &path->values.of[walk->set->stack_pointer];

	walk->saved_count--;
	if (!joined || !joined->is_reached || joined->stack.kind != VALUE_STACK ||
	    (stack->kind == VALUE_STACK && stack->number == joined->stack.number))
		arrive(walk, path->to, &path->values);
}

static bool is_own_address(const struct body *body, uint64_t vaddr)
{
	return vaddr >= body->parts[0].extent.start && vaddr < body->parts[0].extent.end;
}

/* Adds the part that a jump leads into, unless the jump is a way out. */
static bool stays_in_body(struct body *body, const struct step *jump)
{
	uint64_t target = jump->instruction.target;
	struct extent extent;

	if (is_own_address(body, target))
		return true;
	if (code_is_in_plt(body->code, target) || !code_extent(body->code, target, &extent))
		return false;
	if (target == extent.start && !extent_is_cold_part(&extent, &body->parts[0].extent) &&
	    body_is_popped(body, jump) != NO)
		return false;
	if (!body_step_holding(body, target))
		body_add_part(body, &extent);
	return true;
}

static void follow_jump(struct walk *walk, struct step *jump, const struct values *values)
{
	uint64_t vaddr = jump->instruction.target;

	jump->leaves_body = !stays_in_body(walk->body, jump);
	if (jump->leaves_body || walk->body->problem)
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

static uint64_t case_address(const struct body *body, const struct value *table,
			     const uint8_t *entry)
{
	uint64_t number = load_unsigned(entry, table->size);

	if (table->is_signed)
		number = sign_extend(number, 8U * table->size);
	return low_bits(table->base + (number << table->shift),
			8 * (unsigned)body->code->binary->elf.word);
}

static struct step *find_case(struct body *body, uint64_t vaddr)
{
	struct extent extent;

	if (!body_step_holding(body, vaddr) && code_extent(body->code, vaddr, &extent) &&
	    extent_is_cold_part(&extent, &body->parts[0].extent))
		body_add_part(body, &extent);
	return body_step_at(body, vaddr);
}

/*
 * Nothing marks a table's end, so we read on while its entries lead to our instructions. One stray
 * address is allowed for: that of the cases which the compiler knows to be impossible.
 */
static void follow_table(struct walk *walk, struct step *jump, const struct values *values)
{
	struct body *body = walk->body;
	const struct value *table = &jump->result;
	AUTO_FREE uint8_t *entries = allocate(MAX_TABLE, table->size);
	size_t size =
		code_read_bytes(body->code, table->number, 0, entries, MAX_TABLE * table->size);
	struct map seen = { 0 };
	size_t strays = 0;

	code_spend(body->code, MAX_TABLE / 16);
	for (size_t at = 0; at + table->size <= size && strays < 2 && !body->problem;
	     at += table->size) {
		uint64_t vaddr = case_address(body, table, entries + at);

		if (!set_add(&seen, vaddr))
			continue;
		struct step *target = find_case(body, vaddr);

		if (!target || target->is_unknown) {
			strays++;
		} else if (target == body->first) {
			jump->switches_to_start = true;
		} else {
			jump->is_switch = target->is_target = true;
			arrive_doubtfully(walk, target, values);
		}
	}
	map_free(&seen);
}

static void follow_indirect_jump(struct walk *walk, struct step *jump, const struct values *values)
{
	if (jump->result.kind == VALUE_ENTRY)
		follow_table(walk, jump, values);
	jump->leaves_body = !jump->is_switch && jump->result.kind != VALUE_SLOT
				    ? body_is_popped(walk->body, jump) != NO
				    : !jump->is_switch;
	walk->has_inner_jump |= !jump->leaves_body;
}

static bool loads_top_of_stack(const struct instruction_set *set,
			       const struct instruction *instruction)
{
	return instruction->operation == OPERATION_LOAD &&
	       instruction->destination != NO_REGISTER &&
	       instruction->sum.base == set->stack_pointer &&
	       instruction->sum.index == NO_REGISTER && !instruction->sum.offset;
}

/* Some code calls only to learn its own address: the next instruction, or a tiny routine, reads it.
 */
static void follow_call(struct walk *walk, struct step *call, struct values *values)
{
	struct body *body = walk->body;
	uint64_t target = call->instruction.target, next = call->vaddr + call->instruction.length;
	struct instruction first;

	if (call->instruction.is_indirect) {
		body->has_call = true;
		return;
	}
	bool reads_pc = walk->set->calls_to_read_pc &&
			code_read_instruction(body->code, target, &first) &&
			loads_top_of_stack(walk->set, &first);

	if (reads_pc)
		values->of[first.destination] =
			(struct value){ .kind = VALUE_CONSTANT, .number = next };
	if (reads_pc && target == next) {
		struct step *pop = step_next(call);

		if (pop && pop->instruction.stack_change) {
			pop->instruction.operation = OPERATION_OTHER;
			pop->instruction.destination = NO_REGISTER;
			pop->instruction.stack_change = 0;
			pop->instruction.hazard = "the stack holds a spare return address there";
			return;
		}
	}
	body->has_call |= !reads_pc;
	if (target != body->vaddr && is_own_address(body, target))
		body->calls_into_itself = true;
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
	if (!code_spend(walk->body->code, 1))
		body_fail(walk->body, TOO_COMPLEX);
}

/* Returns false if the next instruction cannot follow this one. */
static bool take_step(struct walk *walk, struct step *step, struct values *values)
{
	enum control control = step->instruction.control;

	note_values(walk, step, values);
	step->result = values_apply(values, walk->set, &step->instruction);
	if (step_jumps_directly(step))
		follow_jump(walk, step, values);
	else if (control == CONTROL_JUMP)
		follow_indirect_jump(walk, step, values);
	else if (control == CONTROL_CALL)
		follow_call(walk, step, values);
	return control == CONTROL_NEXT || control == CONTROL_BRANCH || control == CONTROL_CALL;
}

static void walk_from(struct walk *walk, struct step *step)
{
	struct values values = *step->values;

	step->is_pending = false;
	while (!walk->body->problem && take_step(walk, step, &values)) {
		struct step *next = step_next(step);

		if (step->instruction.control == CONTROL_CALL) {
			const struct step *joined = step_past_padding(next);

			if (!joined)
				return;
			if (joined->is_target) {
				arrive_doubtfully(walk, next, &values);
				return;
			}
		}
		if (!next)
			return;
		if (next->values || next->is_target) {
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
	const struct unwind_range *range = &step->part->extent.unwind;
	struct code *code = walk->body->code;
	struct values values = values_start(set, (struct value){ .kind = VALUE_NEAR_STACK });
	uint64_t pushed_by_call = set->link_register == NO_REGISTER ? code->binary->elf.word : 0;
	struct frame_rule rule;

	values.of[set->frame_pointer].kind = VALUE_NEAR_STACK;
	code_spend(code, (range->next_offset - range->offset) / 16);
	if (binary_frame_rule(code->binary, step->vaddr, &rule) && rule.base_known)
		values.of[rule.base_is_frame_pointer ? set->frame_pointer : set->stack_pointer] =
			(struct value){ .kind = VALUE_STACK,
					.number = pushed_by_call - (uint64_t)rule.base_offset };
	return values;
}

/*
 * Code that no path reaches is a landing pad, a case of a switch that we could not read, or the
 * call that Go resumes at after a panic. Without a reason to expect these, it may as well be data.
 */
static bool may_run(const struct walk *walk, const struct step *step)
{
	if (step->instruction.is_padding || step->instruction.control == CONTROL_TRAP)
		return false;
	if (code_is_go(walk->body->code, step->vaddr))
		return step->instruction.control == CONTROL_CALL;
	return walk->has_inner_jump || step->part->extent.unwind.has_landing_pads;
}

static void guess_paths(struct walk *walk)
{
	FOR_EACH_STEP(step, walk->body)
	{
		if (step->is_reached || walk->body->problem || !may_run(walk, step))
			continue;
		struct values values = values_by_unwind_table(walk, step);

		step->is_guessed = true;
		walk->body->has_guessed_cases |= walk->has_inner_jump;
		arrive_doubtfully(walk, step, &values);
		finish_paths(walk);
	}
}

static bool follows_call(const struct step *step)
{
	const struct step *first = step->part->steps;

	while (step > first && step[-1].instruction.is_padding)
		step--;
	return step > first && step[-1].instruction.control == CONTROL_CALL;
}

/* Data can look like code, and we may have run into it after a call or by a guess. */
static void check_reference(struct body *body, const struct step *step)
{
	const struct instruction *instruction = &step->instruction;
	bool is_absolute = body->code->binary->elf.header.e_type == ET_EXEC &&
			   instruction->sum.base == NO_REGISTER;

	if (instruction->operation == OPERATION_OTHER ||
	    (!instruction->is_relative && !is_absolute))
		return;
	const struct step *named = body_step_holding(body, instruction->sum.offset);

	if (!named || named->vaddr == named->part->extent.start)
		return;
	if (instruction->operation == OPERATION_SET)
		body->takes_label = true;
	if (named->is_reached &&
	    (instruction->operation != OPERATION_SET ||
	     (!named->is_target && named->is_guessed && body_is_popped(body, named) != NO) ||
	     (!named->is_target && follows_call(named))))
		body_fail(body, "it keeps data among its instructions");
}

void body_walk(struct body *body)
{
	struct walk walk = { .body = body, .set = body->code->set };

	if (body->problem)
		return;
	struct values values = values_start(walk.set, (struct value){ .kind = VALUE_STACK });

	arrive(&walk, body->first, &values);
	finish_paths(&walk);
	guess_paths(&walk);
	FOR_EACH_STEP(step, body)
	if (step->is_reached)
		check_reference(body, step);
	for (size_t i = walk.doubtful_done; i < walk.doubtful_count; i++)
		free(walk.doubtful[i]);
	free(walk.doubtful);
	free(walk.pending);
}
