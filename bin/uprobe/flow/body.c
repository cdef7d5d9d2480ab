#include "body.h"

enum { MAX_STEPS = 1 << 17, MAX_EXCLUSIVE = 32 };

void body_fail(struct body *body, const char *problem)
{
	if (!body->problem)
		body->problem = problem;
}

void body_spend(struct body *body, uint64_t work)
{
	if (!code_spend(body->code, work))
		body_fail(body, TOO_COMPLEX);
}

struct step *step_next(const struct step *step)
{
	size_t next = (size_t)(step - step->part->steps) + 1;

	return next < step->part->count ? &step->part->steps[next] : NULL;
}

struct step *step_past_padding(struct step *step)
{
	while (step && step->instruction.is_padding && !step->is_target)
		step = step_next(step);
	return step;
}

bool step_jumps_directly(const struct step *step)
{
	enum control control = step->instruction.control;

	return (control == CONTROL_JUMP || control == CONTROL_BRANCH) &&
	       !step->instruction.is_indirect;
}

bool step_jumps_indirectly(const struct step *step)
{
	return step->instruction.control == CONTROL_JUMP && step->instruction.is_indirect;
}

bool step_runs_on(const struct step *step)
{
	enum control control = step->instruction.control;

	return control == CONTROL_NEXT || control == CONTROL_BRANCH || control == CONTROL_CALL;
}

bool step_may_leave(const struct step *step)
{
	return step->course == COURSE_MAY_LEAVE || step->course == COURSE_LEAVES;
}

uint32_t step_pops(const struct step *step)
{
	return step->instruction.control == CONTROL_RETURN ? step->instruction.stack_change : 0;
}

bool step_is_filler(const struct step *step)
{
	return step->instruction.is_padding || step->instruction.control == CONTROL_TRAP ||
	       step->is_literal;
}

bool body_is_own_address(const struct body *body, uint64_t vaddr)
{
	return vaddr >= body->parts[0].extent.start && vaddr < body->parts[0].extent.end;
}

static int holds_address(const void *key, const void *item)
{
	uint64_t vaddr = *(const uint64_t *)key;
	const struct step *step = item;

	return vaddr < step->vaddr ? -1 : vaddr - step->vaddr >= step->instruction.length;
}

struct step *body_step_holding(const struct body *body, uint64_t vaddr)
{
	FOR_EACH(const struct part *, part, body->parts, body->part_count)
		if (vaddr >= part->extent.start && vaddr < part->extent.end)
			return bsearch(&vaddr, part->steps, part->count, sizeof(*part->steps),
				       holds_address);
	return NULL;
}

struct step *body_step_at(const struct body *body, uint64_t vaddr)
{
	struct step *step = body_step_holding(body, vaddr);

	return step && step->vaddr == vaddr ? step : NULL;
}

static void protect_exclusive_run(struct part *part)
{
	for (size_t length = 1; length < MIN(part->count, MAX_EXCLUSIVE); length++) {
		struct step *last = &part->steps[part->count - 1], *first = last - length;

		if (!first->instruction.begins_exclusive)
			continue;
		for (struct step *step = first + 1; step < last; step++)
			step->instruction.hazard = INSIDE_ATOMIC;
		return;
	}
}

/* RISC-V reaches far with two instructions: one sets a register, and the next jumps through it. */
static void resolve_far_jump(const struct instruction *before, struct instruction *jump)
{
	if (jump->operation == OPERATION_SET && jump->sum.index == NO_REGISTER &&
	    before->operation == OPERATION_SET && !before->is_conditional &&
	    before->destination == jump->sum.base && before->sum.base == NO_REGISTER &&
	    before->sum.index == NO_REGISTER) {
		jump->is_indirect = false;
		jump->target = before->sum.offset + jump->sum.offset;
	}
}

static void decode(struct body *body, struct part *part, const uint8_t *bytes, size_t size)
{
	const struct instruction_set *set = body->code->set;

	for (size_t done = 0; done < size && !body->problem;) {
		struct step *step = APPEND(part->steps, part->count);

		step->vaddr = part->extent.start + done;
		step->part = part;
		step->is_unknown =
			!set->read(bytes + done, size - done, step->vaddr, &step->instruction);
		if (step->is_unknown)
			step->instruction = (struct instruction){ .length = set->fixed_length,
								  .control = CONTROL_TRAP,
								  .destination = NO_REGISTER,
								  .hazard = UNKNOWN_INSTRUCTION };
		/* Unless all are of one length, we no longer know where instructions begin. */
		if (!step->instruction.length)
			body_fail(body, UNKNOWN_INSTRUCTION);
		if (++body->step_count > MAX_STEPS)
			body_fail(body, TOO_COMPLEX);
		if (step->instruction.ends_exclusive)
			protect_exclusive_run(part);
		if (done && step->instruction.is_indirect)
			resolve_far_jump(&step[-1].instruction, &step->instruction);
		done += step->instruction.length;
	}
}

