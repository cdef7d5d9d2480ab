/*
 * Reads the instructions of 32-bit ARM, but not those of Thumb. Each is one word, and nearly any
 * may have a condition. The program counter is a register, which reads as the instruction's address
 * plus 8, and whatever writes it is a jump.
 */
#include "code/words.h"

enum { FP = 11, IP, SP, LR, PC };
enum { ALWAYS = 14, NO_CONDITION };
enum { SUBTRACT = 2, ADD = 4, MOVE = 13 };

static uint8_t register_at(uint32_t word, unsigned lowest)
{
	return (uint8_t)bits(word, lowest, 4);
}

static void refuse(struct instruction *out)
{
	out->hazard = REFUSED_BY_KERNEL;
}

static uint32_t rotated_constant(uint32_t word)
{
	uint64_t twice = (uint64_t)bits(word, 0, 8) << 32 | bits(word, 0, 8);

	return (uint32_t)(twice >> 2 * bits(word, 8, 4));
}

static void read_arithmetic(uint32_t word, struct instruction *out)
{
	unsigned kind = bits(word, 21, 4);
	uint8_t destination = register_at(word, 12);
	uint8_t base = kind == MOVE ? NO_REGISTER : register_at(word, 16);
	bool has_constant = bits(word, 25, 1), shifts_left = bits(word, 4, 3) == 0;

	if (kind / 4 == 2) /* comparisons */
		return;
	if ((kind != ADD && kind != SUBTRACT && kind != MOVE) || !(has_constant || shifts_left)) {
		clobber(out, destination);
	} else if (has_constant) {
		uint64_t constant = rotated_constant(word);

		set(out, destination, base, kind == SUBTRACT ? -constant : constant);
	} else if (kind == MOVE && !bits(word, 7, 5)) {
		set(out, destination, register_at(word, 0), 0);
	} else {
		set(out, destination, base, 0);
		out->sum.index = register_at(word, 0);
		out->sum.shift = (uint8_t)bits(word, 7, 5);
		out->sum.index_is_subtracted = kind == SUBTRACT;
	}
}

/* The access may move its base register, before or afterwards. */
static void access_memory(uint32_t word, uint64_t distance, uint8_t index, struct instruction *out)
{
	bool is_before = bits(word, 24, 1), is_upward = bits(word, 23, 1);
	bool moves_base = !is_before || bits(word, 21, 1);
	uint64_t offset = is_upward ? distance : -distance;

	out->operation = OPERATION_UPDATE;
	out->sum.base = register_at(word, 16);
	if (is_before) {
		out->sum.offset = offset;
		out->sum.index = index;
		out->sum.index_is_subtracted = !is_upward;
	}
	if (moves_base && out->sum.base == SP && index == NO_REGISTER)
		out->stack_change = (int32_t)offset;
	else if (moves_base)
		clobber(out, out->sum.base);
	if (!is_before && bits(word, 21, 1))
		refuse(out);
}

static void read_word_or_byte(uint32_t word, struct instruction *out)
{
	bool has_index = bits(word, 25, 1);

	access_memory(word, has_index ? 0 : bits(word, 0, 12),
		      has_index ? register_at(word, 0) : NO_REGISTER, out);
	out->sum.shift = has_index ? (uint8_t)bits(word, 7, 5) : 0;
	if (bits(word, 20, 1))
		load(out, register_at(word, 12), bits(word, 22, 1) ? 1 : 4, false);
}

static void read_half_or_pair(uint32_t word, struct instruction *out)
{
	bool has_index = !bits(word, 22, 1);
	unsigned kind = bits(word, 5, 2);

	access_memory(word, has_index ? 0 : bits(word, 8, 4) << 4 | bits(word, 0, 4),
		      has_index ? register_at(word, 0) : NO_REGISTER, out);
	if (bits(word, 20, 1))
		load(out, register_at(word, 12), kind == 2 ? 1 : 2, kind >= 2);
	else if (kind == 2) /* ldrd */
		out->clobbers |= 3U << register_at(word, 12);
}

