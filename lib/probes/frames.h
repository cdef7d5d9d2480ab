/* From the roles of the sites that are hit to calls that begin and end. */
#pragma once

#include "calls/calls.h"
#include "probes/plan.h"
#include "session/session.h"

/* One firing of a site. */
struct site_hit {
	const struct site *site;
	struct hit hit;
	uint32_t size; /* of the record, to which a stack may have been added */
	uint64_t time;
	uint64_t runtime_address;
	uint64_t caller;     /* the address that the call returns to; 0 if it was not recorded */
	const char *context; /* such as "<idle>", if the hit is no task's work */
};

/* Whether a process's coroutines take turns on one stack. See turns.c. */
struct sharing {
	bool is_known;
	uint64_t signs[SHARING_SIGNS];
};

/* Those of a process, a thread, or an interrupt on a CPU. A zeroed one has none. */
struct frames {
	struct call_owner calls;
	struct map notes;
	struct sharing sharing;
};

struct pairing {
	/*
	 * The owner sets these. `end` is NULL after an escape. For a hit that shows alone, so is
	 * `call`. With an `origin_size`, each call keeps so much of the origin that `admit` gives.
	 */
	void (*report)(void *context, const struct site_hit *beginning, const struct site_hit *end,
		       struct call *call);
	bool (*admit)(void *context, const struct site_hit *hit, struct origin *origin);
	bool (*shares_stack)(void *context, enum sharing_sign sign); /* NULL if none can */
	size_t origin_size;
	void *context;
	bool nests; /* a call that begins inside another does not replace it */

	struct calls calls;
	uint64_t unpaired;     /* returns whose calls were lost */
	uint64_t given_up;     /* those of the escaped calls that were on a shared stack */
	uint64_t retries;      /* starts that followed a fault in a first instruction */
	bool has_learned_late; /* it took a late return to show that some stack is shared */

	struct state_slot of_thread, of_process;
	size_t note_count;
	uint64_t seed;
};

void pairing_start(struct pairing *pairing, struct task_table *table);

/* `may_begin` is false for a task that is not traced. */
void frames_handle(struct pairing *pairing, struct frames *frames, const struct site_hit *hit,
		   pid_t kernel_tid, bool may_begin);

/* A child process goes on with the calls that the thread which forked it had open. */
void frames_inherit(struct pairing *pairing, const struct task *parent, const struct task *child);

/* Abandons the calls in `state`, a struct frames. The context is their pairing. */
void frames_clear(void *context, void *state);
