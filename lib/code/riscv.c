/*
 * Reads the instructions of 64-bit RISC-V. Each has four bytes, or two if it is compressed. The
 * bits of a constant are scattered over an instruction, in an order that depends on its kind.
 */
#include "code/words.h"

enum { ZERO, RA, SP, T0 = 5, S0 = 8, A0 = 10, GOROUTINE = 27 };

#define ARGUMENTS (0xffU << A0)
#define TEMPORARIES (7U << T0 | 15U << 28)

static uint8_t register_at(uint32_t word, unsigned lowest)
{
	return bits(word, lowest, 5) == ZERO ? NO_REGISTER : (uint8_t)bits(word, lowest, 5);
}

/* Most compressed instructions have room for only eight registers. */
static uint8_t short_register_at(uint32_t word, unsigned lowest)
{
	return (uint8_t)(S0 + bits(word, lowest, 3));
}

/* Takes `count` bits of the instruction from `from`, and puts them at bit `to` of a constant. */
static uint64_t moved(uint32_t word, unsigned from, unsigned count, unsigned to)
{
	return (uint64_t)bits(word, from, count) << to;
}

static void access_memory(struct instruction *out, uint8_t base, uint64_t offset)
{
	out->operation = OPERATION_UPDATE;
	out->sum.base = base;
	out->sum.offset = offset;
}

/* Both ra and t0 hold return addresses. A stub of the PLT links to t1, but never comes back. */
static bool is_link(uint8_t number)
{
	return number == RA || number == T0;
}

static void jump(struct instruction *out, uint8_t link)
{
	out->control = is_link(link) ? CONTROL_CALL : CONTROL_JUMP;
	clobber(out, link == RA ? NO_REGISTER : link);
}

static void jump_to_register(struct instruction *out, uint8_t link, uint8_t base, uint64_t offset)
{
	if (link == NO_REGISTER && is_link(base) && !offset) {
		out->control = CONTROL_RETURN;
		return;
	}
	jump(out, link);
	out->is_indirect = true;
	set(out, NO_REGISTER, base, offset);
}

static void trap(struct instruction *out)
{
	out->control = CONTROL_TRAP;
	out->hazard = REFUSED_BY_KERNEL;
}

static bool read_compressed_access(uint32_t word, struct instruction *out)
{
	unsigned kind = bits(word, 13, 3);
	uint64_t offset = moved(word, 10, 3, 3);

	if (kind == 0 && word) { /* c.addi4spn */
		set(out, short_register_at(word, 2), SP,
		    moved(word, 11, 2, 4) | moved(word, 7, 4, 6) | moved(word, 6, 1, 2) |
			    moved(word, 5, 1, 3));
		return true;
	}
	if (kind == 0) {
		trap(out);
		return true;
	}
	offset |= kind % 2 ? moved(word, 5, 2, 6) : moved(word, 6, 1, 2) | moved(word, 5, 1, 6);
	access_memory(out, short_register_at(word, 7), offset);
	if (kind == 2 || kind == 3) /* c.lw and c.ld */
		load(out, short_register_at(word, 2), 1U << kind, true);
	else if (kind == 4 && !bits(word, 11, 1)) /* c.lbu and its like */
		clobber(out, short_register_at(word, 2));
	return kind != 4 || !bits(word, 12, 1);
}

