/*
 * Reads the instructions of x86-64 and i386. Each is: prefixes, an opcode in one of several maps,
 * perhaps a ModRM byte that names a register and a register or memory, and perhaps a constant.
 */
#include "arch/instruction.h"

enum { AX, CX, DX, BX, SP, BP, SI, DI, R8, R9, R10, R11, R14 = 14 };
enum {
	MAP_PLAIN,
	MAP_0F,
	MAP_0F38,
	MAP_0F3A,
	MAP_HALF = 5,
	MAP_HALF_38,
	MAP_XOP_8 = 8,
	MAP_XOP_9,
	MAP_XOP_A
};
enum { REX_B = 1, REX_X = 2, REX_R = 4, REX_W = 8, REX = 0x40 };

/*
 * What follows each opcode, in the first two maps:
 *   . nothing    m ModRM        b a byte     z 2 or 4 bytes   B, Z ModRM, and then b or z
 *   w 2 bytes    e 3 bytes      a an address v a whole register's worth
 *   t ModRM, and a constant if it says "test"    p it is a prefix    x we do not know it
 */
static const char shapes[2][16][17] = {
	{ "mmmmbz..mmmmbz.x", "mmmmbz..mmmmbz..", "mmmmbzp.mmmmbzp.", "mmmmbzp.mmmmbzp.",
	  "................", "................", "..mmppppzZbB....", "bbbbbbbbbbbbbbbb",
	  "BZBBmmmmmmmmmmmm", "..........x.....", "aaaa....bz......", "bbbbbbbbvvvvvvvv",
	  "BBw.mmBZe.xx.b.x", "mmmmbbx.mmmmmmmm", "bbbbbbbbzzxb....", "p.pp..tt......mm" },
	{ "mmmmx.xx..x.xm.B", "mmmmmmmmmmmmmmmm", "xxxxxxxxmmmmmmmm", ".....xx.xxxxxxxx",
	  "mmmmmmmmmmmmmmmm", "mmmmmmmmmmmmmmmm", "mmmmmmmmmmmmmmmm", "BBBBmmm.xxxxmmmm",
	  "zzzzzzzzzzzzzzzz", "mmmmmmmmmmmmmmmm", "...mBmmm..xmBmmm", "mmmmmmmmmmBmmmmm",
	  "mmBmBBBm........", "mmmmmmmmmmmmmmmm", "mmmmmmmmmmmmmmmm", "mmmmmmmmmmmmmmmm" },
};

/*
 * Which integer registers each opcode writes:
 *   . none    r ModRM's register    m its register or memory    x both    o the opcode's register
 *   R, M, X, O the same, as bytes    a ax    d ax and dx    * any but sp and bp    g it depends
 */
static const char outputs[2][16][17] = {
	{ "MmRraa..MmRraa..", "MmRraa..MmRraa..", "MmRraa.aMmRraa.a", "MmRraa.a.......a",
	  "oooooooooooooooo", "........oooooooo", ".*.r.....r.r****", "................",
	  "gggg..XxMmRrmr.m", "ggggggggad.....a", "aa..****..******", "OOOOOOOOoooooooo",
	  "Mm..rrMm*....**.", "MmMmaa.a.......g", "***.aa......aa..", "......gg......Mg" },
	{ "m*rr.*..........", "..............g.", "............rr..", ".d.d*..*........",
	  "rrrrrrrrrrrrrrrr", "r...............", "................", "..............g.",
	  "................", "MMMMMMMMMMMMMMMM", "..*.mm.....mmmgr", "ggrmrrrrr.mmrrrr",
	  "Xx...r.goooooooo", ".......r........", "................", "................" },
};

/* An instruction, taken apart. */
struct fields {
	const uint8_t *bytes;
	size_t size, length; /* the length may pass the size; the missing bytes read as zero */
	unsigned word;
	bool has_66, has_67, has_refused_prefix, has_segment, is_vector;
	unsigned repeat, rex, map, opcode, vector_register;
	unsigned group, reg, rm; /* `group` is ModRM's register field, as part of the opcode */
	bool has_memory, has_bare_address;
	struct sum address;
	uint64_t constant;
};

