/* What the dynamic loader reads: needed libraries, and relocations. */
#include "elf/elf.h"

enum { MAX_STRINGS = 4096, MAX_RELOCATION_SECTIONS = 8 };

struct strings elf_dynamic_strings(const struct elf *elf, uint64_t tag)
{
	const Elf64_Shdr *section = elf_section_of_type(elf, SHT_DYNAMIC);
	AUTO_BUFFER struct buffer entries = { 0 };
	AUTO_BUFFER struct buffer names = { 0 };
	struct strings found = { 0 };

	if (!elf_read_section(elf, section, &entries, NULL) ||
	    !elf_read_section(elf, elf_linked_section(elf, section), &names, NULL))
		return found;
	for (struct cursor in = cursor_over(&entries, 0); in.left && found.count < MAX_STRINGS;) {
		uint64_t entry_tag = take(&in, elf->word), value = take(&in, elf->word);

		if (entry_tag == tag && value < names.length)
			strings_take(&found, text_slice(names.data + value, PATH_MAX));
	}
	return found;
}

/* Without an addend in the relocation, as on i386, the slot itself holds it. */
static uint64_t stored_addend(const struct elf *elf, uint64_t vaddr)
{
	uint64_t file_offset, addend = 0;

	return elf_file_offset(elf, vaddr, 0, &file_offset) &&
			       read_at(elf->fd, &addend, elf->word, file_offset)
		       ? addend
		       : 0;
}

static void add_relocations(const struct elf *elf, const Elf64_Shdr *section,
			    const struct buffer *symbols, struct relocations *relocations)
{
	size_t symbol_size = elf->word == 8 ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
	unsigned type_bits = elf->word == 8 ? 32 : 8;
	AUTO_BUFFER struct buffer entries = { 0 };

	elf_read_section(elf, section, &entries, NULL);
	for (struct cursor in = cursor_over(&entries, 0); in.left;) {
		struct relocation relocation = { .vaddr = take(&in, elf->word) };
		uint64_t info = take(&in, elf->word);
		uint64_t addend = section->sh_type == SHT_RELA ? take(&in, elf->word) : 0;
		struct cursor symbol = cursor_over(symbols, (info >> type_bits) * symbol_size);
		uint64_t name = take(&symbol, 4);

		if (elf->machine && low_bits(info, type_bits) == elf->machine->irelative_relocation)
			relocation.resolver_vaddr =
				addend ? addend : stored_addend(elf, relocation.vaddr);
		else if (!addend && name && name < relocations->names.length)
			relocation.name = relocations->names.data + name;
		if (relocation.name || relocation.resolver_vaddr)
			*APPEND(relocations->items, relocations->count) = relocation;
	}
}

void elf_read_relocations(const struct elf *elf, struct relocations *relocations)
{
	const Elf64_Shdr *dynsym = elf_section_of_type(elf, SHT_DYNSYM);
	AUTO_BUFFER struct buffer symbols = { 0 };
	size_t sections = 0;

	*relocations = (struct relocations){ 0 };
	elf_read_section(elf, dynsym, &symbols, NULL);
	elf_read_section(elf, elf_linked_section(elf, dynsym), &relocations->names, NULL);
	FOR_EACH(const Elf64_Shdr *, section, elf->sections, elf->section_count)
		if ((section->sh_type == SHT_RELA || section->sh_type == SHT_REL) &&
		    (section->sh_flags & SHF_ALLOC) && sections++ < MAX_RELOCATION_SECTIONS)
			add_relocations(elf, section, &symbols, relocations);
}

void relocations_free(struct relocations *relocations)
{
	free(relocations->items);
	buffer_free(&relocations->names);
	*relocations = (struct relocations){ 0 };
}
