/*
 * Reads a function's instructions, to learn where a probe sees each call begin and end. Nothing
 * here prints or touches the kernel.
 */
#pragma once

#include "code.h"

/* At every point, the stack pointer is what it was at the entry, unless said otherwise. */
enum point_kind {
	POINT_RETURN,	 /* a return instruction */
	POINT_LOOP,	 /* a jump or fault that leads through the entry again, within one call */
	POINT_TAIL_CALL, /* a jump to the start of another function, which we followed */
	POINT_ARRIVAL,	 /* the entry of a function that such a jump leads to */
	POINT_NOT_TAKEN, /* the next point if a conditional loop or tail call does not jump */
	POINT_ESCAPE,	 /* a jump that we cannot follow */
};

struct point {
	uint64_t vaddr;
	enum point_kind kind;

	/* A return that pops the frame by itself sees a stack pointer that is lower by so much. */
	uint32_t pops;

	/*
	 * These describe a tail call. One through a slot of the GOT may be sent to another file by
	 * the loader, and then never arrives. So it vouches only for a hit at `arrival_vaddr` that
	 * shows the same return address. A loop has only its `arrival_vaddr`, the entry.
	 */
	uint64_t arrival_vaddr;
	uint64_t slot_vaddr; /* 0 if the jump is direct */

	/* These describe an escape. */
	bool always_leaves;   /* it is neither conditional, nor possibly a switch */
	bool frame_is_popped; /* the return address is provably where it was at the entry */
	bool leads_to_leaf;   /* it leads to a routine that calls nothing, such as memcpy */
};

struct flow {
	/* Where to probe a call's beginning, with its arguments and return address whole. */
	uint64_t entry_vaddr;
	const char *entry_problem; /* why no place there can be probed safely, or NULL */
	bool entry_is_late;	   /* other registers and memory may have changed by then */
	bool has_loop;		   /* through the entry, other than by a fault there */

	/* Why the ways out are not known, or NULL. The points then hold no more than loops. */
	const char *exit_problem;
	bool moves_return_address; /* that is why, so the kernel's return probe is unsafe too */

	/*
	 * Sorted by address. One address may appear several times, and may be the entry too. Its
	 * points then take effect in the order of this list, after the entry.
	 */
	struct point *points;
	size_t count;
};

/* Without `with_exits`, the points are only the loops and where they are not taken. */
struct flow flow_read(struct code *code, uint64_t vaddr, bool with_exits);
void flow_free(struct flow *flow);

/* callers.c: a call that has left by an escape is seen again where it returns to. */

enum caller_point_kind {
	CALLER_CALLS,	 /* the call instruction */
	CALLER_RESUMES,	 /* the instruction after it */
	CALLER_BYPASSES, /* a jump that may lead there without the call */
};

struct caller_point {
	uint64_t vaddr, resume_vaddr;
	enum caller_point_kind kind;
};

struct caller_points {
	struct caller_point *items;
	size_t count;
};

/* Finds the direct calls in the file to a set of functions, as far as they are safe to probe. */
struct caller_points callers_find(struct code *code, const struct map *functions);

/* Why a probe on the very instruction at `vaddr` would harm the program, or NULL. */
const char *code_hazard_at(struct code *code, uint64_t vaddr);