static void read_compressed_constant(uint32_t word, uint64_t vaddr, struct instruction *out)
{
	uint64_t sign = signed_bits(word, 12, 1), constant = sign << 5 | bits(word, 2, 5);
	uint8_t destination = register_at(word, 7);
	unsigned kind = bits(word, 13, 3);

	if (kind <= 2) { /* c.addi, c.addiw and c.li */
		set(out, destination, kind == 2 ? NO_REGISTER : destination, constant);
		out->is_padding = word == 1;
	} else if (kind == 3 && destination == SP) { /* c.addi16sp */
		set(out, SP, SP,
		    sign << 9 | moved(word, 6, 1, 4) | moved(word, 5, 1, 6) | moved(word, 3, 2, 7) |
			    moved(word, 2, 1, 5));
	} else if (kind == 3) { /* c.lui; without a constant it is an extension's no-op */
		set(out, constant ? destination : NO_REGISTER, NO_REGISTER, constant << 12);
	} else if (kind == 4) {
		clobber(out, short_register_at(word, 7));
	} else if (kind == 5) { /* c.j */
		out->control = CONTROL_JUMP;
		out->target = vaddr + (sign << 11 | moved(word, 11, 1, 4) | moved(word, 9, 2, 8) |
				       moved(word, 8, 1, 10) | moved(word, 7, 1, 6) |
				       moved(word, 6, 1, 7) | moved(word, 3, 3, 1) |
				       moved(word, 2, 1, 5));
	} else { /* c.beqz and c.bnez */
		out->control = CONTROL_BRANCH;
		out->target = vaddr + (sign << 8 | moved(word, 10, 2, 3) | moved(word, 5, 2, 6) |
				       moved(word, 3, 2, 1) | moved(word, 2, 1, 5));
	}
}

static void read_compressed_registers(uint32_t word, struct instruction *out)
{
	uint8_t first = register_at(word, 7), second = register_at(word, 2);
	bool is_long_form = bits(word, 12, 1);

	if (second != NO_REGISTER) { /* c.add and c.mv */
		set(out, first, is_long_form ? first : second, 0);
		out->sum.index = is_long_form ? second : NO_REGISTER;
	} else if (first != NO_REGISTER) { /* c.jalr and c.jr */
		jump_to_register(out, is_long_form ? RA : NO_REGISTER, first, 0);
	} else {
		trap(out);
	}
}

static void read_compressed_stack_access(uint32_t word, struct instruction *out)
{
	unsigned kind = bits(word, 13, 3), high = kind % 2 ? 3 : 2;

	if (kind > 4) {
		access_memory(out, SP,
			      moved(word, 7 + high, 6 - high, high) | moved(word, 7, high, 6));
		return;
	}
	access_memory(out, SP,
		      moved(word, 12, 1, 5) | moved(word, 2 + high, 5 - high, high) |
			      moved(word, 2, high, 6));
	if (kind > 1) /* c.lwsp and c.ldsp */
		load(out, register_at(word, 7), 1U << kind, true);
}

static bool read_compressed(uint32_t word, uint64_t vaddr, struct instruction *out)
{
	if (word % 4 == 0)
		return read_compressed_access(word, out);
	if (word % 4 == 1)
		read_compressed_constant(word, vaddr, out);
	else if (bits(word, 13, 3) == 0) /* c.slli */
		clobber(out, register_at(word, 7));
	else if (bits(word, 13, 3) == 4)
		read_compressed_registers(word, out);
	else
		read_compressed_stack_access(word, out);
	return true;
}

static void read_with_registers(uint32_t word, struct instruction *out)
{
	uint32_t kind = word & 0xfe00707f;
	bool is_scaled = (kind & ~0x6008U) == 0x20000033; /* sh1add and its like */

	if (kind != 0x33 && kind != 0x40000033 && !is_scaled) {
		clobber(out, register_at(word, 7));
		return;
	}
	set(out, register_at(word, 7), register_at(word, is_scaled ? 20 : 15), 0);
	out->sum.index = register_at(word, is_scaled ? 15 : 20);
	out->sum.shift = (uint8_t)bits(word, 13, 2);
	out->sum.index_size = bits(word, 3, 1) ? 4 : 0;
	out->sum.index_is_subtracted = bits(word, 30, 1);
}

/* The kernel would probe lr and sc, though its trap makes the sc fail every time. */
static void read_atomic(uint32_t word, struct instruction *out)
{
	access_memory(out, register_at(word, 15), 0);
	clobber(out, register_at(word, 7));
	out->begins_exclusive = bits(word, 27, 5) == 2;
	out->ends_exclusive = bits(word, 27, 5) == 3;
	if (out->begins_exclusive || out->ends_exclusive)
		out->hazard = INSIDE_ATOMIC;
}

