/*
 * Go keeps a table of its functions for tracebacks, so even a stripped program has their names.
 * After a header comes a list of (entry, offset of a record) pairs, and each record starts with
 * the entry again and the offset of the name. Since Go 1.18 entries count from the start of
 * Go's code, which under cgo is not that of .text.
 */
#include "elf/symtab.h"

#define GO_1_2 0xfffffffbU
#define GO_1_16 0xfffffffaU
#define GO_1_18 0xfffffff0U
#define GO_1_20 0xfffffff1U

enum { IS_ASSEMBLY = 4, MODULE_TEXT_WORD = 22, MAX_NAME = 4096 };
enum { SEARCH_CHUNK = 65536, MAX_SEARCHED = 256 * MIB };

/*
 * On 32-bit ARM, Go splits its code here, and an outside linker may put stubs between the parts.
 * The table's offsets leave those out.
 */
enum { ARM_SECTION_LIMIT = 28 * MIB };

struct layout {
	uint64_t magic, count, text, names, records, pairs;
	uint64_t trusted_end; /* addresses past this may be wrong */
	size_t entry_size;
};

bool elf_is_go(const struct elf *elf)
{
	return elf_section(elf, ".note.go.buildid") || elf_section(elf, ".go.buildinfo") ||
	       elf_section(elf, ".gopclntab");
}

/* The header starts with the magic number, two zeros, the size of an instruction and of a word. */
static bool is_header(struct cursor in, size_t word)
{
	uint64_t magic = take(&in, 4), zeros = take(&in, 2), instruction_size = take(&in, 1),
		 word_size = take(&in, 1);

	return (magic == GO_1_2 || magic == GO_1_16 || magic == GO_1_18 || magic == GO_1_20) &&
	       !zeros && instruction_size <= 4 && word_size == word;
}

/* An outside linker may have merged the table into .data.rel.ro, so its start is searched for. */
static bool find_table(const struct elf *elf, Elf64_Shdr *table)
{
	static const char *const homes[] = { ".gopclntab", ".data.rel.ro.gopclntab",
					     ".data.rel.ro" };
	AUTO_BUFFER struct buffer chunk = { 0 };
	const Elf64_Shdr *home = NULL;

	for (size_t i = 0; !home && i < LENGTH(homes); i++)
		home = elf_section(elf, homes[i]);
	if (!home || home->sh_type == SHT_NOBITS)
		return false;
	for (uint64_t at = 0; at < MIN(home->sh_size, MAX_SEARCHED); at += elf->word) {
		if (at % SEARCH_CHUNK == 0 &&
		    !elf_read(elf, home->sh_offset + at, MIN(home->sh_size - at, SEARCH_CHUNK + 8),
			      &chunk, NULL))
			return false;
		if (is_header(cursor_over(&chunk, at % SEARCH_CHUNK), elf->word)) {
			*table = (Elf64_Shdr){ .sh_addr = home->sh_addr + at,
					       .sh_offset = home->sh_offset + at,
					       .sh_size = home->sh_size - at };
			return true;
		}
	}
	return false;
}

static bool read_layout(const struct buffer *table, size_t word, struct layout *layout)
{
	struct cursor in = cursor_over(table, 0);
	uint64_t magic = take(&in, 4);
	bool relative = magic == GO_1_18 || magic == GO_1_20;

	take(&in, 4);
	*layout = (struct layout){ .magic = magic,
				   .count = take(&in, word),
				   .pairs = 8 + word,
				   .trusted_end = UINT64_MAX,
				   .entry_size = relative ? 4 : word };
	if (magic != GO_1_2) {
		take(&in, word);
		layout->text = relative ? take(&in, word) : 0;
		layout->names = take(&in, word);
		take_bytes(&in, 3 * word);
		layout->pairs = layout->records = take(&in, word);
	}
	return !in.failed && layout->count < table->length / 8 && layout->pairs < table->length;
}

/* From Go 1.26 the start of the code is recorded only in the runtime's module data. */
static uint64_t module_text(const struct elf *elf)
{
	const Elf64_Shdr *module = elf_section(elf, ".go.module");
	uint64_t inside = MODULE_TEXT_WORD * elf->word;
	AUTO_BUFFER struct buffer text = { 0 };

	if (!module || !elf_read(elf, module->sh_offset + inside, elf->word, &text, NULL))
		return 0;
	elf_relocate(elf, module->sh_addr + inside, &text);
	return load_unsigned((const uint8_t *)text.data, elf->word);
}

static bool names_function(const struct buffer *table, const char *name)
{
	return memmem(table->data, table->length, name, strlen(name) + 1) != NULL;
}