static unsigned peek(const struct fields *in)
{
	return in->length < in->size ? in->bytes[in->length] : 0;
}

static unsigned next_byte(struct fields *in)
{
	unsigned byte = peek(in);

	in->length++;
	return byte;
}

static uint64_t next_signed(struct fields *in, unsigned size)
{
	uint64_t value = 0;

	for (unsigned i = 0; i < size; i++)
		value |= (uint64_t)next_byte(in) << (8 * i);
	return size ? sign_extend(value, 8 * size) : 0;
}

static bool is_among(unsigned byte, const char *bytes)
{
	return byte && strchr(bytes, (int)byte);
}

static char look_up(const char table[2][16][17], unsigned map, unsigned opcode)
{
	return table[map][opcode >> 4][opcode & 15];
}

static void read_prefixes(struct fields *in)
{
	while (look_up(shapes, MAP_PLAIN, peek(in)) == 'p') {
		unsigned prefix = next_byte(in);

		if (prefix == 0x66)
			in->has_66 = true;
		else if (prefix == 0x67)
			in->has_67 = true;
		else if (prefix == 0x64 || prefix == 0x65)
			in->has_segment = true;
		else if (prefix == 0xf2 || prefix == 0xf3)
			in->repeat = prefix;
		else
			in->has_refused_prefix = true;
	}
	if (in->word == 8 && (peek(in) & 0xf0) == REX)
		in->rex = next_byte(in);
}

/* VEX, EVEX and XOP reuse old opcodes, with a next byte that those could not have. */
static bool starts_vector(const struct fields *in)
{
	if (in->opcode == 0x8f)
		return (peek(in) & 0x1f) >= MAP_XOP_8;
	return (in->opcode == 0xc4 || in->opcode == 0xc5 || in->opcode == 0x62) &&
	       (in->word == 8 || peek(in) >= 0xc0);
}

static bool read_vector_prefix(struct fields *in)
{
	static const unsigned repeats[] = { 0, 0, 0xf3, 0xf2 };
	bool is_short = in->opcode == 0xc5, is_evex = in->opcode == 0x62;
	bool is_valid = !in->rex && !in->has_66 && !in->repeat;
	unsigned first = next_byte(in), second = is_short ? first : next_byte(in);

	in->is_vector = true;
	in->map = is_short ? MAP_0F : first & (is_evex ? 0x0f : 0x1f);
	if (in->word == 8)
		in->rex = REX | (~first >> 5 & (is_short ? REX_R : REX_R | REX_X | REX_B));
	in->vector_register = ~second >> 3 & 15;
	in->repeat = repeats[second & 3];
	in->length += is_evex;
	if (in->opcode == 0x8f)
		return is_valid && in->map <= MAP_XOP_A;
	if (is_evex && (in->map == MAP_HALF || in->map == MAP_HALF_38))
		return is_valid;
	return is_valid && in->map >= MAP_0F && in->map <= MAP_0F3A;
}

static bool is_only_32_bit(const struct fields *in)
{
	return in->map == MAP_PLAIN &&
	       is_among(in->opcode, "\x06\x07\x0e\x16\x17\x1e\x1f\x27\x2f\x37\x3f\x60\x61\x62\x82"
				    "\xc4\xc5\xce\xd4\xd5");
}

static bool read_opcode(struct fields *in)
{
	in->opcode = next_byte(in);
	if (starts_vector(in)) {
		if (!read_vector_prefix(in))
			return false;
	} else if (in->opcode != 0x0f) {
		return in->word == 4 || (!is_only_32_bit(in) && (in->opcode & 0xf0) != REX);
	} else if (peek(in) == 0x38 || peek(in) == 0x3a) {
		in->map = next_byte(in) == 0x38 ? MAP_0F38 : MAP_0F3A;
	} else {
		in->map = MAP_0F;
	}
	in->opcode = next_byte(in);
	return true;
}

static char shape_of(const struct fields *in)
{
	if (in->map == MAP_0F3A || in->map == MAP_XOP_8)
		return 'B';
	if (in->map > MAP_0F)
		return in->map == MAP_XOP_A ? 'Z' : 'm';
	char shape = look_up(shapes, in->map, in->opcode);

	return in->is_vector && shape != 'B' && in->opcode != 0x77 ? 'm' : shape;
}

