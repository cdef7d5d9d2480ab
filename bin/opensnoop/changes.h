/*
 * Remembers when things last changed. Each thing is known by a key. A change takes effect at some
 * moment between the events of its beginning and its end, so until the end the thing is in doubt.
 */
#pragma once

#include "calls/calls.h"

enum { KEYS_PER_CHANGE = 2 };

/* The key of a change that could be to anything. */
#define EVERYTHING 0

/* A zeroed one knows of no change. */
struct changes {
	struct map times;	   /* by key */
	struct calls under_way;	   /* each has the keys of what it changes */
	struct call_owner threads; /* has those calls, by kernel_tid */
	uint64_t everything_at, last_loss;
};

/* For a change that takes no time. */
void changes_note(struct changes *changes, uint64_t key, uint64_t time);

/* A change to one thing gives its key twice. */
void changes_begin(struct changes *changes, pid_t kernel_tid,
		   const uint64_t keys[static KEYS_PER_CHANGE], uint64_t time);

/* Returns false if the thread was not seen to begin a change. */
bool changes_end(struct changes *changes, pid_t kernel_tid, uint64_t time);
void changes_cancel(struct changes *changes, pid_t kernel_tid);

/* Events before this time may be missing. */
void changes_note_loss(struct changes *changes, uint64_t time);

/* Whether the thing may have changed at or after that time. */
bool changed_since(const struct changes *changes, uint64_t key, uint64_t time);
