/* One record of the trace, in the kernel's binary layout whichever reader it came through. */
#pragma once

#include "tracefs/format.h"

/* `data` holds at least the fixed part of its format, and lasts until the handler returns. */
struct event {
	uint64_t time;
	uint32_t cpu, size;
	const uint8_t *data;
};

/* Every record starts with these. Its task is numbered as in the initial PID namespace. */
enum { EVENT_ID_OFFSET = 0, EVENT_TID_OFFSET = 4, EVENT_HEADER_SIZE = 8 };

static inline pid_t event_tid(const struct event *event)
{
	return (pid_t)load_unsigned(event->data + EVENT_TID_OFFSET, 4);
}

static inline uint64_t event_number(const struct event *event, const struct field *field)
{
	return load_unsigned(event->data + field->offset, field->size);
}

/* Not terminated. NULL if the kernel could not read the string. */
static inline const char *event_text(const struct event *event, const struct field *field,
				     size_t *length)
{
	size_t offset = field->offset, room = field->size;

	if (field->kind == FIELD_STRING) {
		uint64_t location = event_number(event, field);

		offset = location & UINT16_MAX;
		room = location >> 16;
	}
	*length = 0;
	if (!room || offset + room > event->size)
		return NULL;
	/* A string's room is its length and a NUL, except on the oldest kernels. */
	*length = field->kind == FIELD_STRING ? room - !event->data[offset + room - 1]
					      : strnlen((const char *)event->data + offset, room);
	return (const char *)event->data + offset;
}
