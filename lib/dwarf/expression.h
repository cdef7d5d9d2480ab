/* The expressions of an unwind table, which compute a number from registers and the stack. */
#pragma once

#include "dwarf/unwind.h"

/* A copy of a part of a thread's stack. */
struct stack_copy {
	const uint8_t *bytes;
	uint64_t runtime_address;
	size_t size;
};

/* The registers of one frame, by DWARF's numbers. */
struct frame_registers {
	uint64_t values[UNWIND_REGISTERS];
	uint64_t known; /* has a bit for each */
};

/* These are false if the copy lacks the word, or if the register is not known. */
bool stack_copy_read(const struct stack_copy *stack, uint64_t runtime_address, uint64_t *word);
bool frame_register(const struct frame_registers *registers, uint64_t number, uint64_t *value);

/*
 * Evaluates the expression at that offset of the table, starting from `*base` unless that is NULL.
 * False if it needs what is not known, or has an operation that we do not follow.
 */
bool expression_evaluate(const struct unwind *unwind, uint64_t offset,
			 const struct frame_registers *registers, const struct stack_copy *stack,
			 const uint64_t *base, uint64_t *result);
