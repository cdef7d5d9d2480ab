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

struct layout {
	uint64_t magic, count, text, names, records, pairs;
	size_t entry_size;
};

bool elf_is_go(const struct elf *elf)
{
	return elf_section(elf, ".note.go.buildid") || elf_section(elf, ".go.buildinfo") ||
	       elf_section(elf, ".gopclntab");
}

static bool read_layout(const struct buffer *table, uint64_t start, size_t word,
			struct layout *layout)
{
	struct cursor in = cursor_over(table, start);
	uint64_t magic = take(&in, 4);
	bool relative = magic == GO_1_18 || magic == GO_1_20;

	if ((!relative && magic != GO_1_16 && magic != GO_1_2) || take(&in, 2) != 0 ||
	    take(&in, 1) > 4 || take(&in, 1) != word)
		return false;
	*layout = (struct layout){
		magic, take(&in, word), 0, start, start, start + 8 + word, relative ? 4 : word
	};
	if (magic != GO_1_2) {
		take(&in, word);
		layout->text = relative ? take(&in, word) : 0;
		layout->names += take(&in, word);
		take_bytes(&in, 3 * word);
		layout->pairs = layout->records += take(&in, word);
	}
	return !in.failed && layout->count < table->length / 8 && layout->pairs < table->length;
}

/* From Go 1.26 the start of the code is recorded only in the runtime's module data. */
static uint64_t module_text(const struct elf *elf)
{
	const Elf64_Shdr *module = elf_section(elf, ".go.module");
	uint64_t text = 0;

	return module && read_at(elf->fd, &text, elf->word,
				 module->sh_offset + MODULE_TEXT_WORD * elf->word)
		       ? text
		       : 0;
}

static bool add_functions(struct symtab *symtab, const struct buffer *table,
			  const struct layout *layout, bool with_names)
{
	struct cursor pairs = cursor_over(table, layout->pairs);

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
		take_bytes(&record, layout->magic == GO_1_20 ? 33 : 29);
		if (!with_names || end == vaddr)
			continue;
		size_t length = strnlen(table->data + name, MAX_NAME);

		if (length < MAX_NAME)
			*APPEND(symtab->items, symtab->count) =
				(struct symbol){ .name = table->data + name,
						 .vaddr = vaddr,
						 .size = end - vaddr,
						 .length = (uint32_t)length,
						 .kind = SYMBOL_FUNCTION,
						 .takes_stack_arguments =
							 take(&record, 1) & IS_ASSEMBLY };
	}
	return true;
}

bool symtab_add_go(struct symtab *symtab, const struct elf *elf, bool with_names,
		   struct error *error)
{
	/* An outside linker may have merged the table into the last of these. */
	static const char *const homes[] = { ".gopclntab", ".data.rel.ro.gopclntab",
					     ".data.rel.ro" };
	const Elf64_Shdr *section = NULL;
	struct buffer table = { 0 };
	struct layout layout;
	uint64_t start = 0, unused;

	for (size_t i = 0; !section && i < LENGTH(homes); i++)
		section = elf_section(elf, homes[i]);
	bool was_read = elf_read_section(elf, section, &table, error);

	strings_take(&symtab->storage, table.data);
	while (start < table.length && !read_layout(&table, start, elf->word, &layout))
		start += elf->word;
	if (start >= table.length)
		return was_read;
	symtab->go_uses_registers = layout.entry_size == 4 && elf->word == 8;
	if (layout.magic == GO_1_18 || layout.magic == GO_1_20) {
		layout.text = layout.text ? layout.text : module_text(elf);
		/* The loader fills it in. A guess could put a probe inside an instruction. */
		if (!layout.text || !elf_file_offset(elf, layout.text, PF_X, &unused))
			return true;
	}
	return add_functions(symtab, &table, &layout, with_names) ||
	       elf_corrupt(elf, "its Go function table is not valid", error);
}
