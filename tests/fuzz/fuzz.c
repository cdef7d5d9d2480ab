/* A libFuzzer target for each parser. FUZZ_TARGET picks one. */
#include "../../bin/sdtprobe/marker.h"
#include "../../bin/sdtprobe/operand.h"
#include "../../bin/uprobe/definition.h"
#include "proc/container.h"
#include "proc/maps.h"
#include "stream/line.h"
#include "stream/page.h"
#include "symbols/cache.h"
#include "symbols/perfmap.h"
#include "uprobes/filter.h"
#include "uprobes/plan.h"

#include <sys/mman.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static const struct elf machines[] = {
	{ .word = 8, .header = { .e_machine = EM_X86_64, .e_type = ET_EXEC } },
	{ .word = 4, .header.e_machine = EM_386 },
	{ .word = 8, .header.e_machine = EM_AARCH64 },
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

static struct binary *as_binary(const struct buffer *input)
{
	int fd = memfd_create("input", 0);

	write_all(fd, input->data, input->length);
	return binary_adopt(fd, "/input", &OWN_ROOT, NULL);
}

static void fuzz_elf(struct buffer *input)
{
	struct binary *binary = as_binary(input);
	struct frame_rule rule;
	size_t count;

	if (!binary)
		return;
	AUTO_STRINGS struct strings needed = elf_dynamic_strings(&binary->elf, DT_NEEDED);

	free(elf_choice_slots(&binary->elf, "strlen", 0x1000, &count));
	elf_fingerprint(&binary->elf);
	go_skip_stack_check(&binary->elf, binary->elf.header.e_entry % 4096);
	binary_read_symbols(binary, NULL);
	for (size_t i = 0; i < MIN(binary->symtab.count, 100); i++) {
		const struct symbol *symbol = &binary->symtab.items[i];

		binary_symbol_at(binary, symbol->vaddr);
		binary_frame_rule(binary, symbol->vaddr + symbol->size - 1, &rule);
	}
	binary_free(binary);
}

static void fuzz_notes(struct buffer *input)
{
	struct binary *binary = as_binary(input);
	struct sdt_notes notes = { 0 };

	if (binary && elf_read_sdt_notes(&binary->elf, &notes, NULL))
		for (size_t i = 0; i < notes.count; i++)
			parse_operands(binary, &notes.items[i]);
	sdt_notes_free(&notes);
	binary_free(binary);
}

static void fuzz_operands(struct buffer *input)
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

static void fuzz_definitions(struct buffer *input)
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

/* What a traced program may pass must come back whole, and hold nothing but text meanwhile. */
static void fuzz_strings(struct buffer *input)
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

static void fuzz_filters(struct buffer *input)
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

static void fuzz_pages(struct buffer *input)
{
	const struct field string = { .kind = FIELD_STRING, .offset = 4, .size = 4 };
	struct page page = page_open((const uint8_t *)input->data, input->length);
	struct event event;
	size_t length;

	while (page_next(&page, &event))
		event_text(&event, &string, &length);
}

/* A format file, then "~", then a line. */
static void fuzz_text(struct buffer *input)
{
	char *text = input->data, *description = strsep(&text, "~");
	AUTO_BUFFER struct buffer record = { 0 };
	struct format format;
	struct line line;

	if (format_parse(&format, description) && text && line_parse(&line, text))
		line_encode(&line, &format, &record);
	free(format.fields);
}

static void fuzz_maps(struct buffer *input)
{
	AUTO_MAPS struct maps maps = maps_parse(text_copy(input->data));
	char id[CONTAINER_SIZE];

	container_in_cgroups(input->data, id);
}

static void fuzz_perfmaps(struct buffer *input)
{
	struct perfmap map;

	perfmap_parse(&map, input->data, input->length);
	input->data = NULL;
	perfmap_find(&map, 0x1000);
	perfmap_free(&map);
}

/* Half of the inputs get a right checksum, or none would be read past it. */
static void fuzz_cache(struct buffer *input)
{
	AUTO_RECORD struct record record = { 0 };

	if (input->length % 2)
		buffer_printf(input, "end %016" PRIx64 "\n",
			      hash_bytes(0, input->data, input->length));
	if (record_parse(&record, "markers", input->data, input->length, NULL))
		record_number(record_find(&record, "file")[3]);
	input->data = NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	static const struct {
		const char *name;
		void (*run)(struct buffer *input);
	} targets[] = {
		{ "elf", fuzz_elf },	       { "notes", fuzz_notes },
		{ "operands", fuzz_operands }, { "definitions", fuzz_definitions },
		{ "filters", fuzz_filters },   { "pages", fuzz_pages },
		{ "text", fuzz_text },	       { "maps", fuzz_maps },
		{ "perfmaps", fuzz_perfmaps }, { "cache", fuzz_cache },
		{ "strings", fuzz_strings },
	};
	const char *name = getenv("FUZZ_TARGET");
	AUTO_BUFFER struct buffer input = { 0 };

	buffer_add(&input, bytes, size);
	for (size_t i = 0; name && i < LENGTH(targets); i++) {
		if (strcmp(name, targets[i].name) == 0) {
			targets[i].run(&input);
			return 0;
		}
	}
	abort();
}
