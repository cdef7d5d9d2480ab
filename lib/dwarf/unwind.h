/* The unwind table (.eh_frame). Stripping keeps it, and it knows where functions start. */
#pragma once

#include "elf/elf.h"

struct unwind {
	struct buffer bytes;
	struct unwind_entry *entries;
	size_t count;
	uint64_t vaddr;
	size_t word;
	uint64_t stack_register, frame_register; /* as DWARF numbers them */
};

/* How to find the caller from some instruction. Offsets count from the base register. */
struct frame_rule {
	bool starts_function;
	bool ordinary_entry; /* the return address is where a call has just put it */
	bool base_known, base_is_frame_pointer;
	bool return_saved, frame_pointer_saved; /* else still in their registers */
	int64_t return_offset, frame_pointer_offset;
	int64_t base_offset; /* of the caller's stack pointer */
};

/* The code that one entry of the table covers: a function, or a part that was split off one. */
struct unwind_range {
	uint64_t start, end;
	uint64_t offset, next_offset; /* of the entry, and of the one after it, in the table */
	bool has_landing_pads;	      /* the unwinder may enter it, to catch or to clean up */
};

/* How the caller's value of one register is found. The base is what DWARF calls the CFA. */
struct register_rule {
	enum {
		RULE_SAME,
		RULE_UNDEFINED,
		RULE_AT_OFFSET, /* it is in memory, that far from the base */
		RULE_IS_OFFSET,
		RULE_IN_REGISTER,
		RULE_AT_EXPRESSION, /* the operand is the expression's offset in the table */
		RULE_IS_EXPRESSION,
	} kind;
	int32_t operand;
};

/* Registers with higher numbers hold floats and vectors, which lead to no caller. */
enum { UNWIND_REGISTERS = 33, BY_EXPRESSION = UNWIND_REGISTERS };

/* All that the table says of one instruction. */
struct unwind_row {
	uint32_t base_register; /* or BY_EXPRESSION */
	int32_t base_offset, base_expression;
	uint32_t return_register;
	bool is_signal_frame; /* its caller made no call, but was interrupted */
	struct register_rule registers[UNWIND_REGISTERS];
};

/* A missing or damaged table covers less, and is no error. */
void unwind_read(struct unwind *unwind, const struct elf *elf);
void unwind_free(struct unwind *unwind);

/* Both are false if the table does not cover the address. */
bool unwind_range(const struct unwind *unwind, uint64_t vaddr, struct unwind_range *range);
bool unwind_rule(const struct unwind *unwind, uint64_t vaddr, struct frame_rule *rule);

/* This is also false if the entry is damaged, or has an instruction that we do not follow. */
bool unwind_row(const struct unwind *unwind, uint64_t vaddr, struct unwind_row *row);
