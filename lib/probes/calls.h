/* The calls and spans that have begun and not yet ended. This file knows nothing of rows. */
#pragma once

#include "base/map.h"
#include "probes/plan.h"

/* One firing of a site. */
struct site_hit {
	const struct site *site;
	struct hit hit;
	uint32_t size; /* of the record */
	uint64_t time;
	uint64_t runtime_address;
	uint64_t caller; /* the address that the call returns to; 0 if it was not recorded */

	/* The rest is for a site in the kernel. */
	const char *context; /* such as "<idle>", if the hit is no task's work */
	pid_t owner; /* whose calls it is paired with: its thread, or below 0 a context of a CPU */
	uint32_t depth; /* how many frames of its stack, 8 bytes each, follow the kernel's record */
};

struct calls {
	struct map by_owner;
	uint64_t seed;
	size_t bytes;
	bool nests; /* a span that begins inside another does not replace it */

	uint64_t begun;
	uint64_t escaped;  /* they left by a jump whose return is not seen */
	uint64_t overflow; /* there was no room to remember them */
	uint64_t ended;

	/* Returns of calls that had passed for abandoned, which shows that stacks are shared. */
	uint64_t late_returns;
	uint64_t retries;   /* starts that followed a fault in a first instruction */
	uint64_t last_loss; /* the owner sets this to the time when events were last lost */

	/* Gets the hits of each row. `end` is NULL for a hit that shows alone, or after an escape.
	 */
	void (*report)(struct calls *calls, const struct site_hit *beginning,
		       const struct site_hit *end);
};

/* Whose hit it is, by the kernel's ids. A process of 0 is unknown. */
struct hitter {
	pid_t thread, process;
	bool may_begin; /* false for a task that is not traced */
};

void calls_handle(struct calls *calls, const struct site_hit *hit, struct hitter hitter);

/* A child process goes on with the calls that the thread which forked it had open. */
void calls_inherit(struct calls *calls, struct hitter parent, pid_t child);
void calls_forget(struct calls *calls, pid_t owner);
void calls_forget_all(struct calls *calls);
