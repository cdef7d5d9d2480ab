/* Batched output that notices a closed pipe, a full disk and a reader that has stalled. */
#pragma once

#include "base/base.h"

#include <signal.h>

enum { WRITER_BATCH = 60000 };

struct writer {
	int fd;
	struct buffer pending;
	int failure; /* errno of the write that failed; nothing is written after it */

	/* Those that are not 0 limit the output to a terminal's columns and lines. */
	size_t width, height;
	size_t lines; /* that were ended under a height, with those that did not fit */

	/* While this is set, a write that signals interrupt twice in a row is given up. */
	const volatile sig_atomic_t *impatient;
};

void writer_flush(struct writer *writer);

/* Flushes. A closed pipe is no error. */
bool writer_finish(struct writer *writer, struct error *error);

/* Cuts the current line to the width. Past the height, drops it and returns false. */
bool writer_fit_line(struct writer *writer);

static inline void writer_end_line(struct writer *writer)
{
	if ((writer->width || writer->height) && !writer_fit_line(writer))
		return;
	buffer_add_char(&writer->pending, '\n');
	if (writer->pending.length >= WRITER_BATCH)
		writer_flush(writer);
}