/* Of the registers that are loaded, only the one that gets the return address is described. */
static void read_several(uint32_t word, struct instruction *out)
{
	uint32_t list = bits(word, 0, 16);
	int32_t size = 4 * __builtin_popcount(list);
	int32_t skipped = bits(word, 24, 1) ? 4 : 0; /* the base moves before the first access */
	uint8_t last = list >> PC ? PC : LR;

	out->operation = OPERATION_UPDATE;
	out->sum.base = register_at(word, 16);
	if (bits(word, 21, 1) && out->sum.base == SP)
		out->stack_change = bits(word, 23, 1) ? size : -size;
	else if (bits(word, 21, 1))
		clobber(out, out->sum.base);
	if (bits(word, 20, 1))
		out->clobbers |= list & ~REGISTER_BIT(last);
	if (bits(word, 20, 1) && list >> LR) {
		load(out, last, 4, false);
		out->sum.offset =
			bits(word, 23, 1) ? (int64_t)size - 4 + skipped : -(int64_t)skipped;
	}
	/* The kernel lets lr stand in for the program counter, so it cannot have both. */
	if (bits(word, 22, 1) || out->sum.base == PC || list >> LR == 3)
		refuse(out);
}

static void read_multiplication(uint32_t word, bool is_long, struct instruction *out)
{
	clobber(out, register_at(word, 16));
	clobber(out, is_long ? register_at(word, 12) : NO_REGISTER);
}

/* These are ldrex, strex, swp, and the accesses that acquire and release. */
static void read_exclusive(uint32_t word, struct instruction *out)
{
	bool is_load = bits(word, 20, 1), is_exclusive = bits(word, 23, 1) && bits(word, 9, 1);

	out->operation = OPERATION_UPDATE;
	out->sum.base = register_at(word, 16);
	out->begins_exclusive = is_exclusive && is_load;
	out->ends_exclusive = is_exclusive && !is_load;
	if (register_at(word, 12) != PC)
		out->clobbers = (is_load && bits(word, 21, 2) == 1 ? 3U : 1U)
				<< register_at(word, 12);
	refuse(out);
}

static bool read_miscellaneous(uint32_t word, struct instruction *out)
{
	if ((word & 0x0fffffd0) == 0x012fff10) { /* bx and blx */
		set(out, PC, register_at(word, 0), 0);
		out->control = bits(word, 5, 1) ? CONTROL_CALL : CONTROL_NEXT;
	} else if ((word & 0x0ff000f0) == 0x01200070) { /* bkpt */
		out->control = CONTROL_TRAP;
		refuse(out);
	} else if ((word & 0x0fb00000) == 0x03000000) { /* movw and movt */
		clobber(out, register_at(word, 12));
	} else if ((word & 0x0db0f000) == 0x0120f000) { /* msr and hints */
		out->is_padding = (word & 0x0fffffff) == 0x0320f000;
		out->hazard = out->is_padding ? NULL : REFUSED_BY_KERNEL;
	} else if ((word & 0x02000090) == 0x80) {
		read_multiplication(word, bits(word, 21, 2) == 2, out);
	} else { /* clz, mrs, crc32, and saturating additions */
		clobber(out, register_at(word, 12));
		out->hazard = (word & 0x0ff000f0) == 0x01600010 ? NULL : REFUSED_BY_KERNEL;
		return !bits(word, 25, 1);
	}
	return true;
}

static void read_media(uint32_t word, struct instruction *out)
{
	if ((word & 0x0ff000f0) == 0x07f000f0) { /* udf */
		out->control = CONTROL_TRAP;
		refuse(out);
	} else if (bits(word, 23, 2) == 2 || (word & 0x0ff000f0) == 0x07800010) {
		read_multiplication(word, bits(word, 20, 5) == 0x14, out);
		out->hazard =
			(word & 0x0fd00000) == 0x07100000 ? REFUSED_BY_KERNEL : NULL; /* sdiv */
	} else {
		clobber(out, register_at(word, 12));
	}
}

/* The floating-point unit counts as a coprocessor. */
static void read_coprocessor(uint32_t word, struct instruction *out)
{
	bool is_load = bits(word, 20, 1);

	if (bits(word, 24, 4) == 15) { /* svc */
		clobber(out, 0);
	} else if (bits(word, 24, 4) == 14) { /* mrc to the program counter sets only the flags */
		if (is_load && bits(word, 4, 1) && register_at(word, 12) != PC)
			clobber(out, register_at(word, 12));
	} else if (bits(word, 21, 4) == 2) { /* mrrc and mcrr */
		if (is_load)
			read_multiplication(word, true, out);
	} else if (!bits(word, 24, 1) && !bits(word, 21, 1)) { /* vstmia and vldmia, with no "!" */
		out->operation = OPERATION_UPDATE;
		out->sum.base = register_at(word, 16);
	} else {
		access_memory(word, 4 * (uint64_t)bits(word, 0, 8), NO_REGISTER, out);
	}
	refuse(out);
}