static uint8_t extended(const struct fields *in, unsigned number, unsigned rex_bit)
{
	return (uint8_t)((number & 7) | (in->rex & rex_bit ? 8 : 0));
}

static void read_modrm(struct fields *in)
{
	static const unsigned offset_sizes[] = { 0, 1, 4 };
	unsigned modrm = next_byte(in), mode = modrm >> 6, base = modrm & 7;

	in->group = modrm >> 3 & 7;
	in->reg = extended(in, in->group, REX_R);
	in->rm = extended(in, base, REX_B);
	in->has_memory = mode != 3;
	if (!in->has_memory)
		return;
	in->has_bare_address = mode == 0 && base == BP;
	if (base == SP) {
		unsigned sib = next_byte(in);
		uint8_t index = extended(in, sib >> 3, REX_X);

		base = sib & 7;
		in->address.index = index == SP ? NO_REGISTER : index;
		in->address.shift = (uint8_t)(sib >> 6);
	}
	bool has_base = mode != 0 || base != BP;

	in->address.base = has_base ? extended(in, base, REX_B) : NO_REGISTER;
	in->address.offset = next_signed(in, has_base ? offset_sizes[mode] : 4);
}

static unsigned operand_size(const struct fields *in)
{
	if (in->rex & REX_W)
		return 8;
	return in->has_66 ? 2 : 4;
}

static unsigned constant_size(const struct fields *in, char shape)
{
	switch (shape) {
	case 'b':
	case 'B': return 1;
	case 'w': return 2;
	case 'e': return 3;
	case 'z':
	case 'Z': return MIN(operand_size(in), 4);
	case 'v': return operand_size(in);
	case 'a': return in->has_67 ? in->word / 2 : in->word;
	case 't': return in->group > 1 ? 0 : constant_size(in, in->opcode & 1 ? 'z' : 'b');
	default: return 0;
	}
}

static bool take_apart(struct fields *in)
{
	read_prefixes(in);
	if (!read_opcode(in))
		return false;
	char shape = shape_of(in);

	if (shape == 'm' || shape == 'B' || shape == 'Z' || shape == 't')
		read_modrm(in);
	in->constant = next_signed(in, constant_size(in, shape));
	/* No compiler uses 16-bit addresses, which have a ModRM of their own. */
	return shape != 'x' && shape != 'p' && in->length <= in->size &&
	       !(in->word == 4 && in->has_67 && in->has_memory);
}

/* The opcode with its map, as in 0x1af for 0f af. No vector instruction matches an ordinary one. */
static unsigned key_of(const struct fields *in)
{
	return (in->is_vector ? 0x1000 : 0) | in->map << 8 | in->opcode;
}

/* Without REX, the byte registers from 4 to 7 are parts of the first four. */
static uint32_t written_bit(const struct fields *in, unsigned number, bool is_byte)
{
	return REGISTER_BIT(is_byte && !in->rex ? number & 3 : number);
}

static uint32_t decode_outputs(const struct fields *in, char letter)
{
	bool is_byte = letter >= 'A' && letter <= 'Z';
	uint32_t reg = written_bit(in, in->reg, is_byte);
	uint32_t rm = in->has_memory ? 0 : written_bit(in, in->rm, is_byte);

	switch (is_byte ? letter - 'A' + 'a' : letter) {
	case 'r': return reg;
	case 'm': return rm;
	case 'x': return reg | rm;
	case 'o': return written_bit(in, extended(in, in->opcode, REX_B), is_byte);
	case 'a': return REGISTER_BIT(AX);
	case 'd': return REGISTER_BIT(AX) | REGISTER_BIT(DX);
	case '*': return 0xffff & ~(REGISTER_BIT(SP) | REGISTER_BIT(BP));
	default: return 0;
	}
}

