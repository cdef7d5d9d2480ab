/* Tells what the instructions of x86-64 and i386 do. */
#include "code/x86_fields.h"

static struct linear_sum sum_of(unsigned base, unsigned index, uint64_t offset)
{
	return (struct linear_sum){ .offset = offset,
				    .base = (uint8_t)base,
				    .index = (uint8_t)index };
}

static void set(struct instruction *out, unsigned destination, struct linear_sum sum)
{
	out->operation = OPERATION_SET;
	out->destination = (uint8_t)destination;
	out->sum = sum;
}

/* Sets the destination to the low bytes of ModRM's register or memory. */
static void move(const struct fields *in, struct instruction *out, unsigned destination,
		 unsigned size, bool is_signed)
{
	if (!in->has_memory) {
		set(out, destination, sum_of(NO_REGISTER, in->rm, 0));
		out->sum.index_size = size == in->word ? 0 : (uint8_t)size;
		out->sum.index_is_signed = is_signed;
	} else if (!in->has_segment) {
		out->operation = OPERATION_LOAD;
		out->destination = (uint8_t)destination;
		out->load_size = (uint8_t)size;
		out->load_is_signed = is_signed;
	}
}

static void push(const struct fields *in, struct instruction *out)
{
	out->stack_change = in->has_66 ? -2 : -(int32_t)in->word;
	out->operation = OPERATION_STORE;
	out->sum = sum_of(SP, NO_REGISTER, (uint64_t)out->stack_change);
	out->is_relative = false;
}

static void pop(const struct fields *in, struct instruction *out, unsigned destination)
{
	out->stack_change = in->has_66 ? 2 : (int32_t)in->word;
	out->operation = OPERATION_LOAD;
	out->destination = (uint8_t)destination;
	out->sum = sum_of(SP, NO_REGISTER, 0);
	out->load_size = (uint8_t)in->word;
	out->is_relative = false;
}

static void describe_stack(const struct fields *in, struct instruction *out)
{
	unsigned key = key_of(in);

	if ((key & ~7U) == 0x50 || key == 0x68 || key == 0x6a || key == 0x9c ||
	    (key == 0xff && in->group == 6))
		push(in, out);
	else if ((key & ~7U) == 0x58)
		pop(in, out, extended(in, key, REX_B));
	else if (key == 0x8f || key == 0x9d)
		pop(in, out, NO_REGISTER);
	else if (key == 0xc9) /* leave */
		set(out, SP, sum_of(BP, NO_REGISTER, in->word));
	else if (key == 0xc8 || (is_only_32_bit(in) && key <= 0x61) || (key & ~9U) == 0x1a0)
		out->clobbers |= REGISTER_BIT(SP); /* enter, pusha, and pushes of segments */
	if (key == 0xc8 || key == 0xc9)
		out->clobbers |= REGISTER_BIT(BP);
}

static void describe_addition(const struct fields *in, struct instruction *out)
{
	unsigned key = key_of(in);

	if (key == 0x03 && in->has_memory && !in->has_segment) {
		move(in, out, in->reg, in->word, false);
		out->operation = OPERATION_ADD_LOADED;
	} else if (in->has_memory) {
		return;
	} else if (key == 0x01 || key == 0x29) {
		set(out, in->rm, sum_of(in->rm, in->reg, 0));
		out->sum.index_is_subtracted = key == 0x29;
	} else if (key == 0x03) {
		set(out, in->reg, sum_of(in->reg, in->rm, 0));
	} else if (key == 0x05) {
		set(out, AX, sum_of(AX, NO_REGISTER, in->constant));
	} else if ((key == 0x81 || key == 0x83) && (in->group == 0 || in->group == 5)) {
		set(out, in->rm,
		    sum_of(in->rm, NO_REGISTER, in->group ? -in->constant : in->constant));
	}
}

