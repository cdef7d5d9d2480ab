/*
 * Names an address as of the time of an event. /proc shows the mappings of the moment when it is
 * read, and one library may have taken another's place before or since. So the caller reports each
 * change of mappings, in order of time, and a region counts only if no change touched it between
 * its reading and the event. All times are those of monotonic_now().
 *
 * A reading is often later than the event, and the changes in between have not been reported yet.
 * The answer is then provisional: ask again once all changes up to `settled_at` have been.
 */
#pragma once

#include "symbols/symbolizer.h"

struct history {
	struct symbolizer symbolizer;
	struct map processes;

	/* The caller moves this on when it may have missed a change. */
	uint64_t blind_until;

	uint64_t passed; /* no event up to this time will be asked about */

	/* For forgetting processes that have ended. */
	bool has_grown; /* since the last search for them */
	uint64_t search_at, forget_at;
};

/* A process at the time of an event. The look-ups raise `settled_at`, which starts as 0. */
struct moment {
	pid_t pid;
	uint64_t time, settled_at;
	bool is_repeated; /* this is the second asking, which must not read the mappings again */
};

/* Reads a process ahead of its events, which it may not outlive. See space_watch_maps(). */
void history_read(struct history *history, pid_t pid);
void history_watch(struct history *history, pid_t pid, uint64_t duration);

/* Report a change both when its system call begins and when it returns. */
void history_note_change(struct history *history, pid_t pid, uint64_t start, uint64_t end,
			 uint64_t time);

/* The PID began to run a program, by fork or exec. */
void history_note_program(struct history *history, pid_t pid, uint64_t time);

/* Call this now and then, once nothing up to `time` will be asked. It forgets the dead. */
void history_advance(struct history *history, uint64_t time);

/* The executable region that held the address, or NULL if none is known. */
const struct region *history_region(struct history *history, struct moment *moment,
				    uint64_t runtime_address);

/* `is_code` is false only if the address is known not to have been code. */
struct location history_locate(struct history *history, struct moment *moment,
			       uint64_t runtime_address);
