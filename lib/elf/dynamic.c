/* What the dynamic loader reads: needed libraries, and relocations. */
#include "elf/elf.h"

enum { MAX_STRINGS = 4096, MAX_RELOCATION_SECTIONS = 8 };

bool dynamic_find(struct cursor *entries, size_t word, uint64_t tag, uint64_t *value)
{
	for (uint64_t each; (each = take(entries, word)) != DT_NULL;) {
		*value = take(entries, word);
		if (each == tag)
			return true;
	}
	return false;
}

uint64_t dynamic_value(const struct buffer *entries, size_t word, uint64_t tag)
{
	struct cursor in = cursor_over(entries, 0);
	uint64_t value;

	return dynamic_find(&in, word, tag, &value) ? value : 0;
}

/* Each string is read by itself, as the table also holds the name of every symbol. */
struct strings elf_dynamic_strings(const struct elf *elf, uint64_t tag)
{
	const Elf64_Shdr *section = elf_section_of_type(elf, SHT_DYNAMIC),
			 *names = elf_linked_section(elf, section);
	AUTO_BUFFER struct buffer entries = { 0 };
	AUTO_BUFFER struct buffer name = { 0 };
	struct strings found = { 0 };
	uint64_t value;

	if (!names || !elf_read_section(elf, section, &entries, NULL))
		return found;
	for (struct cursor in = cursor_over(&entries, 0);
	     found.count < MAX_STRINGS && dynamic_find(&in, elf->word, tag, &value);)
		if (value < names->sh_size &&
		    elf_read(elf, names->sh_offset + value, MIN(names->sh_size - value, PATH_MAX),
			     &name, NULL))
			strings_take(&found, text_copy(name.data));
	return found;
}

static bool next_section(struct relocation_reader *reader)
{
	const struct elf *elf = reader->elf;

	while (reader->next_section < elf->section_count &&
	       reader->sections_read < MAX_RELOCATION_SECTIONS) {
		const Elf64_Shdr *section = &elf->sections[reader->next_section++];

		if ((section->sh_type == SHT_RELA || section->sh_type == SHT_REL) &&
		    (section->sh_flags & SHF_ALLOC)) {
			elf_read_section(elf, section, &reader->bytes, NULL);
			reader->in = cursor_over(&reader->bytes, 0);
			reader->has_addends = section->sh_type == SHT_RELA;
			reader->sections_read++;
			return true;
		}
	}
	buffer_free(&reader->bytes);
	return false;
}

bool relocation_next(struct relocation_reader *reader, struct relocation_entry *entry)
{
	size_t word = reader->elf->word;
	unsigned type_bits = word == 8 ? 32 : 8;

	while (!reader->in.left)
		if (!next_section(reader))
			return false;
	entry->vaddr = take(&reader->in, word);
	uint64_t info = take(&reader->in, word);

	entry->type = low_bits(info, type_bits);
	entry->symbol_index = info >> type_bits;
	entry->addend = reader->has_addends ? take(&reader->in, word) : 0;
	return true;
}

static bool has_resolver(const struct elf *elf, const struct relocation_entry *entry)
{
	return elf->machine && entry->type == elf->machine->irelative_relocation;
}

/* Without an addend in the relocation, as on i386, the slot itself holds it. */
static uint64_t resolver_of(const struct elf *elf, const struct relocation_entry *entry)
{
	uint64_t file_offset, addend = entry->addend;

	if (!addend && elf_file_offset(elf, entry->vaddr, 0, &file_offset))
		read_at(elf->fd, &addend, elf->word, file_offset);
	return addend;
}

void elf_read_relocations(const struct elf *elf, struct relocations *relocations)
{
	const Elf64_Shdr *dynsym = elf_section_of_type(elf, SHT_DYNSYM);
	size_t symbol_size = elf->word == 8 ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
	AUTO_BUFFER struct buffer symbols = { 0 };
	struct relocation_reader reader = { .elf = elf };

	*relocations = (struct relocations){ 0 };
	elf_read_section(elf, dynsym, &symbols, NULL);
	elf_read_section(elf, elf_linked_section(elf, dynsym), &relocations->names, NULL);
	for (struct relocation_entry entry; relocation_next(&reader, &entry);) {
		struct relocation relocation = { .vaddr = entry.vaddr };
		struct cursor symbol = cursor_over(&symbols, entry.symbol_index * symbol_size);
		uint64_t name = take(&symbol, 4);

		if (has_resolver(elf, &entry))
			relocation.resolver_vaddr = resolver_of(elf, &entry);
		else if (!entry.addend && name && name < relocations->names.length)
			relocation.name = relocations->names.data + name;
		if (relocation.name || relocation.resolver_vaddr)
			*APPEND(relocations->items, relocations->count) = relocation;
	}
}

/* GNU ld also writes such a pointer into its slot, but lld leaves a zero there. */
void elf_relocate(const struct elf *elf, uint64_t vaddr, struct buffer *bytes)
{
	struct relocation_reader reader = { .elf = elf };

	for (struct relocation_entry entry; relocation_next(&reader, &entry);) {
		uint64_t inside = entry.vaddr - vaddr;

		if (entry.addend && !entry.symbol_index && !has_resolver(elf, &entry) &&
		    inside < bytes->length && bytes->length - inside >= elf->word)
			memcpy(bytes->data + inside, &entry.addend, elf->word);
	}
}

void relocations_free(struct relocations *relocations)
{
	free(relocations->items);
	buffer_free(&relocations->names);
	*relocations = (struct relocations){ 0 };
}
