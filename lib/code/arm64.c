/*
 * Reads the instructions of 64-bit ARM. Each is one word. Register 31 is the stack pointer in some
 * places, and zero in the others.
 */
#include "code/words.h"

enum { FP = 29, LR, SP, SCRATCH = (1 << 18) - 1 };

static uint8_t register_or_sp(uint32_t word, unsigned lowest)
{
	return (uint8_t)bits(word, lowest, 5);
}

static uint8_t register_or_zero(uint32_t word, unsigned lowest)
{
	return bits(word, lowest, 5) == SP ? NO_REGISTER : register_or_sp(word, lowest);
}

/* Additions that set the flags cannot write the stack pointer. */
static uint8_t destination_of_addition(uint32_t word)
{
	return bits(word, 29, 1) ? register_or_zero(word, 0) : register_or_sp(word, 0);
}

static void read_with_constant(uint32_t word, uint64_t vaddr, struct instruction *out)
{
	uint8_t destination = register_or_zero(word, 0);
	uint64_t distance = signed_bits(word, 5, 19) << 2 | bits(word, 29, 2);

	if ((word & 0x9f000000) == 0x10000000) { /* adr */
		set(out, destination, NO_REGISTER, vaddr + distance);
		out->is_relative = true;
	} else if ((word & 0x9f000000) == 0x90000000) { /* adrp */
		set(out, destination, NO_REGISTER, (vaddr & ~UINT64_C(0xfff)) + (distance << 12));
	} else if ((word & 0x9f800000) == 0x91000000) { /* add and sub */
		uint64_t amount = (uint64_t)bits(word, 10, 12) << (12 * bits(word, 22, 1));

		set(out, destination_of_addition(word), register_or_sp(word, 5),
		    bits(word, 30, 1) ? -amount : amount);
	} else if ((word & 0x7f800000) == 0x52800000) { /* movz */
		set(out, destination, NO_REGISTER,
		    (uint64_t)bits(word, 5, 16) << (16 * bits(word, 21, 2)));
	} else if ((word & 0x1f800000) == 0x12000000 && bits(word, 29, 2) != 3) { /* and, or, eor */
		clobber(out, register_or_sp(word, 0));
	} else {
		clobber(out, destination);
	}
}

static void read_with_registers(uint32_t word, struct instruction *out)
{
	bool is_extending = (word & 0x9fe00000) == 0x8b200000;

	if (is_extending || (word & 0x9fe00000) == 0x8b000000) { /* add and sub */
		if (is_extending) {
			set(out, destination_of_addition(word), register_or_sp(word, 5), 0);
			out->sum.index_size = (uint8_t)(1 << bits(word, 13, 2) & 7);
			out->sum.index_is_signed = bits(word, 15, 1);
		} else {
			set(out, register_or_zero(word, 0), register_or_zero(word, 5), 0);
		}
		out->sum.index = register_or_zero(word, 16);
		out->sum.shift = (uint8_t)bits(word, 10, is_extending ? 3 : 6);
		out->sum.index_is_subtracted = bits(word, 30, 1);
	} else if ((word & 0xffe0ffe0) == 0xaa0003e0) { /* mov */
		set(out, register_or_zero(word, 0), register_or_zero(word, 16), 0);
	} else if ((word & 0x1fe00000) != 0x1a400000) { /* ccmp has flags in that field */
		clobber(out, register_or_zero(word, 0));
	}
}

static void read_hint(uint32_t word, struct instruction *out)
{
	unsigned hint = bits(word, 5, 7);
	bool is_authentication = hint == 7 || (hint >= 8 && hint <= 14 && hint % 2 == 0) ||
				 (hint >= 24 && hint <= 31);

	out->is_padding = hint == 0;
	out->is_landing = (hint & ~6U) == 32; /* bti */
	if (!out->is_padding && !out->is_landing && !is_authentication)
		out->hazard = REFUSED_BY_KERNEL;
}

static bool read_jump_to_register(uint32_t word, struct instruction *out)
{
	unsigned kind = bits(word, 21, 3);
	bool authenticates = bits(word, 11, 1);
	uint8_t source = kind == 2 && authenticates ? LR : register_or_zero(word, 5);

	if (authenticates)
		out->hazard = REFUSED_BY_KERNEL;
	if (kind != 1 && source == LR) {
		out->control = CONTROL_RETURN;
	} else {
		out->control = kind == 1 ? CONTROL_CALL : CONTROL_JUMP;
		out->is_indirect = true;
		set(out, NO_REGISTER, source, 0);
	}
	return kind <= 2;
}

