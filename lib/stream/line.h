/* One line of trace_pipe, turned back into the record that the kernel printed it from. */
#pragma once

#include "stream/event.h"

/* A line starts with the task's name in this many bytes, which may include newlines. */
enum { LINE_COMM_WIDTH = 16 };

/* A stack's frames follow this on lines of their own, which count as part of the first. */
#define STACK_HEADING "<stack trace>"
#define FRAME_LEAD "\n => "

struct line {
	pid_t tid;
	uint32_t cpu;
	uint8_t flags;
	uint64_t time;
	char name[80];
	const char *body;
};

/* Parses what follows the task's name: "-181   [001]   8.756228: NAME: BODY". */
bool line_parse(struct line *line, const char *text);

/* Replaces the contents of `record`. */
bool line_encode(const struct line *line, const struct format *format, struct buffer *record);
