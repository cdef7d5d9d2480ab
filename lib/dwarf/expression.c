/*
 * An expression is a program for a machine with a stack of operands. We follow the operations that
 * describe signal frames, realigned stacks, PLT stubs and OpenSSL's assembly. None of them jumps.
 */
#include "dwarf/expression.h"

enum { MAX_EXPRESSION = 256, MAX_OPERANDS = 16 };

enum {
	DEREF = 0x06,
	CONST_1U = 0x08, /* up to CONST_8S, each size comes unsigned and then signed */
	CONST_8S = 0x0f,
	CONST_U,
	CONST_S,
	DUP,
	DROP,
	AND = 0x1a,
	MINUS = 0x1c,
	MUL = 0x1e,
	OR = 0x21,
	PLUS,
	PLUS_CONST,
	SHL,
	SHR,
	GE = 0x2a,
	LITERAL_0 = 0x30,
	LITERAL_31 = 0x4f,
	REGISTER_0 = 0x70,
	REGISTER_31 = 0x8f,
};

struct evaluation {
	const struct frame_registers *registers;
	const struct stack_copy *stack;
	struct cursor in;
	uint64_t operands[MAX_OPERANDS];
	size_t count;
	bool failed;
};

bool stack_copy_read(const struct stack_copy *stack, uint64_t runtime_address, uint64_t *word)
{
	uint64_t offset = runtime_address - stack->runtime_address;

	if (offset > stack->size || stack->size - offset < sizeof(*word))
		return false;
	*word = load_unsigned(stack->bytes + offset, sizeof(*word));
	return true;
}

bool frame_register(const struct frame_registers *registers, uint64_t number, uint64_t *value)
{
	if (number >= UNWIND_REGISTERS || !(registers->known >> number & 1))
		return false;
	*value = registers->values[number];
	return true;
}

static void push(struct evaluation *evaluation, uint64_t value)
{
	evaluation->failed |= evaluation->count == MAX_OPERANDS;
	if (!evaluation->failed)
		evaluation->operands[evaluation->count++] = value;
}

static uint64_t pop(struct evaluation *evaluation)
{
	evaluation->failed |= !evaluation->count;
	return evaluation->failed ? 0 : evaluation->operands[--evaluation->count];
}

static uint64_t combine(struct evaluation *evaluation, uint64_t operation)
{
	uint64_t right = pop(evaluation);
	uint64_t left = pop(evaluation);

	switch (operation) {
	case AND: return left & right;
	case MINUS: return left - right;
	case MUL: return left * right;
	case OR: return left | right;
	case PLUS: return left + right;
	case SHL: return right < 64 ? left << right : 0;
	case SHR: return right < 64 ? left >> right : 0;
	case GE: return (int64_t)left >= (int64_t)right;
	default: evaluation->failed = true; return 0;
	}
}

static uint64_t take_constant(struct cursor *in, uint64_t operation)
{
	unsigned size = 1U << (operation - CONST_1U) / 2;
	uint64_t value = take(in, size);

	return operation % 2 ? sign_extend(value, size * 8) : value;
}

/* Takes an operation's operands, and returns the number that it leaves in their place. */
static uint64_t compute(struct evaluation *evaluation, uint64_t operation)
{
	struct cursor *in = &evaluation->in;
	uint64_t value = 0;

	if (operation >= LITERAL_0 && operation <= LITERAL_31)
		return operation - LITERAL_0;
	if (operation >= CONST_1U && operation <= CONST_8S)
		return take_constant(in, operation);
	if (operation >= REGISTER_0 && operation <= REGISTER_31) {
		if (!frame_register(evaluation->registers, operation - REGISTER_0, &value))
			evaluation->failed = true;
		return value + take_leb128(in, true);
	}
	switch (operation) {
	case CONST_U:
	case CONST_S: return take_leb128(in, operation == CONST_S);
	case PLUS_CONST: return pop(evaluation) + take_leb128(in, false);
	case DUP:
		value = pop(evaluation);
		push(evaluation, value);
		return value;
	case DEREF:
		value = pop(evaluation);
		if (!stack_copy_read(evaluation->stack, value, &value))
			evaluation->failed = true;
		return value;
	default: return combine(evaluation, operation);
	}
}

bool expression_evaluate(const struct unwind *unwind, uint64_t offset,
			 const struct frame_registers *registers, const struct stack_copy *stack,
			 const uint64_t *base, uint64_t *result)
{
	struct cursor table = cursor_over(&unwind->bytes, offset);
	uint64_t size = take_leb128(&table, false);
	struct evaluation evaluation = { registers, stack, take_bytes(&table, size),
					 .failed = size > MAX_EXPRESSION };

	if (base)
		push(&evaluation, *base);
	while (evaluation.in.left && !evaluation.failed) {
		uint64_t operation = take(&evaluation.in, 1);

		if (operation == DROP)
			pop(&evaluation);
		else
			push(&evaluation, compute(&evaluation, operation));
	}
	*result = pop(&evaluation);
	return !evaluation.failed && !evaluation.in.failed;
}