static void mark_references(const struct body *body, const struct step *step)
{
	const struct instruction *instruction = &step->instruction;
	bool reads_literal = instruction->is_relative && instruction->operation != OPERATION_SET;
	struct step *target =
		step_jumps_directly(step) ? body_step_at(body, instruction->target) : NULL;
	struct step *literal = reads_literal ? body_step_at(body, instruction->sum.offset) : NULL;

	if (target)
		target->is_target = true;
	if (literal)
		literal->is_literal = true;
}

void body_add_part(struct body *body, const struct extent *extent)
{
	/* Decoding ends at the limit on steps before it has used up so many bytes. */
	size_t size = (size_t)MIN(extent->end - extent->start, (MAX_STEPS + 1) * MAX_INSTRUCTION);

	body_spend(body, size / 4);
	if (body->part_count == MAX_PARTS)
		body_fail(body, TOO_COMPLEX);
	if (body->problem)
		return;
	AUTO_FREE uint8_t *bytes = allocate(size, 1);

	if (code_read_bytes(body->code, extent->start, PF_X, bytes, size) < size) {
		body_fail(body, "its code does not lie within the file's executable part");
		return;
	}
	struct part *part = &body->parts[body->part_count++];

	*part = (struct part){ .extent = *extent };
	decode(body, part, bytes, size);
	FOR_EACH(const struct step *, step, part->steps, part->count)
		mark_references(body, step);
}

void body_open(struct body *body, struct code *code, uint64_t vaddr)
{
	struct extent extent;

	*body = (struct body){ .code = code, .vaddr = vaddr };
	if (code_extent(code, vaddr, &extent))
		body_add_part(body, &extent);
	else
		body_fail(body, "neither its symbol nor the unwind table tells where it ends");
	body->first = body_step_at(body, vaddr);
	if (!body->first)
		body_fail(body, "it begins inside another instruction");
}

void body_free(struct body *body)
{
	FOR_EACH_STEP(step, body)
		free(step->values);
	for (size_t i = 0; i < body->part_count; i++)
		free(body->parts[i].steps);
}

bool body_frame_rule(const struct body *body, const struct step *step, struct frame_rule *rule)
{
	const struct unwind_range *range = &step->part->extent.unwind;

	return code_spend(body->code, (range->next_offset - range->offset) / 16) &&
	       binary_frame_rule(body->code->binary, step->vaddr, rule) && rule->base_known;
}

static enum verdict is_popped_by_unwind_table(const struct body *body, const struct step *step)
{
	struct frame_rule rule;

	if (!body_frame_rule(body, step, &rule))
		return UNSURE;
	return rule.ordinary_entry ? YES : NO;
}

/*
 * Our own count comes first, as the unwind tables of assembly routines often leave pushes out. But
 * we cannot see what a callee pops.
 */
enum verdict body_is_popped(const struct body *body, const struct step *step)
{
	if (step->stack.kind != VALUE_STACK)
		return is_popped_by_unwind_table(body, step);
	if (step->stack.number + step_pops(step) == 0)
		return YES;
	return body->has_call && is_popped_by_unwind_table(body, step) == YES ? UNSURE : NO;
}

static bool follows_call(const struct step *step)
{
	const struct step *first = step->part->steps;

	while (step > first && step[-1].instruction.is_padding)
		step--;
	return step > first && step[-1].instruction.control == CONTROL_CALL;
}

/*
 * Something takes this step's address. Data can look like code, and we may have run into it after a
 * call or by a guess. But Go takes the addresses that its calls return to.
 */
static bool may_be_data(const struct body *body, const struct step *step)
{
	if (step->is_target || code_is_go(body->code, step->vaddr))
		return false;
	return follows_call(step) || (step->is_guessed && body_is_popped(body, step) != NO);
}

static void check_reference(struct body *body, const struct step *step)
{
	const struct instruction *instruction = &step->instruction;
	/* Only x86 has room for a whole address. Elsewhere a constant is at most a part of one. */
	bool is_absolute = body->code->binary->elf.header.e_type == ET_EXEC &&
			   body->code->set->link_register == NO_REGISTER &&
			   instruction->sum.base == NO_REGISTER;

	if (instruction->operation == OPERATION_OTHER ||
	    (!instruction->is_relative && !is_absolute))
		return;
	const struct step *named = body_step_holding(body, instruction->sum.offset);

	if (!named || named->vaddr == named->part->extent.start)
		return;
	bool is_data = instruction->operation != OPERATION_SET;

	body->has_labels |= !is_data;
	if (named->is_reached && (is_data || may_be_data(body, named)))
		body_fail(body, "it keeps data among its instructions");
}

void body_check_for_data(struct body *body)
{
	FOR_EACH_STEP(step, body)
		if (step->is_reached)
			check_reference(body, step);
}
