/* What the readers share whose instructions are words with fields at fixed places. */
#pragma once

#include "code/instruction.h"

static inline unsigned bits(uint32_t word, unsigned lowest, unsigned count)
{
	return word >> lowest & ((1U << count) - 1);
}

static inline uint64_t signed_bits(uint32_t word, unsigned lowest, unsigned count)
{
	return sign_extend(word >> lowest, count);
}

static inline struct instruction plain_instruction(uint8_t length)
{
	return (struct instruction){ .length = length,
				     .destination = NO_REGISTER,
				     .sum = { .base = NO_REGISTER, .index = NO_REGISTER } };
}

static inline void clobber(struct instruction *out, unsigned number)
{
	out->clobbers |= REGISTER_BIT(number);
}

static inline void set(struct instruction *out, uint8_t destination, uint8_t base, uint64_t offset)
{
	out->operation = OPERATION_SET;
	out->destination = destination;
	out->sum.base = base;
	out->sum.offset = offset;
}

static inline void load(struct instruction *out, uint8_t destination, unsigned size, bool is_signed)
{
	out->operation = OPERATION_LOAD;
	out->destination = destination;
	out->load_size = (uint8_t)size;
	out->load_is_signed = is_signed;
}