static uint32_t group_outputs(const struct fields *in)
{
	uint32_t rm = decode_outputs(in, in->opcode & 1 ? 'm' : 'M');
	uint32_t wide_rm = decode_outputs(in, 'm'), ax = REGISTER_BIT(AX);

	switch (in->map << 8 | in->opcode) {
	case 0x80:
	case 0x81:
	case 0x82:
	case 0x83: return in->group == 7 ? 0 : rm; /* 7 is cmp */
	case 0xdf: return ax;			   /* fnstsw */
	case 0xf6:
	case 0xf7: /* test, not and neg, and then mul and div */
		if (in->group < 2)
			return 0;
		return in->group < 4 ? rm : decode_outputs(in, 'd');
	case 0xff: return in->group < 2 ? rm : 0;	 /* inc and dec */
	case 0x11e: return in->group == 1 ? wide_rm : 0; /* rdssp */
	case 0x17e: return in->repeat ? 0 : wide_rm;	 /* movd */
	case 0x1ae: return in->repeat ? wide_rm : 0;	 /* rdfsbase */
	case 0x1b0:					 /* cmpxchg */
	case 0x1b1: return rm | ax;
	case 0x1c7: return rm | decode_outputs(in, 'd'); /* cmpxchg16b and rdrand */
	default:					 /* xchg with ax */
		return extended(in, in->opcode, REX_B) == AX ? 0 : decode_outputs(in, 'o') | ax;
	}
}

/* Few vector instructions, and few of the later maps, write an integer register. */
static uint32_t rare_outputs(const struct fields *in)
{
	uint32_t reg = REGISTER_BIT(in->reg), rm = decode_outputs(in, 'm');
	uint32_t third = in->is_vector ? REGISTER_BIT(in->vector_register) : 0;

	switch (in->map) {
	case MAP_0F:
	case MAP_HALF:
		if (in->opcode == 0x7e)
			return in->repeat ? 0 : rm;
		return is_among(in->opcode, "\x2c\x2d\x50\x93\xc5\xd7") ||
				       (in->repeat && is_among(in->opcode, "\x78\x79"))
			       ? reg
			       : 0;
	case MAP_0F38:
		if (in->opcode == 0xf3)
			return third;
		return (in->opcode >= 0xe0 ? reg : 0) | (in->opcode == 0xf6 ? third : 0);
	case MAP_0F3A:
		if (is_among(in->opcode, "\x61\x63"))
			return REGISTER_BIT(CX);
		return (in->opcode == 0xf0 ? reg : 0) |
		       (is_among(in->opcode, "\x14\x15\x16\x17") ? rm : 0);
	case MAP_XOP_9: return in->opcode <= 0x12 ? third | rm : 0;
	case MAP_XOP_A: return reg;
	default: return 0;
	}
}

static uint32_t outputs_of(const struct fields *in)
{
	if (in->is_vector || in->map > MAP_0F)
		return rare_outputs(in);
	char letter = look_up(outputs, in->map, in->opcode);

	return letter == 'g' ? group_outputs(in) : decode_outputs(in, letter);
}

static struct sum sum_of(unsigned base, unsigned index, uint64_t offset)
{
	return (struct sum){ .offset = offset, .base = (uint8_t)base, .index = (uint8_t)index };
}

static void set(struct instruction *out, unsigned destination, struct sum sum)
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
		       "it "
		       "would corrupt the program";
	if (in->word == 4 && depends_on_mode(in))
		return "the kernel may decode that 32-bit instruction as a 64-bit one, and a probe "
		       "on "
		       "it would crash the program";
	if (in->has_refused_prefix || (in->has_66 && out->control != CONTROL_NEXT) ||
	    ((in->is_vector || in->map == MAP_PLAIN) &&
	     (opcode == 0x8e || is_among(opcode, refused))))
		return REFUSED_BY_KERNEL;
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

	if (!take_apart(&in))
		return false;
	*out = (struct instruction){
		.length = (uint8_t)in.length,
		.operation = in.has_memory ? OPERATION_UPDATE : OPERATION_OTHER,
		.sum = in.address,
		.destination = NO_REGISTER,
		.is_relative = in.has_bare_address && word == 8,
		.clobbers = outputs_of(&in),
		.is_padding = is_padding(&in),
		.is_landing = key_of(&in) == 0x11e && in.repeat == 0xf3 && in.group == 7,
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
