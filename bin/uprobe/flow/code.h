/* What a file says about its code: where each function ends, and what the GOT leads to. */
#pragma once

#include "base/dictionary.h"
#include "binary/binary.h"
#include "code/instruction.h"

/* What is learned of one file, so that many functions can be read quickly. */
struct code {
	struct binary *binary;
	const struct instruction_set *set; /* NULL if we cannot read this machine's code */
	uint64_t budget, spent; /* a unit of work is about that of decoding an instruction */
	struct map flows;	/* of single functions, with no tail call followed, by address */
	const Elf64_Shdr *plts[4], *gots[2]; /* each may be NULL */

	/* The starts of the functions that were searched for jumps and calls, and the targets. */
	struct map scanned, entered;

	/* These are read when first needed. */
	bool has_slots, has_addends;
	struct relocations relocations;
	struct map slots;	   /* relocations, by address */
	struct dictionary exports; /* symbols, by name */
	struct addend *addends;
	size_t addend_count;
};

/* A function, or a part that the compiler has split off one. */
struct extent {
	uint64_t start, end;
	const struct symbol *symbol; /* may be NULL */
	struct unwind_range unwind;  /* empty if that table does not cover it */
};

/* What the loader puts in a slot, unless another file defines the same name first. */
struct got_slot {
	uint64_t function_vaddr; /* 0 if it is not known to be in this file */
	bool is_leaf;		 /* one of the file's IFUNC routines that call nothing */
};

struct code *code_open(struct binary *binary);
void code_close(struct code *code);

/* False once the file has cost too much, as a hostile one would. */
bool code_spend(struct code *code, uint64_t work);
bool code_is_too_costly(const struct code *code);

/* Reads up to `size` bytes of the segment that has all of `flags`, and returns how many. */
size_t code_read_bytes(const struct code *code, uint64_t vaddr, uint32_t flags, uint8_t *bytes,
		       size_t size);
/* The address in this file that a pointer holds once the file is loaded, or 0. */
uint64_t code_pointer_at(struct code *code, uint64_t vaddr);
#define BOUND_BY_NAME UINT64_MAX /* that pointer is whatever the loader finds for a symbol */
bool code_read_instruction(const struct code *code, uint64_t vaddr,
			   struct instruction *instruction);

/* Why we cannot read the code at this address, whatever its bytes are, or NULL. */
const char *code_problem_at(const struct code *code, uint64_t vaddr);

/* False if neither a symbol nor the unwind table covers the address. */
bool code_extent(struct code *code, uint64_t vaddr, struct extent *extent);

/* The second is true also where a file without names leaves it open. */
bool extent_is_cold_part(struct code *code, const struct extent *part,
			 const struct extent *function);
bool extent_may_be_cold_part(const struct extent *part, const struct extent *function);

/* False if the unwind table shows a frame there, which no call has made. */
bool code_is_entered_by_call(struct code *code, uint64_t vaddr);

bool code_is_go(const struct code *code, uint64_t vaddr);
bool code_is_in_plt(const struct code *code, uint64_t vaddr);
struct got_slot code_slot(struct code *code, uint64_t slot_vaddr);

/* The slot that a stub of the PLT jumps through, or 0. */
uint64_t code_slot_of_stub(const struct code *code, uint64_t vaddr);
