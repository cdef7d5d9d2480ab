/* Batched output that notices a closed pipe, a full disk and a reader that has stalled. */
#pragma once

#include "base/base.h"

#include <signal.h>

struct writer {
	int fd;
	struct buffer pending;
	int failure; /* errno of the write that failed; nothing is written after it */

	/* While this is set, a write that signals interrupt twice in a row is given up. */
	const volatile sig_atomic_t *impatient;
};

void writer_flush(struct writer *writer);

/* Flushes. A closed pipe is no error. */
bool writer_finish(struct writer *writer, struct error *error);

static inline void writer_end_line(struct writer *writer)
{
	buffer_add_char(&writer->pending, '\n');
	if (writer->pending.length >= 60000)
		writer_flush(writer);
}
