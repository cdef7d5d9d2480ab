/* Memory behind an argument is read at the call, though its row may be printed at the return. */
#pragma once

#include "probes/plan.h"

/* Functions that are known to fill a buffer. A list of these ends with a zeroed one. */
struct filler {
	unsigned argument; /* that leads to the buffer, counted from 1 */
	unsigned reads;	   /* 1 if it points to the buffer, 2 if to a pointer to it, and so on */
	const char *names; /* joined by spaces, and without leading underscores */
};

/*
 * Call this for each function whose row waits for its return. It refuses to show a buffer that the
 * function is known to fill, and adds a warning for any other memory. The name may be NULL.
 */
bool buffers_check(struct plan *plan, const struct arguments *arguments, const char *function,
		   const struct filler *fillers, struct error *error);
