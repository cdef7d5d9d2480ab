/* What the dynamic loader reads: needed libraries, and relocations. */
#include "elf/elf.h"

enum { MAX_STRINGS = 4096, MAX_RELOCATION_SECTIONS = 8, MAX_SLOTS = 64 };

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

static bool is_irelative(const struct elf *elf, uint64_t type)
{
	enum { X86_64 = 37, I386 = 42, AARCH64 = 1032 };
	uint16_t machine = elf->header.e_machine;

	return type == (machine == EM_X86_64 ? X86_64 : machine == EM_386 ? I386 : AARCH64);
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

uint64_t *elf_choice_slots(const struct elf *elf, const char *name, uint64_t resolver_vaddr,
			   size_t *count)
{
	const Elf64_Shdr *dynsym = elf_section_of_type(elf, SHT_DYNSYM);
	size_t symbol_size = elf->word == 8 ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym), sections = 0;
	AUTO_BUFFER struct buffer symbols = { 0 };
	AUTO_BUFFER struct buffer names = { 0 };
	AUTO_BUFFER struct buffer entries = { 0 };
	uint64_t *slots = NULL;

	*count = 0;
	elf_read_section(elf, dynsym, &symbols, NULL);
	elf_read_section(elf, elf_linked_section(elf, dynsym), &names, NULL);
	for (size_t i = 0; i < elf->section_count; i++) {
		const Elf64_Shdr *section = &elf->sections[i];

		if ((section->sh_type != SHT_RELA && section->sh_type != SHT_REL) ||
		    !(section->sh_flags & SHF_ALLOC) || sections++ >= MAX_RELOCATION_SECTIONS ||
		    !elf_read_section(elf, section, &entries, NULL))
			continue;
		for (struct cursor in = cursor_over(&entries, 0); in.left && *count < MAX_SLOTS;) {
			uint64_t vaddr = take(&in, elf->word), info = take(&in, elf->word);
			uint64_t addend = section->sh_type == SHT_RELA ? take(&in, elf->word) : 0;
			unsigned type_bits = elf->word == 8 ? 32 : 8;
			struct cursor symbol =
				cursor_over(&symbols, (info >> type_bits) * symbol_size);
			uint64_t name_offset = take(&symbol, 4);

			if (is_irelative(elf, low_bits(info, type_bits))
				    ? resolver_vaddr &&
					      (addend ? addend : stored_addend(elf, vaddr)) ==
						      resolver_vaddr
				    : !addend && name_offset < names.length &&
					      strcmp(names.data + name_offset, name) == 0)
				*APPEND(slots, *count) = vaddr;
		}
	}
	return slots;
}
