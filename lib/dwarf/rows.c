/* Runs the program of one entry of the unwind table, up to an address. It has no loops. */
#include "dwarf/rows.h"

enum { MAX_REMEMBERED = 8 };

enum opcode {
	NOP,
	SET_LOC,
	ADVANCE_1,
	ADVANCE_2,
	ADVANCE_4,
	OFFSET_EXTENDED,
	RESTORE_EXTENDED,
	UNDEFINED,
	SAME_VALUE,
	REGISTER,
	REMEMBER,
	RECALL,
	DEF_CFA,
	DEF_CFA_REGISTER,
	DEF_CFA_OFFSET,
	DEF_CFA_EXPRESSION,
	EXPRESSION,
	OFFSET_SIGNED,
	DEF_CFA_SIGNED,
	DEF_CFA_OFFSET_SIGNED,
	VAL_OFFSET,
	VAL_OFFSET_SIGNED,
	VAL_EXPRESSION,
	NEGATE_RA = 0x2d,
	ARGS_SIZE,
	ADVANCE = 0x40, /* this and the next two hold an operand in their low bits */
	OFFSET = 0x80,
	RESTORE = 0xc0,
};

struct interpreter {
	const struct unwind *unwind;
	const struct function_entry *function;
	struct cursor in;
	uint64_t vaddr;
	struct unwind_row row, initial, *remembered;
	size_t depth;
};

/* No real frame or table is so large that its numbers need more than 32 bits. */
static int32_t narrow(struct interpreter *interpreter, uint64_t number)
{
	interpreter->in.failed |= number != sign_extend(number, 32);
	return (int32_t)number;
}

static int32_t take_plain(struct interpreter *interpreter)
{
	return narrow(interpreter, take_leb128(&interpreter->in, false));
}

static int32_t take_scaled(struct interpreter *interpreter, bool is_signed)
{
	return narrow(interpreter,
		      take_leb128(&interpreter->in, is_signed) * interpreter->function->data_unit);
}

/* Steps over an expression, and returns its offset in the table. */
static int32_t take_expression(struct interpreter *interpreter)
{
	struct cursor *in = &interpreter->in;
	const uint8_t *start = in->at;

	take_bytes(in, take_leb128(in, false));
	if (in->failed)
		return 0;
	return narrow(interpreter, start - (const uint8_t *)interpreter->unwind->bytes.data);
}

/* Follows an instruction that is about one register. False if it is no such instruction. */
static bool set_register(struct interpreter *interpreter, uint64_t opcode, uint64_t number)
{
	struct register_rule rule = { RULE_SAME, 0 };

	switch (opcode) {
	case SAME_VALUE: break;
	case UNDEFINED: rule.kind = RULE_UNDEFINED; break;
	case OFFSET:
	case OFFSET_EXTENDED:
	case OFFSET_SIGNED:
		rule.kind = RULE_AT_OFFSET;
		rule.operand = take_scaled(interpreter, opcode == OFFSET_SIGNED);
		break;
	case VAL_OFFSET:
	case VAL_OFFSET_SIGNED:
		rule.kind = RULE_IS_OFFSET;
		rule.operand = take_scaled(interpreter, opcode == VAL_OFFSET_SIGNED);
		break;
	case REGISTER:
		rule.kind = RULE_IN_REGISTER;
		rule.operand = take_plain(interpreter);
		break;
	case EXPRESSION:
	case VAL_EXPRESSION:
		rule.kind = opcode == EXPRESSION ? RULE_AT_EXPRESSION : RULE_IS_EXPRESSION;
		rule.operand = take_expression(interpreter);
		break;
	case RESTORE:
	case RESTORE_EXTENDED:
		if (number < UNWIND_REGISTERS)
			rule = interpreter->initial.registers[number];
		break;
	default: return false;
	}
	if (number < UNWIND_REGISTERS)
		interpreter->row.registers[number] = rule;
	return true;
}

static bool set_base_register(struct interpreter *interpreter, uint64_t opcode)
{
	uint64_t number = take_leb128(&interpreter->in, false);

	interpreter->row.base_register = (uint32_t)number;
	if (opcode == DEF_CFA)
		interpreter->row.base_offset = take_plain(interpreter);
	else if (opcode == DEF_CFA_SIGNED)
		interpreter->row.base_offset = take_scaled(interpreter, true);
	return number < UNWIND_REGISTERS;
}

/* False for an instruction that we do not follow. */
static bool execute(struct interpreter *interpreter)
{
	struct cursor *in = &interpreter->in;
	struct unwind_row *row = &interpreter->row;
	uint64_t byte = take(in, 1), opcode = byte >= ADVANCE ? byte & 0xc0 : byte,
		 code_unit = interpreter->function->code_unit;

	switch (opcode) {
	case NOP:
	case NEGATE_RA: return true;
	case ARGS_SIZE: take_leb128(in, false); return true;
	case ADVANCE: interpreter->vaddr += (byte & 0x3f) * code_unit; return true;
	case ADVANCE_1:
	case ADVANCE_2:
	case ADVANCE_4:
		interpreter->vaddr += take(in, (size_t)1 << (opcode - ADVANCE_1)) * code_unit;
		return true;
	case REMEMBER:
		if (interpreter->depth == MAX_REMEMBERED)
			return false;
		interpreter->remembered[interpreter->depth++] = *row;
		return true;
	case RECALL:
		if (!interpreter->depth)
			return false;
		*row = interpreter->remembered[--interpreter->depth];
		return true;
	case DEF_CFA:
	case DEF_CFA_SIGNED:
	case DEF_CFA_REGISTER: return set_base_register(interpreter, opcode);
	case DEF_CFA_OFFSET: row->base_offset = take_plain(interpreter); return true;
	case DEF_CFA_OFFSET_SIGNED: row->base_offset = take_scaled(interpreter, true); return true;
	case DEF_CFA_EXPRESSION:
		row->base_register = BY_EXPRESSION;
		row->base_expression = take_expression(interpreter);
		return true;
	case OFFSET:
	case RESTORE: return set_register(interpreter, opcode, byte & 0x3f);
	default: return set_register(interpreter, opcode, take_leb128(in, false));
	}
}

static bool run(struct interpreter *interpreter, struct cursor program, uint64_t vaddr)
{
	interpreter->in = program;
	while (interpreter->in.left && !interpreter->in.failed && interpreter->vaddr <= vaddr)
		if (!execute(interpreter))
			return false;
	return !interpreter->in.failed;
}

bool row_compute(const struct unwind *unwind, const struct function_entry *function, uint64_t vaddr,
		 struct unwind_row *row)
{
	struct unwind_row remembered[MAX_REMEMBERED];
	struct interpreter interpreter = {
		.unwind = unwind,
		.function = function,
		.vaddr = function->start,
		.row = { .return_register = (uint32_t)function->return_register,
			 .is_signal_frame = function->is_signal_frame },
		.remembered = remembered,
	};

	if (function->return_register >= UNWIND_REGISTERS ||
	    !run(&interpreter, function->common_program, vaddr))
		return false;
	interpreter.initial = interpreter.row;
	if (!run(&interpreter, function->program, vaddr))
		return false;
	*row = interpreter.row;
	return true;
}
