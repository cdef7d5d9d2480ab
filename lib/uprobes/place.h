/*
 * Where a value is when a probe fires: a register, and a chain of reads through pointers from it.
 */
#pragma once

#include "elf/elf.h"

/* The kernel allows a few more, but not in the 63 characters that a fetch may have. */
enum { MAX_DEPTH = 12 };

enum show { SHOW_HEX, SHOW_UNSIGNED, SHOW_SIGNED, SHOW_REAL, SHOW_CHAR, SHOW_STRING };

struct place {
	/* "%di", "$retval", or "@" or "@+" with the address as first step; empty for a constant. */
	char root[12];
	int64_t steps[MAX_DEPTH];
	size_t depth;
	size_t trusted; /* this many of the reads are known to succeed */
	uint64_t constant;

	/* What it holds, unless the user says otherwise. */
	enum show show;
	unsigned size, shift;
	bool is_typed;		 /* by a marker's note */
	const char *unavailable; /* why it cannot be fetched, or NULL */
};

/* Takes any name of any width, such as "rdi", "di", "ah" or "w3", without "%". */
bool place_of_register(struct place *place, const struct elf *elf, const char *name);
struct place place_of_stack_pointer(const struct elf *elf);
struct place place_of_frame_pointer(const struct elf *elf);

/* The probed instruction's own address, except in a return probe. */
struct place place_of_site(const struct elf *elf);

/* At a function's first instruction. `number` counts from 1. */
struct place place_of_argument(const struct elf *elf, unsigned number, bool is_go);

/* What `pointer` points to, `offset` bytes on. */
struct place place_behind(struct place pointer, int64_t offset);
bool place_is_same(const struct place *a, const struct place *b);

/* The kernel's syntax for the first `depth` reads, the last of them `extra` bytes further on. */
void place_write(struct buffer *out, const struct place *place, size_t depth, int64_t extra);
