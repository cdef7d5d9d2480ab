#include "output/cell.h"

#include <ctype.h>
#include <math.h>

enum { LONGEST_WORD = 64 }; /* a label, a separator or a prefix */

#define TENS(tens)                                                                                 \
	tens "0" tens "1" tens "2" tens "3" tens "4" tens "5" tens "6" tens "7" tens "8" tens "9"

/* printf() would be most of the cost of a row. */
static inline void write_decimal(struct buffer *out, uint64_t number, size_t least)
{
	static const char pairs[] = TENS("0") TENS("1") TENS("2") TENS("3") TENS("4") TENS("5")
		TENS("6") TENS("7") TENS("8") TENS("9");
	size_t count = 1;

	for (uint64_t power = 1, most = number / 10; power <= most; power *= 10)
		count++;
	count = MAX(count, least);
	char *to = buffer_reserve(out, count);

	out->length += count;
	for (to[count] = '\0'; count >= 2; number /= 100)
		memcpy(to + (count -= 2), pairs + number % 100 * 2, 2);
	if (count)
		*to = (char)('0' + number);
}

static inline void write_hex(struct buffer *out, uint64_t number)
{
	size_t count = 2 + (67 - __builtin_clzll(number | 1)) / 4;
	char *to = memcpy(buffer_reserve(out, count), "0x", sizeof("0x"));

	out->length += count;
	for (to[count] = '\0'; --count >= 2; number >>= 4)
		to[count] = "0123456789abcdef"[number & 15];
}

/* For a few bytes, this beats strlen() and memcpy(). */
static inline void write_word(struct buffer *out, const char *word)
{
	char *to = buffer_reserve(out, LONGEST_WORD), *start = to;

	while (to < start + LONGEST_WORD && *word)
		*to++ = *word++;
	*to = '\0';
	out->length += to - start;
}

/* The fewest digits that read back as the same value. A float keeps its length in the cell. */
static void write_real(struct buffer *out, const struct cell *cell)
{
	char text[32];

	for (int digits = 6; digits <= 17; digits++) {
		snprintf(text, sizeof(text), "%.*g", digits, cell->real);
		if ((cell->length == sizeof(float) ? (double)strtof(text, NULL)
						   : strtod(text, NULL)) == cell->real)
			break;
	}
	buffer_add_text(out, text);
}

static void write_number(struct buffer *out, const struct cell *cell)
{
	if (cell->kind == CELL_REAL) {
		write_real(out, cell);
	} else if (cell->kind == CELL_HEX) {
		write_hex(out, cell->number);
	} else if (cell->kind == CELL_SECONDS) {
		write_decimal(out, cell->number / SECOND, 1);
		buffer_add_char(out, '.');
		write_decimal(out, cell->number % SECOND / MICROSECOND, 6);
	} else if (cell->kind == CELL_SIGNED && (int64_t)cell->number < 0) {
		buffer_add_char(out, '-');
		write_decimal(out, -cell->number, 1);
	} else {
		write_decimal(out, cell->number, 1);
	}
}

static void write_string(struct buffer *out, const struct cell *cell, unsigned also)
{
	bool quoted = also & ESCAPE_QUOTE;

	if (quoted)
		buffer_add_char(out, '"');
	/* Text that reads like "unknown" or "empty" must not pass for it. */
	if (!quoted && cell->length == 1 && *cell->text == '?')
		buffer_add_text(out, "\\x3f");
	else if (!quoted && cell->length == 2 && memcmp(cell->text, "\"\"", 2) == 0)
		buffer_add_text(out, "\\x22\\x22");
	else if (!quoted && cell->length == 0 && !cell->cut)
		buffer_add_text(out, "\"\"");
	else
		escape(out, cell->text, cell->length, also | ESCAPE_BACKSLASH);
	if (cell->cut)
		buffer_add_text(out, CUT_MARK);
	if (quoted)
		buffer_add_char(out, '"');
}

static void write_items(struct buffer *out, const struct cell *cell, const char *separator,
			unsigned also)
{
	for (size_t i = 0; i < cell->length; i++) {
		if (i)
			write_word(out, separator);
		if (cell->kind == CELL_ARGUMENTS) {
			write_word(out, cell->items[i++].text);
			buffer_add_char(out, '=');
		}
		cell_write_text(out, &cell->items[i], also);
	}
	if (cell->cut)
		buffer_printf(out, "%s" CUT_MARK, separator);
}

void cell_write_text(struct buffer *out, const struct cell *cell, unsigned also)
{
	switch (cell->kind) {
	case CELL_UNKNOWN:
	case CELL_NONE: buffer_add_char(out, cell->kind == CELL_UNKNOWN ? '?' : '-'); break;
	case CELL_TEXT: write_string(out, cell, also); break;
	case CELL_ARRAY:
		buffer_add_char(out, '{');
		write_items(out, cell, ",", also | ESCAPE_QUOTE);
		buffer_add_char(out, '}');
		break;
	case CELL_STACK: write_items(out, cell, ";", also | ESCAPE_SEMICOLON); break;
	case CELL_ARGUMENTS:
		if (!cell->length && (also & ESCAPE_SPACE))
			buffer_add_text(out, "\"\"");
		write_items(out, cell, also & ESCAPE_SPACE ? "\\x20" : " ", also | ESCAPE_QUOTE);
		break;
	default: write_number(out, cell);
	}
}

void json_write_key(struct buffer *out, const char *key)
{
	char *to = buffer_reserve(out, strlen(key) + 3);

	for (*to++ = '"'; *key; key++)
		*to++ = (char)tolower((unsigned char)*key);
	out->length = stpcpy(to, "\":") - out->data;
}

static void write_json_items(struct buffer *out, const struct cell *cell)
{
	bool labelled = cell->kind == CELL_ARGUMENTS;

	buffer_add_char(out, labelled ? '{' : '[');
	for (size_t i = 0; i < cell->length; i++) {
		if (i)
			buffer_add_char(out, ',');
		if (labelled)
			json_write_key(out, cell->items[i++].text);
		cell_write_json(out, &cell->items[i]);
	}
	if (cell->cut)
		buffer_add_text(out, ",\"\\" CUT_MARK "\"");
	buffer_add_char(out, labelled ? '}' : ']');
}

void cell_write_json(struct buffer *out, const struct cell *cell)
{
	if (cell->kind == CELL_UNKNOWN || cell->kind == CELL_NONE) {
		buffer_add_text(out, "null");
	} else if (cell->kind == CELL_TEXT) {
		buffer_add_char(out, '"');
		escape(out, cell->text, cell->length, ESCAPE_JSON);
		buffer_add_text(out, cell->cut ? "\\" CUT_MARK "\"" : "\"");
	} else if (cell->kind > CELL_TEXT) {
		write_json_items(out, cell);
	} else if (cell->kind == CELL_HEX || (cell->kind == CELL_REAL && !isfinite(cell->real))) {
		/* As a JSON number, an address would lose its low bits in most readers. */
		buffer_add_char(out, '"');
		write_number(out, cell);
		buffer_add_char(out, '"');
	} else {
		write_number(out, cell);
	}
}
