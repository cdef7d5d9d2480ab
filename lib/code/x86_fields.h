/*
 * The parts of an x86 instruction: prefixes, an opcode in one of several maps, perhaps a ModRM byte
 * that names a register and a register or memory, and perhaps a constant.
 */
#pragma once

#include "code/instruction.h"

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

/* An instruction, taken apart. */
struct fields {
	const uint8_t *bytes;
	size_t size, length; /* the length may pass the size; the missing bytes read as zero */
	unsigned word;
	bool has_66, has_67, has_refused_prefix, has_segment, is_vector;
	unsigned repeat, rex, map, opcode, vector_register;
	unsigned group, reg, rm; /* `group` is ModRM's register field, as part of the opcode */
	bool has_memory, has_bare_address;
	struct linear_sum address;
	uint64_t constant;
};

/* Fills in what follows `word`. False if the bytes are too few, or hold an unknown opcode. */
bool x86_take_apart(struct fields *in);

/* A bit for each integer register that the instruction may write, the stack's changes aside. */
uint32_t x86_outputs(const struct fields *in);

static inline bool is_among(unsigned byte, const char *bytes)
{
	return byte && strchr(bytes, (int)byte);
}

static inline uint8_t extended(const struct fields *in, unsigned number, unsigned rex_bit)
{
	return (uint8_t)((number & 7) | (in->rex & rex_bit ? 8 : 0));
}

static inline unsigned operand_size(const struct fields *in)
{
	if (in->rex & REX_W)
		return 8;
	return in->has_66 ? 2 : 4;
}

static inline bool is_only_32_bit(const struct fields *in)
{
	return in->map == MAP_PLAIN &&
	       is_among(in->opcode, "\x06\x07\x0e\x16\x17\x1e\x1f\x27\x2f\x37\x3f\x60\x61\x62\x82"
				    "\xc4\xc5\xce\xd4\xd5");
}

/* The opcode with its map, as in 0x1af for 0f af. No vector instruction matches an ordinary one. */
static inline unsigned key_of(const struct fields *in)
{
	return (in->is_vector ? 0x1000 : 0) | in->map << 8 | in->opcode;
}