static void describe_move(const struct fields *in, struct instruction *out)
{
	unsigned key = key_of(in), size = operand_size(in);

	if (key == 0x8b) {
		move(in, out, in->reg, size, false);
	} else if (key == 0x63 && size == 8) {
		move(in, out, in->reg, 4, true);
	} else if (key == 0x98 && size == 8) { /* cltq */
		move(in, out, AX, 4, true);
	} else if ((key == 0x89 || key == 0xc7) && in->has_memory) {
		out->operation = OPERATION_STORE;
	} else if (key == 0x89 && size == in->word) {
		set(out, in->rm, sum_of(in->reg, NO_REGISTER, 0));
	} else if (key == 0x8d && size == in->word) { /* lea */
		set(out, in->reg, out->sum);
	} else if (key == 0x8d || key == 0x11f ||
		   (key == 0x83 && in->group <= 1 && !in->constant)) {
		/* A narrow lea and a nop touch no memory. Adding 0 to it is a fence. */
		out->operation = OPERATION_OTHER;
	} else if ((key & ~7U) == 0xb8) {
		set(out, extended(in, key, REX_B),
		    sum_of(NO_REGISTER, NO_REGISTER, low_bits(in->constant, 8 * size)));
	}
}

static void describe_control(const struct fields *in, uint64_t next, struct instruction *out)
{
	unsigned key = key_of(in);
	bool begins_transaction = key == 0xc7 && in->group == 7;

	if ((key & ~15U) == 0x70 || (key & ~15U) == 0x180 || (key & ~3U) == 0xe0 ||
	    begins_transaction)
		out->control = CONTROL_BRANCH;
	else if (key == 0xe9 || key == 0xeb || (key == 0xff && in->group == 4))
		out->control = CONTROL_JUMP;
	else if (key == 0xe8 || (key == 0xff && in->group == 2))
		out->control = CONTROL_CALL;
	else if (key == 0xc2 || key == 0xc3)
		out->control = CONTROL_RETURN;
	else if (key == 0xf4 || key == 0x10b || key == 0x1b9 || key == 0x1ff)
		out->control = CONTROL_TRAP;
	if (out->control == CONTROL_NEXT || out->control == CONTROL_TRAP)
		return;
	out->is_indirect = key == 0xff;
	if (out->is_indirect)
		move(in, out, NO_REGISTER, in->word, false);
	else if (out->control != CONTROL_RETURN)
		out->target = low_bits(next + in->constant, 8 * in->word);
}

/* Assemblers fill gaps with these. A debugger can continue past int3, so that is no trap. */
static bool is_padding(const struct fields *in)
{
	unsigned key = key_of(in);
	bool is_idle_lea = key == 0x8d && in->word == 4 && in->address.base == in->reg &&
			   in->address.index == NO_REGISTER && !in->address.offset;

	return (key == 0x90 && !(in->rex & REX_B) && !in->repeat) || key == 0x11f || key == 0xcc ||
	       is_idle_lea;
}

static bool depends_on_mode(const struct fields *in)
{
	unsigned key = key_of(in);

	return in->has_bare_address || in->has_67 || is_only_32_bit(in) || (key & ~15U) == REX ||
	       (key & ~3U) == 0xa0 || key == 0x63;
}

/* The kernel looks at a vector instruction's opcode as though it were in the first map. */
static const char *hazard_of(const struct fields *in, const struct instruction *out)
{
	static const char refused[] = "\x06\x07\x0e\x16\x17\x1e\x1f\x27\x2f\x37\x3f\x60\x61\x62\x6c"
				      "\x6d\x6e\x6f\x82\xcc\xcd\xce\xcf\xd4\xd5\xd6\xe4\xe5\xe6\xe7"
				      "\xec\xed\xee\xef\xf1\xf4\xfa\xfb";
	unsigned key = key_of(in), opcode = in->opcode;

	if (in->is_vector && ((opcode & ~15U) == 0x70 || (opcode & ~7U) == 0x50 ||
			      is_among(opcode, "\x90\x9a\x9d\xc2\xc3\xca\xcb\xe8\xe9\xea\xeb\xff")))
		return "many kernels mistake that vector instruction for another, and a probe on "
		       "it would corrupt the program";
	if (in->word == 4 && depends_on_mode(in))
		return "the kernel may decode that 32-bit instruction as a 64-bit one, and a probe "
		       "on it would crash the program";
	if (in->has_refused_prefix || (in->has_66 && out->control != CONTROL_NEXT) ||
	    ((in->is_vector || in->map == MAP_PLAIN) &&
	     (opcode == 0x8e || is_among(opcode, refused))))
		return REFUSED_BY_KERNEL;
	if (out->may_become_call)
		return "some kernels turn a probe on that nop into a call, which would overwrite "
		       "the function's variables";
	if (in->repeat && key >= 0xa4 && key <= 0xaf)
		return "a probe on that string instruction would fire again for every element";
	/* pushf saves the trap flag, a system call may fork, and a trap aborts a transaction. */
	if (key == 0x9c || key == 0x105 || key == 0x134 || (key == 0xc7 && in->group == 7))
		return "that instruction acts differently while the kernel steps over it";
	return NULL;
}

