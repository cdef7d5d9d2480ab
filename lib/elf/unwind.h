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

/* A missing or damaged table covers less, and is no error. */
void unwind_read(struct unwind *unwind, const struct elf *elf);
void unwind_free(struct unwind *unwind);

/* Both are false if the table does not cover the address. */
bool unwind_range(const struct unwind *unwind, uint64_t vaddr, struct unwind_range *range);
bool unwind_rule(const struct unwind *unwind, uint64_t vaddr, struct frame_rule *rule);
