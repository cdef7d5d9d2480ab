/* What the kernel hands over, and the traced text in it. */
#include "fuzz.h"
#include "output/cell.h"
#include "stream/line.h"
#include "stream/page.h"

/* What a traced program may pass must come back whole, and hold nothing but text meanwhile. */
FUZZ_TARGET(strings)
{
	AUTO_BUFFER struct buffer text = { 0 };
	AUTO_BUFFER struct buffer json = { 0 };
	const struct cell cell = text_cell(input->data);

	escape(&text, cell.text, cell.length, ESCAPE_BACKSLASH | ESCAPE_SPACE | ESCAPE_QUOTE);
	cell_write_json(&json, &cell);
	if (!is_utf8(text.data, text.length) || strpbrk(text.data, " \"\n\r\x1b") ||
	    !is_utf8(json.data, json.length) || strpbrk(json.data, "\n\r\x1b"))
		abort();
	size_t end = 1;

	while (end < json.length && json.data[end] != '"')
		end += json.data[end] == '\\' ? 2 : 1;
	unescape(text.data);
	if (end != json.length - 1 || strcmp(text.data, input->data) != 0)
		abort();
}

FUZZ_TARGET(pages)
{
	const struct field string = { .kind = FIELD_STRING, .offset = 4, .size = 4 };
	const struct page_layout layouts[] = { { 8, 16, 4096 }, { 4, 12, 4096 } };
	struct page page =
		page_open(&layouts[input->length % 2], (const uint8_t *)input->data, input->length);
	struct event event;
	size_t length;

	while (page_next(&page, &event))
		event_text(&event, &string, &length);
}

/* A format file, then "~", then a line. */
FUZZ_TARGET(text)
{
	char *text = input->data, *description = strsep(&text, "~");
	AUTO_BUFFER struct buffer record = { 0 };
	struct format format;
	struct line line;

	page_layout_parse(&(struct page_layout){ 0 }, description);
	if (format_parse(&format, description) && format.size <= UINT16_MAX && text &&
	    line_parse(&line, text))
		line_encode(&line, &format, &record);
	free(format.fields);
}
