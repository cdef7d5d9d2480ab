/* Definitions, filters and markers. */
#include "../../bin/sdtprobe/marker.h"
#include "../../bin/sdtprobe/operand.h"
#include "../../bin/uprobe/definition.h"
#include "fuzz.h"
#include "uprobes/filter.h"
#include "uprobes/plan.h"

static const struct elf machines[] = {
	{ .word = 8,
	  .header = { .e_machine = EM_X86_64, .e_type = ET_EXEC },
	  .machine = &machine_x86_64 },
	{ .word = 4, .header.e_machine = EM_386, .machine = &machine_i386 },
	{ .word = 8, .header.e_machine = EM_AARCH64, .machine = &machine_arm64 },
};

static void parse_operands(struct binary *binary, const struct sdt_note *note)
{
	struct operand_source source = { .binary = binary };
	AUTO_BUFFER struct buffer out = { 0 };
	struct operands operands;

	operands_parse(&operands, note, &source);
	for (size_t i = 0; i < operands.count; i++)
		if (!operands.places[i].unavailable)
			place_write(&out, &operands.places[i], operands.places[i].depth, 0);
	map_free(&source.variables);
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
	for (size_t i = 0; i < LENGTH(machines); i++) {
		struct symbol variable = { .name = "table", .vaddr = 0x4000, .kind = SYMBOL_DATA };
		struct binary binary = { .elf = machines[i],
					 .has_symbols = true,
					 .symtab = { .items = &variable, .count = 1 } };

		parse_operands(&binary, &(struct sdt_note){ .operands = input->data });
	}
}

/* Whatever is accepted must decode within its record, and write one line that holds no :string. */
static void use_recipe(const struct recipe *recipe)
{
	AUTO_FREE struct binding *bindings = allocate(recipe->slot_count, sizeof(*bindings));
	AUTO_BUFFER struct buffer out = { 0 };
	uint32_t size = 0;

	buffer_add_text(&out, "");
	for (size_t i = 0; i < recipe->slot_count; size += recipe->slots[i++].size) {
		bindings[i] = (struct binding){ size, recipe->slots[i].size };
		slot_write(&out, &recipe->slots[i], DIALECT_MODERN);
	}
	if (size > MAX_RECORDED_BYTES || strstr(out.data, ":string") || strpbrk(out.data, "\n#;"))
		abort();
	AUTO_FREE uint8_t *record = memset(allocate(size, 1), 'a', size);

	for (size_t i = 0; i < recipe->value_count; i++) {
		struct cell cell =
			value_decode(recipe, &recipe->values[i],
				     &(struct hit){ .record = record, .bindings = bindings });

		cell_write_text(&out, &cell, 0);
		cell_write_json(&out, &cell);
	}
}

FUZZ_TARGET(definitions)
{
	const struct elf *elf = &machines[input->length % LENGTH(machines)];
	struct recipe *recipe = recipe_new(elf, 100);
	AUTO_WANTED struct wanted wanted;
	struct definition definition;

	wanted_parse(&wanted, input->data, &(struct error){ 0 });
	definition_parse(&definition, input->data, &(struct error){ 0 });
	definition_free(&definition);
	if (recipe_parse(recipe, input->data, &(struct naming){ .elf = elf }, &(struct error){ 0 }))
		use_recipe(recipe);
	recipe_free(recipe);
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
