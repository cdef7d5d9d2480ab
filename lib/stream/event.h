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
enum { EVENT_ID_OFFSET = 0, EVENT_FLAGS_OFFSET = 2, EVENT_TID_OFFSET = 4, EVENT_HEADER_SIZE = 8 };

/* The flags that tell of an interrupt. The text reader has them only with the option `irq-info`. */
enum { IN_HARDIRQ = 0x08, IN_SOFTIRQ = 0x10, IN_NMI = 0x40 };

static inline pid_t event_tid(const struct event *event)
{
	return (pid_t)load_unsigned(event->data + EVENT_TID_OFFSET, 4);
}

static inline uint64_t event_number(const struct event *event, const struct field *field)
{
	return load_unsigned(event->data + field->offset, field->size);
}

/* All of a field's data, wherever that lies. NULL if it is not inside the record. */
static inline const uint8_t *event_bytes(const struct event *event, const struct field *field,
					 size_t *size)
{
	size_t offset = field->offset;

	*size = field->size;
	if (field->kind >= FIELD_STRING) {
		uint64_t location = event_number(event, field);

		offset = (location & UINT16_MAX) + (field->is_relative ? offset + field->size : 0);
		*size = (size_t)(location >> 16);
	}
	return offset + *size <= event->size ? event->data + offset : NULL;
}

/* Not terminated. NULL if the kernel could not read the string. */
static inline const char *event_text(const struct event *event, const struct field *field,
				     size_t *length)
{
	size_t room;
	const char *text = (const char *)event_bytes(event, field, &room);

	*length = 0;
	if (!text || !room)
		return NULL;
	/* A string's room is its length and a NUL, except on the oldest kernels. */
	*length = field->kind == FIELD_STRING ? room - !text[room - 1] : strnlen(text, room);
	return text;
}
