/* The layout of an event's records, from its `format` file. */
#pragma once

#include "base/base.h"

enum field_kind { FIELD_NUMBER, FIELD_ARRAY, FIELD_CHARS, FIELD_STRING };

struct field {
	char name[40];
	enum field_kind kind;
	uint32_t offset, size;
	bool prints_bare_hex; /* in trace_pipe, without 0x */
};

struct format {
	char name[64];
	uint16_t id;
	uint32_t size;	      /* of the fixed part */
	struct field *fields; /* without the common ones */
	size_t count;
};

bool format_parse(struct format *format, const char *text);

/* `event` is "GROUP/EVENT". */
bool format_read(struct format *format, int directory, const char *event, struct error *error);
const struct field *format_field(const struct format *format, const char *name);