/*
 * Go 1.17 began to pass arguments in registers, but kept the table of Go 1.16. So did Go 1.19 on
 * riscv64, with that of 1.18. A function that came with the newer runtime tells them apart.
 */
static bool uses_registers(const struct buffer *table, const struct layout *layout,
			   const struct elf *elf)
{
	if (layout->magic == GO_1_16)
		return names_function(table, "runtime.spillArgs");
	if (layout->magic == GO_1_18 && elf->header.e_machine == EM_RISCV)
		return names_function(table, "runtime.(*gcCPULimiterState).update");
	return layout->magic != GO_1_2 && elf->word == 8;
}

/* The number for the kind "wrapper" differs between releases, and this is one in all of them. */
#define KNOWN_WRAPPER "runtime.(*errorString).Error"

static void mark_wrappers(struct symbol *symbols, const struct buffer *kinds)
{
	char wrapper = 0;

	for (size_t i = 0; i < kinds->length && !wrapper; i++)
		if (strcmp(symbols[i].name, KNOWN_WRAPPER) == 0)
			wrapper = kinds->data[i];
	for (size_t i = 0; i < kinds->length && wrapper; i++)
		symbols[i].is_wrapper = kinds->data[i] == wrapper;
}

static bool is_cgo_stub(const char *name)
{
	const char *function = strrchr(name, '.');

	return function &&
	       (starts_with(function, "._Cfunc_") || starts_with(function, "._C2func_") ||
		strcmp(function, "._cgo_cmalloc") == 0);
}

static bool add_functions(struct symtab *symtab, const struct buffer *table,
			  const struct layout *layout, bool with_names)
{
	struct cursor pairs = cursor_over(table, layout->pairs);
	AUTO_BUFFER struct buffer kinds = { 0 }; /* of the functions that we add */

	symtab->go_start = symtab->go_end = layout->text + take(&pairs, layout->entry_size);
	for (uint64_t i = 0; i < layout->count; i++) {
		struct cursor record =
			cursor_over(table, layout->records + take(&pairs, layout->entry_size));
		uint64_t vaddr = layout->text + take(&record, layout->entry_size),
			 name = layout->names + take(&record, 4);
		uint64_t end = layout->text + take(&pairs, layout->entry_size);

		if (pairs.failed || record.failed || vaddr != symtab->go_end || end < vaddr ||
		    name >= table->length)
			return false;
		symtab->go_end = end;
		take_bytes(&record, layout->magic == GO_1_20 ? 32 : 28);
		char kind = (char)take(&record, 1);
		bool is_assembly = take(&record, 1) & IS_ASSEMBLY;

		if (!with_names || end == vaddr || end > layout->trusted_end)
			continue;
		size_t length = strnlen(table->data + name, MAX_NAME);

		if (length == MAX_NAME)
			continue;
		buffer_add_char(&kinds, kind);
		*APPEND(symtab->items, symtab->count) =
			(struct symbol){ .name = table->data + name,
					 .vaddr = vaddr,
					 .size = end - vaddr,
					 .length = (uint32_t)length,
					 .kind = SYMBOL_FUNCTION,
					 .takes_stack_arguments =
						 is_assembly || is_cgo_stub(table->data + name) };
	}
	if (kinds.length)
		mark_wrappers(symtab->items + symtab->count - kinds.length, &kinds);
	return true;
}

bool symtab_add_go(struct symtab *symtab, const struct elf *elf, bool with_names,
		   struct error *error)
{
	struct buffer table = { 0 };
	struct layout layout;
	Elf64_Shdr section;
	uint64_t unused;

	if (!find_table(elf, &section))
		return true;
	bool was_read = elf_read_section(elf, &section, &table, error);

	strings_take(&symtab->storage, table.data);
	elf_relocate(elf, section.sh_addr, &table);
	if (!was_read || !read_layout(&table, elf->word, &layout))
		return was_read;
	symtab->go_uses_registers = uses_registers(&table, &layout, elf);
	symtab->go_receiver_is_first = layout.magic == GO_1_20;
	if (layout.magic == GO_1_18 || layout.magic == GO_1_20) {
		layout.text = layout.text ? layout.text : module_text(elf);
		/* A guess at the start of the code could put a probe inside an instruction. */
		if (!layout.text || !elf_file_offset(elf, layout.text, PF_X, &unused))
			return true;
		if (elf->header.e_machine == EM_ARM)
			layout.trusted_end = layout.text + ARM_SECTION_LIMIT;
	}
	return add_functions(symtab, &table, &layout, with_names) ||
	       elf_corrupt(elf, "its Go function table is not valid", error);
}
