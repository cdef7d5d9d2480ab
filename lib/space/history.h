/*
 * Names an address as of the time of an event. /proc shows the mappings of the moment when it is
 * read, and one library may have taken another's place before or since. So the caller reports each
 * change of mappings, and a region counts only if no change touched it between its reading and the
 * event. All times are those of monotonic_now().
 */
#pragma once

#include "space/symbolizer.h"

/* Whatever was mapped in this range may be gone after this time. */
struct change {
	uint64_t start, end, time;
	bool may_add_code; /* the next reading is then worth making at once */
};

struct history {
	struct symbolizer symbolizer;
	struct map processes;

	/*
	 * A reading is later than the event in hand, so the changes in between are still to be
	 * reported. This is called after each, and gives them to history_expect_change().
	 */
	void (*look_ahead)(void *context);
	void *context;
	struct change *expected;
	size_t expected_count;

	uint64_t blind_until; /* changes before this time may have been missed */

	/* For forgetting processes that have ended. */
	bool has_grown; /* since the last search for them */
	bool has_ended; /* some were found, and are still kept */
	uint64_t search_at;
};

/* These read a process ahead of its events, which it may not outlive. See space_watch_maps(). */
void history_read(struct history *history, pid_t pid);
void history_watch(struct history *history, pid_t pid, uint64_t duration);

/* Report changes in order of time, both when their system call begins and when it returns. */
void history_note_change(struct history *history, pid_t pid, struct change change);

/* A change that lies ahead, in any order. It is held against every process. */
void history_expect_change(struct history *history, struct change change);

/* Changes before this time may have been missed. */
void history_note_loss(struct history *history, uint64_t time);

/* The PID began to run a program, by fork or exec. */
void history_note_program(struct history *history, pid_t pid, uint64_t time);
void history_note_fork(struct history *history, pid_t parent, pid_t pid, uint64_t time);

/* Call this after each batch of events, with the time of the last. It forgets the dead. */
void history_advance(struct history *history, uint64_t time);

/* The executable region that held the address, or NULL if none is known. */
const struct region *history_region(struct history *history, pid_t pid, uint64_t time,
				    uint64_t runtime_address);

/* `is_code` is false only if the address is known not to have been code. */
struct location history_locate(struct history *history, pid_t pid, uint64_t time,
			       uint64_t runtime_address);