static bool read_unconditional(uint32_t word, uint64_t pc, struct instruction *out)
{
	if (bits(word, 25, 3) == 5) { /* blx */
		out->control = CONTROL_CALL;
		out->target = pc + 4 * signed_bits(word, 0, 24) + 2 * (uint64_t)bits(word, 24, 1);
		return true;
	}
	if ((word & 0xfd30f000) == 0xf510f000 && bits(word, 22, 1)) /* pld */
		return true;
	if ((word & 0xff100000) == 0xf4000000) { /* vectors, to and from memory */
		out->operation = OPERATION_UPDATE;
		out->sum.base = register_at(word, 16);
		clobber(out, register_at(word, 0) == PC ? NO_REGISTER : out->sum.base);
	}
	refuse(out);
	return (bits(word, 25, 3) >= 1 && bits(word, 25, 3) <= 3) || bits(word, 24, 4) == 14;
}

static bool read_conditional(uint32_t word, uint64_t pc, struct instruction *out)
{
	unsigned class = bits(word, 25, 3);

	if ((word & 0x0f0000f0) == 0x00000090)
		read_multiplication(word, bits(word, 23, 1) || bits(word, 20, 3) == 4, out);
	else if ((word & 0x0f0000f0) == 0x01000090)
		read_exclusive(word, out);
	else if ((word & 0x0e000090) == 0x00000090)
		read_half_or_pair(word, out);
	else if ((word & 0x0d900000) == 0x01000000)
		return read_miscellaneous(word, out);
	else if (class <= 1)
		read_arithmetic(word, out);
	else if (class == 3 && bits(word, 4, 1))
		read_media(word, out);
	else if (class <= 3)
		read_word_or_byte(word, out);
	else if (class == 4)
		read_several(word, out);
	else if (class >= 6)
		read_coprocessor(word, out);
	if (class == 5) { /* b and bl */
		enum control plain = out->is_conditional ? CONTROL_BRANCH : CONTROL_JUMP;

		out->control = bits(word, 24, 1) ? CONTROL_CALL : plain;
		out->target = pc + 4 * signed_bits(word, 0, 24);
	}
	return true;
}

static bool is_return(const struct instruction *instruction)
{
	const struct linear_sum *sum = &instruction->sum;

	if (instruction->operation == OPERATION_LOAD)
		return instruction->stack_change > 0;
	return sum->base == LR && sum->index == NO_REGISTER && !sum->offset;
}

/* Turns uses of the program counter as a register into addresses and jumps. */
static void resolve_pc(uint64_t pc, struct instruction *out)
{
	out->target = low_bits(out->target, 32);
	if (out->sum.base == PC) {
		out->sum.base = NO_REGISTER;
		out->sum.offset += pc;
		out->is_relative = out->sum.index == NO_REGISTER;
	}
	if (out->destination != PC)
		return;
	out->destination = NO_REGISTER;
	if (out->control != CONTROL_CALL)
		out->control = is_return(out) ? CONTROL_RETURN : CONTROL_JUMP;
	out->is_indirect = out->control != CONTROL_RETURN;
}

static bool read_instruction(const uint8_t *bytes, size_t size, uint64_t vaddr,
			     struct instruction *out)
{
	if (size < 4 || vaddr % 4)
		return false;
	uint32_t word = (uint32_t)load_unsigned(bytes, 4);
	unsigned condition = bits(word, 28, 4);

	*out = plain_instruction(4);
	out->is_conditional = condition < ALWAYS;
	out->is_padding = word == 0xe1a00000; /* mov r0, r0 */
	bool is_known = condition == NO_CONDITION ? read_unconditional(word, vaddr + 8, out)
						  : read_conditional(word, vaddr + 8, out);

	resolve_pc(vaddr + 8, out);
	if (out->is_conditional && !out->hazard &&
	    (out->control == CONTROL_NEXT || out->control == CONTROL_CALL))
		out->hazard = "it has a condition, and a probe on it fires only when that holds";
	/* We know no other ways to jump, such as a computed one or a load of sp and pc at once. */
	return is_known && !(out->clobbers >> PC) &&
	       !(out->control != CONTROL_NEXT && (out->clobbers & REGISTER_BIT(SP)));
}

const struct instruction_set instructions_arm = {
	.read = read_instruction,
	.stack_pointer = SP,
	.frame_pointer = FP,
	.link_register = LR,
	.c_arguments = 15,
	.call_clobbers = 15 | 1 << IP,
	.fixed_length = 4,
	.mixes_in_data = true,
};
