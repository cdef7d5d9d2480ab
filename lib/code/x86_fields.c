#include "code/x86_fields.h"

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

bool x86_take_apart(struct fields *in)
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

uint32_t x86_outputs(const struct fields *in)
{
	if (in->is_vector || in->map > MAP_0F)
		return rare_outputs(in);
	char letter = look_up(outputs, in->map, in->opcode);

	return letter == 'g' ? group_outputs(in) : decode_outputs(in, letter);
}
