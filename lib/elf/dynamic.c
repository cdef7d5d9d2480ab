/* What the dynamic loader reads: needed libraries, and relocations. */
#include "elf/elf.h"

enum { MAX_STRINGS = 4096, MAX_RELOCATION_SECTIONS = 8 };

/* Each string is read by itself, as the table also holds the name of every symbol. */
struct strings elf_dynamic_strings(const struct elf *elf, uint64_t tag)
{
	const Elf64_Shdr *section = elf_section_of_type(elf, SHT_DYNAMIC),
			 *names = elf_linked_section(elf, section);
	AUTO_BUFFER struct buffer entries = { 0 };
	AUTO_BUFFER struct buffer name = { 0 };
	struct strings found = { 0 };

	if (!names || !elf_read_section(elf, section, &entries, NULL))
		return found;
	for (struct cursor in = cursor_over(&entries, 0); in.left && found.count < MAX_STRINGS;) {
		uint64_t entry_tag = take(&in, elf->word), value = take(&in, elf->word);

		if (entry_tag == DT_NULL)
			break;
		if (entry_tag == tag && value < names->sh_size &&
		    elf_read(elf, names->sh_offset + value, MIN(names->sh_size - value, PATH_MAX),
			     &name, NULL))
			strings_take(&found, text_copy(name.data));
	}
	return found;
}

/* One entry of a relocation section. */
struct entry {
	uint64_t vaddr, type, symbol_index, addend;
};

/* Steps through the entries of all the relocation sections that the loader reads. */
struct entries {
	const struct elf *elf;
	size_t next_section, sections_read;
	struct buffer bytes;
	struct cursor in;
	bool have_addends;
};

static bool next_section(struct entries *entries)
{
	const struct elf *elf = entries->elf;

	while (entries->next_section < elf->section_count &&
	       entries->sections_read < MAX_RELOCATION_SECTIONS) {
		const Elf64_Shdr *section = &elf->sections[entries->next_section++];

		if ((section->sh_type == SHT_RELA || section->sh_type == SHT_REL) &&
		    (section->sh_flags & SHF_ALLOC)) {
			elf_read_section(elf, section, &entries->bytes, NULL);
			entries->in = cursor_over(&entries->bytes, 0);
			entries->have_addends = section->sh_type == SHT_RELA;
			entries->sections_read++;
			return true;
		}
	}
	return false;
}

static bool next_entry(struct entries *entries, struct entry *entry)
{
	size_t word = entries->elf->word;
	unsigned type_bits = word == 8 ? 32 : 8;

	while (!entries->in.left)
		if (!next_section(entries))
			return false;
	entry->vaddr = take(&entries->in, word);
	uint64_t info = take(&entries->in, word);

	entry->type = low_bits(info, type_bits);
	entry->symbol_index = info >> type_bits;
	entry->addend = entries->have_addends ? take(&entries->in, word) : 0;
	return true;
}

static bool has_resolver(const struct elf *elf, const struct entry *entry)
{
	return elf->machine && entry->type == elf->machine->irelative_relocation;
}

/* Without an addend in the relocation, as on i386, the slot itself holds it. */
static uint64_t resolver_of(const struct elf *elf, const struct entry *entry)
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
	struct entries entries = { .elf = elf };

	*relocations = (struct relocations){ 0 };
	elf_read_section(elf, dynsym, &symbols, NULL);
	elf_read_section(elf, elf_linked_section(elf, dynsym), &relocations->names, NULL);
	for (struct entry entry; next_entry(&entries, &entry);) {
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
	buffer_free(&entries.bytes);
}

/* GNU ld also writes such a pointer into its slot, but lld leaves a zero there. */
void elf_relocate(const struct elf *elf, uint64_t vaddr, struct buffer *bytes)
{
	struct entries entries = { .elf = elf };

	for (struct entry entry; next_entry(&entries, &entry);) {
		uint64_t inside = entry.vaddr - vaddr;

		if (entry.addend && !entry.symbol_index && !has_resolver(elf, &entry) &&
		    inside < bytes->length && bytes->length - inside >= elf->word)
			memcpy(bytes->data + inside, &entry.addend, elf->word);
	}
	buffer_free(&entries.bytes);
}

void relocations_free(struct relocations *relocations)
{
	free(relocations->items);
	buffer_free(&relocations->names);
	*relocations = (struct relocations){ 0 };
}
