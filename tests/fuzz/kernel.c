/* Tracepoints' formats and records, definitions of kernel probes, and /proc/kallsyms. */
#include "fetch/fetch.h"
#include "fuzz.h"
#include "stream/line.h"
#include "tracefs/kallsyms.h"

static void decode_all(const struct record_layout *layout, const struct hit *hit)
{
	AUTO_BUFFER struct buffer out = { 0 };

	for (size_t i = 0; i < layout->value_count; i++) {
		struct cell cell = value_decode(layout, &layout->values[i], hit);

		cell_write_text(&out, &cell, 0);
		cell_write_json(&out, &cell);
	}
}

/* The copy is exact in size, so that a read past the record is caught. */
static void decode_record(const struct record_layout *layout, const char *bytes, size_t size)
{
	AUTO_FREE uint8_t *record = memcpy(allocate(size, 1), bytes, size);

	decode_all(layout, &(struct hit){ .record = record, .size = (uint32_t)size });
}

/* A format file, then "~", then text that serves as a line and as a record. */
FUZZ_TARGET(tracepoints)
{
	char *text = input->data, *description = strsep(&text, "~");
	struct record_layout *layout = layout_new(OWN_MACHINE, 16);
	AUTO_BUFFER struct buffer record = { 0 };
	struct format format;
	struct line line;

	if (format_parse(&format, description) && format.size <= UINT16_MAX && text) {
		size_t size = input->length - (size_t)(text - input->data);

		for (size_t i = 0; i < format.count; i++)
			layout_add_field(layout, &format.fields[i], true);
		if (line_parse(&line, text) && line_encode(&line, &format, &record))
			decode_record(layout, record.data, record.length);
		if (size >= format.size)
			decode_record(layout, text, size);
	}
	free(format.fields);
	layout_free(layout);
}

/* Whatever is accepted must decode within its record, whichever of its reads have failed. */
FUZZ_TARGET(kernel_arguments)
{
	struct record_layout *layout = layout_new(OWN_MACHINE, 100);
	AUTO_ARGUMENTS struct arguments arguments = { 0 };
	AUTO_BUFFER struct buffer record = { 0 };
	struct error error = { 0 };

	layout->in_kernel = true;
	if (arguments_parse(&arguments, input->data, LABEL_BY_POSITION, &error) &&
	    layout_add_values(layout, &arguments, AT_BOTH, &(struct naming){ 0 }, &error)) {
		AUTO_FREE struct binding *bindings =
			allocate(layout->slot_count, sizeof(*bindings));

		for (size_t i = 0; i < layout->slot_count; i++) {
			const struct slot *slot = &layout->slots[i];
			bool has_failed = slot->priming == PRIMED_WITH_1 &&
					  input->data[i % input->length] & 1;

			bindings[i] = (struct binding){ (uint32_t)record.length, slot->size };
			memset(buffer_reserve(&record, slot->size), has_failed ? 1 : 0x7f,
			       slot->size);
			record.length += slot->size;
		}
		decode_all(layout, &(struct hit){ .record = (const uint8_t *)record.data,
						  .bindings = bindings,
						  .has_primer = true });
	}
	layout_free(layout);
}

FUZZ_TARGET(kallsyms)
{
	AUTO_KALLSYMS struct kallsyms symbols = { 0 };

	kallsyms_parse(&symbols, text_copy(input->data));
	kallsyms_sort(&symbols);
	for (size_t i = 0; i < symbols.count; i++)
		kallsyms_function_at(&symbols, symbols.items[i].address + i);
}
