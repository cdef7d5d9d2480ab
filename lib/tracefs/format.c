#include "tracefs/format.h"

/* The format of a page's header has a field for all of its data, which may be many pages. */
enum { COMMON_SIZE = 8, MAX_RECORD = UINT16_MAX, MAX_PAGE = 16 * MIB };

static bool number_after(const char *text, const char *key, uint64_t *value)
{
	const char *at = strstr(text, key);

	return at && skip(&at, key) && scan_number(&at, 10, value) && *value <= MAX_PAGE;
}

/* "field:__data_loc char[] name;	offset:8;	size:4;	signed:0;" */
static bool parse_field(struct field *field, char *line)
{
	const char *declaration = strsep(&line, ";"), *name = strrchr(declaration, ' ');
	uint64_t offset, size;

	if (!line || !name || !number_after(line, "offset:", &offset) ||
	    !number_after(line, "size:", &size))
		return false;
	name++;
	snprintf(field->name, sizeof(field->name), "%.*s", (int)strcspn(name, "["), name);
	field->offset = (uint32_t)offset;
	field->size = (uint32_t)size;
	if (strstr(declaration, "__data_loc"))
		field->kind = FIELD_STRING;
	else if (strchr(name, '[') || size > sizeof(uint64_t))
		field->kind = strstr(declaration, "char ") ? FIELD_CHARS : FIELD_ARRAY;
	return field->kind != FIELD_STRING || size == sizeof(uint32_t);
}

static bool prints_bare_hex(const char *print_format, const char *name)
{
	AUTO_FREE char *key = text_format(" %s=%%", name);
	const char *at = print_format ? strstr(print_format, key) : NULL;

	return at && skip(&at, key) && at[strspn(at, "lL")] == 'x';
}

bool format_parse(struct format *format, const char *text)
{
	AUTO_FREE char *copy = text_copy(text);
	const char *print_format = strstr(text, "\nprint fmt:");
	uint64_t id = 0;

	*format = (struct format){ .size = COMMON_SIZE };
	for (char *rest = copy, *line; (line = next_line(&rest));) {
		struct field field = { 0 };

		if (starts_with(line, "name: "))
			snprintf(format->name, sizeof(format->name), "%s", line + strlen("name: "));
		if (starts_with(line, "ID: ") && !number_after(line, "ID: ", &id))
			return false;
		if (!starts_with(line, "\tfield:"))
			continue;
		if (!parse_field(&field, line))
			return false;
		field.prints_bare_hex = prints_bare_hex(print_format, field.name);
		format->size = MAX(format->size, field.offset + field.size);
		if (!starts_with(field.name, "common_"))
			*APPEND(format->fields, format->count) = field;
	}
	format->id = (uint16_t)id;
	return id <= UINT16_MAX && format->size <= MAX_PAGE;
}

bool format_read(struct format *format, int directory, const char *event, struct error *error)
{
	AUTO_FREE char *path = text_format("events/%s/format", event);
	AUTO_FREE char *text = read_file(directory, path);

	if (!text)
		return fail_errno(error, "cannot read this kernel's event %s", event);
	return (format_parse(format, text) && format->size <= MAX_RECORD) ||
	       fail(error, "cannot understand the format of the event %s", event);
}

const struct field *format_field(const struct format *format, const char *name)
{
	for (size_t i = 0; i < format->count; i++)
		if (strcmp(format->fields[i].name, name) == 0)
			return &format->fields[i];
	return NULL;
}
