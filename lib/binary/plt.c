/*
 * The stubs through which a file calls other files have no symbols. Each jumps through a slot, and
 * the relocation of that slot has the name. The stubs are decoded, because their order need not
 * be that of the relocations.
 */
#include "binary/binary.h"
#include "code/instruction.h"

enum { MAX_NAME = 4096, MAX_NAME_BYTES = 16 * MIB };

/* Maps the address of each slot to its relocation. An IFUNC's gets the name of its resolver. */
static struct map name_slots(const struct relocations *relocations, const struct symtab *defined)
{
	struct map resolvers = { 0 }, slots = { 0 };

	FOR_EACH(struct symbol *, symbol, defined->items, defined->count)
		if (symbol->kind == SYMBOL_IFUNC && !map_get(&resolvers, symbol->vaddr))
			map_put(&resolvers, symbol->vaddr, symbol);
	FOR_EACH(struct relocation *, relocation, relocations->items, relocations->count) {
		const struct symbol *resolver = map_get(&resolvers, relocation->resolver_vaddr);

		if (!relocation->name && resolver)
			relocation->name = resolver->name;
		if (relocation->name)
			map_put(&slots, relocation->vaddr, relocation);
	}
	map_free(&resolvers);
	return slots;
}

static void add_stubs(struct symtab *stubs, const struct elf *elf, const Elf64_Shdr *section,
		      const struct map *slots)
{
	const Elf64_Shdr *got = elf_section(elf, ".got.plt");
	AUTO_BUFFER struct buffer code = { 0 };
	size_t name_bytes = 0;
	struct stub stub;

	if (!got)
		got = elf_section(elf, ".got");
	elf_read_section(elf, section, &code, NULL);
	for (uint64_t at = 0; at < code.length && name_bytes < MAX_NAME_BYTES; at += stub.size) {
		uint64_t vaddr = section->sh_addr + at;

		stub = stub_read(elf->machine, cursor_over(&code, at), vaddr,
				 got ? got->sh_addr : 0);
		const struct relocation *slot = map_get(slots, stub.slot_vaddr);

		if (!stub.slot_vaddr || !slot)
			continue;
		char *name = text_format("%.*s@plt", MAX_NAME, slot->name);

		name_bytes += strlen(name);
		*APPEND(stubs->items, stubs->count) =
			(struct symbol){ .name = strings_take(&stubs->storage, name),
					 .length = (uint32_t)strlen(name),
					 .vaddr = vaddr,
					 .size = stub.size,
					 .kind = SYMBOL_LABEL };
	}
}

void symtab_add_stubs(struct symtab *stubs, const struct elf *elf, const struct symtab *defined)
{
	static const char *const sections[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };
	struct relocations relocations;

	if (!elf->machine)
		return;
	elf_read_relocations(elf, &relocations);
	struct map slots = name_slots(&relocations, defined);

	for (size_t i = 0; i < LENGTH(sections); i++)
		add_stubs(stubs, elf, elf_section(elf, sections[i]), &slots);
	map_free(&slots);
	relocations_free(&relocations);
}