/* Far jumps, undefined members of groups, and jumps whose length depends on the maker. */
static bool is_unknown(const struct fields *in, const struct instruction *out)
{
	switch (key_of(in)) {
	case 0x8d: return !in->has_memory;
	case 0x8f: return in->group != 0;
	case 0xc6:
	case 0xc7: return in->group != 0 && (in->group != 7 || in->has_memory || in->rm != 0);
	case 0xfe: return in->group > 1;
	case 0xff: return in->group == 3 || in->group == 5 || in->group == 7;
	default: return out->control != CONTROL_NEXT && operand_size(in) == 2;
	}
}

static bool read_instruction(unsigned word, const uint8_t *bytes, size_t size, uint64_t vaddr,
			     struct instruction *out)
{
	struct fields in = { .bytes = bytes,
			     .size = MIN(size, MAX_INSTRUCTION),
			     .word = word,
			     .address = sum_of(NO_REGISTER, NO_REGISTER, 0) };

	if (!x86_take_apart(&in))
		return false;
	*out = (struct instruction){
		.length = (uint8_t)in.length,
		.operation = in.has_memory ? OPERATION_UPDATE : OPERATION_OTHER,
		.sum = in.address,
		.destination = NO_REGISTER,
		.is_relative = in.has_bare_address && word == 8,
		.clobbers = x86_outputs(&in),
		.is_padding = is_padding(&in),
		.is_landing = key_of(&in) == 0x11e && in.repeat == 0xf3 && in.group == 7,
		.may_become_call =
			word == 8 && in.length == 5 && bytes[0] == 0x0f && bytes[1] == 0x1f,
		.has_lock_byte = bytes[0] == 0xf0,
	};
	if (out->is_relative)
		out->sum.offset += vaddr + in.length;
	describe_move(&in, out);
	if (operand_size(&in) == word)
		describe_addition(&in, out);
	describe_stack(&in, out);
	describe_control(&in, vaddr + in.length, out);
	out->clobbers &= ~REGISTER_BIT(out->destination);
	out->hazard = hazard_of(&in, out);
	return !is_unknown(&in, out);
}

static bool read_64(const uint8_t *bytes, size_t size, uint64_t vaddr, struct instruction *out)
{
	return read_instruction(8, bytes, size, vaddr, out);
}

static bool read_32(const uint8_t *bytes, size_t size, uint64_t vaddr, struct instruction *out)
{
	return read_instruction(4, bytes, size, vaddr, out);
}

enum {
	C_ARGUMENTS = 1 << DI | 1 << SI | 1 << DX | 1 << CX | 1 << R8 | 1 << R9,
	SCRATCH = 1 << AX | 1 << R10 | 1 << R11,
};

const struct instruction_set instructions_x86_64 = {
	.read = read_64,
	.stack_pointer = SP,
	.frame_pointer = BP,
	.link_register = NO_REGISTER,
	.c_arguments = C_ARGUMENTS,
	.go_arguments = C_ARGUMENTS | SCRATCH | 1 << BX | 1 << R14,
	.call_clobbers = C_ARGUMENTS | SCRATCH,
};

const struct instruction_set instructions_i386 = {
	.read = read_32,
	.stack_pointer = SP,
	.frame_pointer = BP,
	.link_register = NO_REGISTER,
	.call_clobbers = 1 << AX | 1 << CX | 1 << DX,
	.calls_to_read_pc = true,
};
