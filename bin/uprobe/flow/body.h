/*
 * The instructions of one function, and of the other parts of the file that it jumps into.
 * body.c decodes each part from its start to its end. walk.c then follows the paths through them,
 * so that only what can run is ever probed. entry.c and exits.c choose the places for probes.
 */
#pragma once

#include "flow.h"
#include "values.h"

#define TOO_COMPLEX "its code is too large or too tangled for us to read"
#define UNKNOWN_INSTRUCTION "it holds data, or an instruction that we do not know"

/* Where a jump leads, if it is taken. */
enum course {
	COURSE_STAYS,	  /* to the body's own instructions; so too for what is no jump */
	COURSE_MAY_LOOP,  /* to a case of a switch, and one of them is the function's start */
	COURSE_MAY_LEAVE, /* we cannot tell */
	COURSE_LEAVES,
	COURSE_DEAD_END, /* it is never taken */
};

/* One instruction of a part. */
struct step {
	uint64_t vaddr;
	struct instruction instruction;
	struct part *part;
	bool is_unknown;
	bool is_literal; /* another instruction reads it as data */

	/* The rest is what the walk has found. */
	struct values *values; /* kept only where paths may meet */
	struct known stack;    /* the stack pointer before it */
	struct known result;   /* of its operation; for a store, the address */
	enum course course;
	bool is_reached, is_pending;
	bool is_target;	 /* of a jump, or of a switch */
	bool is_case;	 /* of a switch whose table we read */
	bool is_guessed; /* no path that we know of leads here */
	bool has_frame_pointer, has_return_address, may_write_stack;
};

struct part {
	struct extent extent;
	struct step *steps;
	size_t count;
};

enum { MAX_PARTS = 32 };

struct body {
	struct code *code;
	uint64_t vaddr;
	struct step *first;
	struct part parts[MAX_PARTS];
	size_t part_count, step_count;
	bool has_call, calls_into_itself;
	bool has_labels;     /* an indirect jump may lead to some of its instructions */
	const char *problem; /* why it cannot be read with certainty, or NULL */
};

/* body.c */

/* Decodes the part that holds `vaddr`. The body must be freed even if it has a problem. */
void body_open(struct body *body, struct code *code, uint64_t vaddr);
void body_free(struct body *body);
void body_fail(struct body *body, const char *problem);

/* Fails once the file has cost too much. */
void body_spend(struct body *body, uint64_t work);
void body_add_part(struct body *body, const struct extent *extent);

/* Fails if the walk has run into what the function uses as data. */
void body_check_for_data(struct body *body);

/* Whether the address lies in the first part, which holds the entry. */
bool body_is_own_address(const struct body *body, uint64_t vaddr);

/* The step that holds the address, or that begins at it. NULL if there is none. */
struct step *body_step_holding(const struct body *body, uint64_t vaddr);
struct step *body_step_at(const struct body *body, uint64_t vaddr);

/* NULL after the last of a part. */
struct step *step_next(const struct step *step);
struct step *step_past_padding(struct step *step);
bool step_jumps_directly(const struct step *step);
bool step_jumps_indirectly(const struct step *step);
bool step_runs_on(const struct step *step); /* the next instruction can follow it */
bool step_may_leave(const struct step *step);

/* The bytes that a return such as ARM's "pop {r4, pc}" takes off the stack, or 0. */
uint32_t step_pops(const struct step *step);

/* Whether it needs no explanation if nothing leads to it. */
bool step_is_filler(const struct step *step);

/* False unless the unwind table tells where the step's frame begins. */
bool body_frame_rule(const struct body *body, const struct step *step, struct frame_rule *rule);

/* Whether the stack pointer at a step that was reached, or past a return, is the entry's. */
enum verdict body_is_popped(const struct body *body, const struct step *step);

#define FOR_EACH_STEP(step, body)                                                                  \
	FOR_EACH(const struct part *, each_part, (body)->parts, (body)->part_count)                \
		FOR_EACH(struct step *, step, each_part->steps, each_part->count)

/* targets.c: these add the parts that a jump leads into. */

struct jump_table {
	struct step **cases; /* each once; the last few may come from what follows the table */
	size_t count;
	enum course course; /* as far as the entries tell */
};

enum course body_follow_jump(struct body *body, const struct step *jump);
void body_add_cold_part(struct body *body, uint64_t vaddr);
struct jump_table body_read_table(struct body *body, const struct known *entry);

/* The cases of a switch that leads into the row of jumps at `vaddr`. */
struct jump_table body_read_jumps(const struct body *body, uint64_t vaddr);

/* walk.c */
void body_walk(struct body *body);

/* entry.c: sets the entry, and adds the loops that lead through it. */
void body_find_entry(struct body *body, struct flow *flow);

/* exits.c: a tail call's `arrival_vaddr` is left at the start of the function that it leads to. */
void body_find_exits(const struct body *body, struct flow *flow);

/* Adds a jump's point, and the place that shows if it was not taken. False if either is unsafe. */
bool flow_add_jump(struct flow *flow, const struct step *jump, struct point point);

/* Adds a point at the step, or as soon after it as is safe. False if there is no such place. */
bool flow_add_not_taken(struct flow *flow, const struct step *step);
