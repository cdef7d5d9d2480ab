/*
 * A tracepoint's print format is C: a string for printf(), and expressions. This file finds which
 * of its conversions show a field unchanged, so that the field can be read back from the text.
 */
#include "tracefs/format.h"

#include <ctype.h>

/* Adds the contents of adjacent string literals. The kernel escapes a few characters in them. */
static bool take_string(const char **at, struct buffer *text)
{
	buffer_add_text(text, "");
	while (skip(at, "\"")) {
		while (**at && **at != '"') {
			if (skip(at, "\\n"))
				continue;
			if (skip(at, "\\t")) {
				buffer_add_char(text, '\t');
				continue;
			}
			*at += **at == '\\' && (*at)[1];
			buffer_add_char(text, *(*at)++);
		}
		if (!skip(at, "\""))
			return false;
		*at += strspn(*at, " ");
	}
	return true;
}

/* Returns the next expression, which ends at a comma outside any brackets or quotes. */
static char *take_expression(const char **at)
{
	const char *start = *at + strspn(*at, ", "), *end = start;
	char quote = '\0';

	for (int depth = 0; *end && (depth || quote || !strchr(",\n", *end)); end++) {
		if (quote && *end == '\\' && end[1])
			end++;
		else if (quote && *end == quote)
			quote = '\0';
		else if (!quote && strchr("\"'", *end))
			quote = *end;
		else if (!quote)
			depth += !!strchr("({", *end) - !!strchr(")}", *end);
	}
	*at = end;
	return text_slice(start, end - start);
}

/* Returns the field that the expression stands for, or NULL if it computes something. */
static struct field *field_of(struct format *format, const char *expression)
{
	static const char *const leads[] = { "(unsigned long long)",
					     "(long long)",
					     "(unsigned long)",
					     "(long)",
					     "(void *)",
					     "(",
					     " " };
	const char *at = expression;

	for (size_t i = 0; i < LENGTH(leads);)
		i = skip(&at, leads[i]) ? 0 : i + 1;
	if (!skip(&at, "REC->") && !skip(&at, "__get_str(") && !skip(&at, "__get_rel_str("))
		return NULL;
	FOR_EACH(struct field *, field, format->fields, format->count) {
		const char *rest = at;

		if (skip(&rest, field->name) && !rest[strspn(rest, ") ")])
			return field;
	}
	return NULL;
}

/* Steps over a conversion such as "08lx", and returns its letter: d, x, o, s, p or ?. */
static char take_conversion(const char **at, const char **expressions, bool *is_narrow)
{
	size_t flags = strspn(*at, "#+- .*0123456789"), sizes = strspn(*at + flags, "hlLzZtj");
	bool pads_right = memchr(*at, '-', flags);

	for (size_t i = 0; i < flags; i++)
		if ((*at)[i] == '*')
			free(take_expression(expressions));
	*is_narrow = (*at)[flags] == 'h';
	*at += flags + sizes;
	char letter = (char)tolower((unsigned char)**at);

	*at += letter != '\0';
	/* "%p" shows a hash of the pointer, and the letters after it ask for other forms. */
	while (letter == 'p' && isalnum((unsigned char)**at))
		(*at)++;
	if (!letter || pads_right || !strchr("diuxosp", letter) || (letter == 's' && flags))
		return '?';
	return strchr("iu", letter) ? 'd' : letter;
}

static bool suits(const struct field *field, char letter, bool is_narrow)
{
	if (letter == 's')
		return field->kind == FIELD_CHARS || field->kind == FIELD_STRING;
	return strchr("dxo", letter) && field->kind == FIELD_NUMBER &&
	       (!is_narrow || field->size <= 2);
}

static void add_conversion(struct buffer *pattern, struct format *format, const char **at,
			   const char **expressions)
{
	bool is_narrow;
	char letter = take_conversion(at, expressions, &is_narrow);
	AUTO_FREE char *expression = take_expression(expressions);
	struct field *field = field_of(format, expression);

	/* The pattern does not read a system call's line, where what follows a text is unsure. */
	bool is_call = format_field(format, "__syscall_nr");
	bool is_unsure = is_call && (letter == 's' || strstr(pattern->data, "%?"));

	/* A system call's arguments are all printed in hexadecimal, even counts and descriptors. */
	if (field && strchr("xp", letter) && !is_call)
		field->is_hex = true;
	if (field && suits(field, letter, is_narrow) && !is_unsure) {
		buffer_printf(pattern, "%%%td%c", field - format->fields, letter);
		field->is_printed = true;
	} else if (strchr("dxo", letter)) {
		buffer_printf(pattern, "%%%c", letter);
	} else if (!ends_with(pattern->data, "%?")) {
		buffer_add_text(pattern, "%?");
	}
}

void format_set_pattern(struct format *format, const char *print_format)
{
	AUTO_BUFFER struct buffer text = { 0 };
	AUTO_BUFFER struct buffer pattern = { 0 };

	if (!take_string(&print_format, &text))
		return;
	buffer_add_text(&pattern, "");
	for (const char *at = text.data; *at;) {
		if (skip(&at, "%%"))
			buffer_add_text(&pattern, "%%");
		else if (skip(&at, "%"))
			add_conversion(&pattern, format, &at, &print_format);
		else
			buffer_add_char(&pattern, *at++);
	}
	/* What does not fit is of no use, so the fields are unknown and any text will do. */
	if (pattern.length >= sizeof(format->pattern))
		FOR_EACH(struct field *, field, format->fields, format->count)
			field->is_printed = false;
	snprintf(format->pattern, sizeof(format->pattern), "%s",
		 pattern.length < sizeof(format->pattern) ? pattern.data : "%?");
}
