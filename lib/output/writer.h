/* Batched output that notices a closed pipe, a full disk and a reader that has stalled. */
#pragma once

#include "base/base.h"

#include <signal.h>

enum { WRITER_BATCH = 60000 };

struct writer {
	int fd;
	struct buffer pending;
	int failure;  /* errno of the write that failed; nothing is written after it */
	size_t width; /* if not 0, lines are cut to this many columns of a terminal */

	/* While this is set, a write that signals interrupt twice in a row is given up. */
	const volatile sig_atomic_t *impatient;
};

void writer_flush(struct writer *writer);

/* Flushes. A closed pipe is no error. */
bool writer_finish(struct writer *writer, struct error *error);

void writer_cut_line(struct writer *writer);

static inline void writer_end_line(struct writer *writer)
{
	if (writer->width)
		writer_cut_line(writer);
	buffer_add_char(&writer->pending, '\n');
	if (writer->pending.length >= WRITER_BATCH)
		writer_flush(writer);
}