static void read_system(uint32_t word, struct instruction *out)
{
	out->hazard = REFUSED_BY_KERNEL;
	if (word == 0x00100073 || word == 0xc0001073) /* ebreak and unimp */
		trap(out);
	else
		clobber(out, word == 0x73 ? A0 : register_at(word, 7));
}

/* A thread's first vector instruction traps, which the kernel does not expect while it steps. */
static void read_vector_or_real(uint32_t word, struct instruction *out)
{
	unsigned opcode = bits(word, 0, 7), width = bits(word, 12, 3), kind = bits(word, 27, 5);

	if (opcode == 0x53) {
		clobber(out, kind == 0x14 || kind == 0x18 || kind == 0x1c ? register_at(word, 7)
									  : NO_REGISTER);
		return;
	}
	if (opcode != 0x57)
		access_memory(out, register_at(word, 15), 0);
	else if (width == 7 || (width == 2 && kind == 8))
		clobber(out, register_at(word, 7));
	if (opcode == 0x57 || width == 0 || width > 4)
		out->hazard = "it is a vector instruction, which the kernel may not step over";
}

static bool read_full(uint32_t word, uint64_t vaddr, struct instruction *out)
{
	uint8_t destination = register_at(word, 7), source = register_at(word, 15);
	uint64_t constant = signed_bits(word, 20, 12), upper = signed_bits(word, 12, 20) << 12;
	uint64_t sign = signed_bits(word, 31, 1);
	unsigned kind = bits(word, 12, 3);

	switch (bits(word, 0, 7)) {
	case 0x03:
		access_memory(out, source, constant);
		load(out, destination, 1U << kind % 4, kind < 4);
		break;
	case 0x23:
		access_memory(out, source, signed_bits(word, 25, 7) << 5 | bits(word, 7, 5));
		break;
	case 0x13:
	case 0x1b:
		if (kind == 0) /* addi and addiw */
			set(out, destination, source, constant);
		else
			clobber(out, destination);
		out->is_padding = word == 0x13;
		break;
	case 0x17: /* auipc */
		set(out, destination, NO_REGISTER, vaddr + upper);
		out->is_landing = destination == NO_REGISTER;
		break;
	case 0x37: set(out, destination, NO_REGISTER, upper); break;
	case 0x33:
	case 0x3b: read_with_registers(word, out); break;
	case 0x2f: read_atomic(word, out); break;
	case 0x63:
		out->control = CONTROL_BRANCH;
		out->target = vaddr + (sign << 12 | moved(word, 25, 6, 5) | moved(word, 8, 4, 1) |
				       moved(word, 7, 1, 11));
		return kind != 2 && kind != 3;
	case 0x6f:
		jump(out, destination);
		out->target = vaddr + (sign << 20 | moved(word, 21, 10, 1) |
				       moved(word, 20, 1, 11) | moved(word, 12, 8, 12));
		break;
	case 0x67: jump_to_register(out, destination, source, constant); return kind == 0;
	case 0x0f: out->hazard = REFUSED_BY_KERNEL; break; /* fence */
	case 0x73: read_system(word, out); break;
	case 0x07:
	case 0x27:
	case 0x53:
	case 0x57: read_vector_or_real(word, out); break;
	default: return (word & 0x73) == 0x43; /* fmadd and its like */
	}
	return true;
}

static bool read_instruction(const uint8_t *bytes, size_t size, uint64_t vaddr,
			     struct instruction *out)
{
	uint8_t length = size && *bytes % 4 == 3 ? 4 : 2;

	if (size < length || vaddr % 2)
		return false;
	uint32_t word = (uint32_t)load_unsigned(bytes, length);

	*out = plain_instruction(length);
	return length == 2 ? read_compressed(word, vaddr, out) : read_full(word, vaddr, out);
}

const struct instruction_set instructions_riscv64 = {
	.read = read_instruction,
	.stack_pointer = SP,
	.frame_pointer = S0,
	.link_register = RA,
	.c_arguments = ARGUMENTS,
	.go_arguments = 0xffffU << S0 | 1U << GOROUTINE,
	.call_clobbers = ARGUMENTS | TEMPORARIES,
};
