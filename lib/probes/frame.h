/* One frame, as frames.c and turns.c know it. */
#pragma once

#include "probes/beginning.h"

enum jump { NO_JUMP, LOOP, FAULT, TAIL_CALL };

/* The calls that have no record in a frame, but could return in it if its stack is shared. */
struct turns {
	uint64_t displaced; /* by later calls, when they had given no sign of leaving */
	bool has_strangers; /* there may be any number of others */
	bool has_unbegun;   /* the call that runs now is one whose end alone is of use to us */
	uint64_t last_hit;
};

/* What is known of a frame beside its calls. Most frames need none. */
struct frame_note {
	enum jump jump;
	uint64_t jump_target, jump_caller;
	uint64_t resumes_at; /* the probed place that the frame's calls return to, or 0 */
	struct turns turns;
};

/* This lasts while a hit in the frame is handled. */
struct frame {
	struct pairing *pairing;
	struct call_owner *owner;
	struct sharing *sharing;
	uint64_t key;
	struct frame_note note;
	pid_t kernel_tid;
	bool may_begin;
};

static inline struct beginning *newest_in(const struct frame *frame)
{
	return call_record(calls_newest(frame->owner, frame->key));
}

/* turns.c */

/* A function has started in the frame, and its call has begun if it is to have a row. */
void turns_note_start(struct frame *frame, const struct site_hit *hit);

/* A new call is about to take the frame. Returns true if the open calls may be only waiting. */
bool turns_note_displacement(struct frame *frame, const struct site_hit *hit);

/* Returns true if the return may be of another call than those that are open. */
bool turns_note_return(struct frame *frame, const struct site_hit *hit);
