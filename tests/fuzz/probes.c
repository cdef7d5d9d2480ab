/* Definitions, filters and markers. */
#include "../../bin/sdtprobe/marker.h"
#include "../../bin/sdtprobe/operand.h"
#include "fuzz.h"
#include "probes/definition.h"
#include "types/filter.h"

static const struct elf fuzzed_machines[] = {
	{ .word = 8,
	  .header = { .e_machine = EM_X86_64, .e_type = ET_EXEC },
	  .machine = &machine_x86_64 },
	{ .word = 4, .header.e_machine = EM_386, .machine = &machine_i386 },
	{ .word = 8, .header.e_machine = EM_AARCH64, .machine = &machine_arm64 },
	{ .word = 4, .header.e_machine = EM_ARM, .machine = &machine_arm },
	{ .word = 8, .header.e_machine = EM_RISCV, .machine = &machine_riscv64 },
};

static void parse_operands(struct binary *binary, const struct sdt_note *note)
{
	struct operand_source source = { .binary = binary };
	AUTO_BUFFER struct buffer out = { 0 };
	struct operands operands;

	operands_parse(&operands, note, &source);
	for (size_t i = 0; i < operands.count; i++)
		if (!operands.places[i].unavailable)
			place_write(&out, &operands.places[i], 0);
	dictionary_free(&source.variables);
}

FUZZ_TARGET(notes)
{
	struct binary *binary = as_binary(input);
	struct sdt_notes notes = { 0 };

	if (binary && elf_read_sdt_notes(&binary->elf, &notes, NULL))
		for (size_t i = 0; i < notes.count; i++)
			parse_operands(binary, &notes.items[i]);
	sdt_notes_free(&notes);
	binary_free(binary);
}

FUZZ_TARGET(operands)
{
	for (size_t i = 0; i < LENGTH(fuzzed_machines); i++) {
		struct symbol variable = { .name = "table", .vaddr = 0x4000, .kind = SYMBOL_DATA };
		struct binary binary = { .elf = fuzzed_machines[i],
					 .has_symbols = true,
					 .symtab = { .items = &variable, .count = 1 } };

		parse_operands(&binary, &(struct sdt_note){ .operands = input->data });
	}
}

/* Whatever is accepted must decode within its record, and write one line that holds no :string. */
static void use_layout(const struct record_layout *layout)
{
	AUTO_FREE struct binding *bindings = allocate(layout->slot_count, sizeof(*bindings));
	AUTO_BUFFER struct buffer out = { 0 };
	uint32_t size = 0;

	buffer_add_text(&out, "");
	for (size_t i = 0; i < layout->slot_count; size += layout->slots[i++].size) {
		bindings[i] = (struct binding){ size, layout->slots[i].size };
		slot_write(&out, &layout->slots[i], DIALECT_MODERN);
	}
	if (size > MAX_RECORDED_BYTES || strstr(out.data, ":string") || strpbrk(out.data, "\n#;"))
		abort();
	AUTO_FREE uint8_t *record = memset(allocate(size, 1), 'a', size);
	const struct hit hit = { record, bindings, .cuts_last_word = true,
				 .page_check = &(struct page_check){ 0 } };

	for (size_t i = 0; i < layout->value_count; i++) {
		struct cell cell = value_decode(layout, &layout->values[i], &hit);

		cell_write_text(&out, &cell, 0);
		cell_write_json(&out, &cell);
	}
}

FUZZ_TARGET(definitions)
{
	struct record_layout *layout =
		layout_new(fuzzed_machines[input->length % LENGTH(fuzzed_machines)].machine, 100);
	AUTO_ARGUMENTS struct arguments arguments = { 0 };
	AUTO_PATTERN struct marker_pattern pattern;
	struct definition definition;
	struct error error = { 0 };

	pattern_parse(&pattern, input->data, &(struct error){ 0 });
	for (enum definition_reading reading = LONG_READING; reading <= SHORT_READING; reading++) {
		definition_parse(&definition, input->data, reading, &(struct error){ 0 });
		definition_free(&definition);
	}
	if (arguments_parse(&arguments, input->data, LABEL_BY_POSITION, &error) &&
	    layout_add_values(layout, &arguments, AT_BOTH, &(struct naming){ 0 }, &error))
		use_layout(layout);
	layout_free(layout);
}

FUZZ_TARGET(filters)
{
	const struct cell cells[] = { bytes_cell("text", 4, true), text_cell(""),
				      number_cell(CELL_SIGNED, -1), UNKNOWN_CELL };
	struct filter filter = { 0 };

	looks_like_filter(input->data);
	if (filter_parse(&filter, input->data, NULL))
		for (size_t i = 0; i < LENGTH(cells); i++)
			filter_judge(&filter, &cells[i]);
	filter_free(&filter);
}
