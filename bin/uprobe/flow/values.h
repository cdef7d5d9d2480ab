/*
 * What is known of the registers at one place in a function, on every path that leads there. This
 * tells how deep the stack is, and where an indirect jump leads.
 */
#pragma once

#include "code/instruction.h"

enum value_kind {
	VALUE_UNKNOWN,
	VALUE_CONSTANT,	  /* `number` */
	VALUE_STACK,	  /* the stack pointer at the entry, plus `number` */
	VALUE_NEAR_STACK, /* some address in the same stack */
	VALUE_SAVED,	  /* the return address, or whatever was read from the stack */
	VALUE_SLOT,	  /* the word at the address `number` */
	VALUE_INDEXED,	  /* `number`, plus some index */
	VALUE_ENTRY,	  /* base + (entry << shift), for some entry of the table at `number` */
};

struct known {
	uint64_t number, base;
	enum value_kind kind;
	uint8_t size, shift;
	bool is_signed;
};

struct values {
	struct known of[REGISTER_COUNT + 1]; /* the last is for NO_REGISTER */
};

bool value_is_in_stack(struct known value);

/* Knows only the stack pointer, and that the return address is whole. */
struct values values_start(const struct instruction_set *set, struct known stack_pointer);

struct known values_sum(const struct values *values, const struct linear_sum *sum);

/* Carries out one instruction, and returns the result of its operation. */
struct known values_apply(struct values *values, const struct instruction_set *set,
			  const struct instruction *instruction);

/* Keeps what holds on both paths. False if that changes nothing. */
bool values_merge(struct values *values, const struct values *other);