static bool read_control(uint32_t word, uint64_t vaddr, struct instruction *out)
{
	if ((word & 0x7c000000) == 0x14000000) { /* b and bl */
		out->control = bits(word, 31, 1) ? CONTROL_CALL : CONTROL_JUMP;
		out->target = vaddr + 4 * signed_bits(word, 0, 26);
	} else if ((word & 0x7c000000) == 0x34000000) { /* cbz and tbz */
		out->control = CONTROL_BRANCH;
		out->target = vaddr + 4 * signed_bits(word, 5, bits(word, 25, 1) ? 14 : 19);
	} else if ((word & 0xff000000) == 0x54000000) { /* b.cond and bc.cond */
		out->control = CONTROL_BRANCH;
		out->target = vaddr + 4 * signed_bits(word, 5, 19);
		out->hazard = bits(word, 4, 1) ? REFUSED_BY_KERNEL : NULL;
	} else if ((word & 0xfe1f0000) == 0xd61f0000) {
		return read_jump_to_register(word, out);
	} else if ((word & 0xfffff01f) == 0xd503201f) {
		read_hint(word, out);
	} else if ((word & 0xff000000) == 0xd4000000) { /* svc, or brk and its like */
		out->control = bits(word, 21, 3) ? CONTROL_TRAP : CONTROL_NEXT;
		out->hazard = REFUSED_BY_KERNEL;
		clobber(out, 0);
	} else if ((word & 0xffe00000) == 0xd5200000) { /* mrs */
		clobber(out, register_or_zero(word, 0));
		out->hazard = bits(word, 5, 16) == 0xda11 ? REFUSED_BY_KERNEL : NULL; /* daif */
	} else { /* msr, barriers and cache operations */
		out->hazard = REFUSED_BY_KERNEL;
		return (word & 0xffe00000) == 0xd5000000;
	}
	return true;
}

/* Mode 1 moves the base after the access, and mode 3 before it. */
static void apply_offset(struct instruction *out, uint64_t offset, unsigned mode)
{
	out->sum.offset = mode == 1 ? 0 : offset;
	if (mode % 2 && out->sum.base == SP)
		out->stack_change = (int32_t)offset;
	else if (mode % 2)
		clobber(out, out->sum.base);
}

static void read_pair(uint32_t word, struct instruction *out)
{
	bool is_vector = bits(word, 26, 1);
	unsigned size = 4U << (is_vector ? bits(word, 30, 2) : bits(word, 31, 1));
	uint8_t first = register_or_zero(word, 0), second = register_or_zero(word, 10);

	apply_offset(out, signed_bits(word, 15, 7) * size, bits(word, 23, 2));
	if (is_vector || !bits(word, 22, 1))
		return;
	/* Only one of the two can be described, and the return address matters more. */
	load(out, second == LR ? second : first, size, bits(word, 30, 1));
	clobber(out, second == LR ? first : second);
	out->sum.offset += second == LR ? size : 0;
}

static void read_single(uint32_t word, struct instruction *out)
{
	unsigned scale = bits(word, 30, 2), kind = bits(word, 22, 2), mode = bits(word, 10, 2);
	bool is_vector = bits(word, 26, 1), is_prefetch = scale == 3 && kind == 2;

	if (bits(word, 24, 1)) {
		out->sum.offset = (uint64_t)bits(word, 10, 12) << scale;
	} else if (!bits(word, 21, 1)) {
		apply_offset(out, signed_bits(word, 12, 9), mode);
	} else if (mode == 2) {
		out->sum.index = register_or_zero(word, 16);
		out->sum.shift = (uint8_t)(bits(word, 12, 1) * scale);
	} else { /* atomic operations, and loads that authenticate */
		clobber(out, register_or_zero(word, 0));
		clobber(out, mode == 3 ? out->sum.base : NO_REGISTER);
		return;
	}
	if (kind && !is_vector && !is_prefetch)
		load(out, register_or_zero(word, 0), 1U << scale, kind >= 2);
}

static void read_ordered(uint32_t word, struct instruction *out)
{
	bool is_load = bits(word, 22, 1), is_pair = bits(word, 21, 1);
	bool is_swap = is_pair && (bits(word, 23, 1) || !bits(word, 31, 1));
	bool is_exclusive = !bits(word, 23, 1) && !is_swap;

	out->begins_exclusive = is_exclusive && is_load;
	out->ends_exclusive = is_exclusive && !is_load;
	if (is_swap || out->ends_exclusive)
		clobber(out, register_or_zero(word, 16));
	if (is_swap && !bits(word, 23, 1))
		clobber(out, register_or_zero(word | 1 << 16, 16));
	if (is_load && !is_swap) {
		clobber(out, register_or_zero(word, 0));
		clobber(out, register_or_zero(word, 10));
	}
	if (!bits(word, 23, 1))
		out->hazard = REFUSED_BY_KERNEL;
}

static void read_memory_access(uint32_t word, uint64_t vaddr, struct instruction *out)
{
	out->operation = OPERATION_UPDATE;
	out->sum.base = register_or_sp(word, 5);
	if ((word & 0x3b000000) == 0x18000000) { /* a literal */
		out->sum.base = NO_REGISTER;
		out->sum.offset = vaddr + 4 * signed_bits(word, 5, 19);
		out->is_relative = true;
		out->hazard = REFUSED_BY_KERNEL;
		clobber(out, bits(word, 26, 1) ? NO_REGISTER : register_or_zero(word, 0));
	} else if ((word & 0x3f000000) == 0x08000000) {
		read_ordered(word, out);
	} else if ((word & 0x38000000) == 0x28000000) {
		read_pair(word, out);
	} else if ((word & 0x38000000) == 0x38000000) {
		read_single(word, out);
	} else if ((word & 0xbe000000) == 0x0c000000) { /* several vectors */
		clobber(out, bits(word, 23, 1) ? out->sum.base : NO_REGISTER);
	} else { /* tags, and the steps of a block copy */
		out->clobbers = REGISTER_BIT(register_or_zero(word, 0)) |
				REGISTER_BIT(out->sum.base) |
				REGISTER_BIT(register_or_zero(word, 16));
		out->hazard = REFUSED_BY_KERNEL;
	}
}

/* These are conversions to integers, and umov and smov. */
static bool moves_from_vector(uint32_t word)
{
	unsigned conversion = bits(word, 16, 3);

	if ((word & 0x5f000000) == 0x1e000000 && (!bits(word, 21, 1) || !bits(word, 10, 6)))
		return conversion != 2 && conversion != 3 && conversion != 7;
	return (word & 0xbfe0ec00) == 0x0e002c00;
}

/* Of the scalable vector instructions, those that count elements can write an integer register. */
static void read_scalable(uint32_t word, struct instruction *out)
{
	if ((word & 0xff20f000) == 0x04205000) /* addvl */
		clobber(out, register_or_sp(word, 0));
	else if ((word & 0xff20e000) == 0x0420e000 || (word & 0xff30c000) == 0x25208000 ||
		 (word & 0xff2ee000) == 0x0520a000)
		clobber(out, register_or_zero(word, 0));
	out->hazard = REFUSED_BY_KERNEL;
}

static bool read_instruction(const uint8_t *bytes, size_t size, uint64_t vaddr,
			     struct instruction *out)
{
	if (size < 4 || vaddr % 4)
		return false;
	uint32_t word = (uint32_t)load_unsigned(bytes, 4);
	unsigned class = bits(word, 25, 4);

	*out = plain_instruction(4);
	if ((class & 14) == 10)
		return read_control(word, vaddr, out);
	if ((class & 14) == 8) {
		read_with_constant(word, vaddr, out);
	} else if ((class & 7) == 5) {
		read_with_registers(word, out);
	} else if ((class & 5) == 4) {
		read_memory_access(word, vaddr, out);
	} else if ((class & 7) == 7) {
		clobber(out, moves_from_vector(word) ? register_or_zero(word, 0) : NO_REGISTER);
	} else if (class == 2) {
		read_scalable(word, out);
	} else { /* udf, which Go also pads with */
		out->control = CONTROL_TRAP;
		out->hazard = REFUSED_BY_KERNEL;
		return word >> 16 == 0;
	}
	return true;
}

const struct instruction_set instructions_arm64 = {
	.read = read_instruction,
	.stack_pointer = SP,
	.frame_pointer = FP,
	.link_register = LR,
	.c_arguments = (1 << 9) - 1, /* x8 holds the address of a large result */
	.go_arguments = ((1 << 16) - 1) | 1 << 28,
	.go_restarts = 1 << 27,
	.call_clobbers = SCRATCH,
	.fixed_length = 4,
};
