/* The loader binds a name to the first file that exports it, which may not be the probed one. */
#include "uprobe.h"

static bool is_exported_function(const struct symbol *symbol)
{
	return symbol->kind <= SYMBOL_IFUNC && !symbol->is_local;
}

bool binary_exports(const struct binary *binary, const char *name)
{
	struct symtab symtab = { 0 };
	bool exports = false;

	symtab_add(&symtab, &binary->elf, SHT_DYNSYM, false, NULL);
	FOR_EACH(const struct symbol *, symbol, symtab.items, symtab.count)
		exports |= is_exported_function(symbol) && strcmp(symbol->name, name) == 0;
	symtab_free(&symtab);
	return exports;
}

static void add_exports(struct interposers *interposers, const struct binary *binary)
{
	char *path = strings_take(&interposers->paths, text_copy(binary->elf.path));
	struct symtab symtab = { 0 };

	symtab_add(&symtab, &binary->elf, SHT_DYNSYM, false, NULL);
	FOR_EACH(const struct symbol *, symbol, symtab.items, symtab.count)
		if (is_exported_function(symbol) && !interposer_of(interposers, symbol->name))
			dictionary_put(&interposers->by_name, text_key(symbol->name), path);
	symtab_free(&symtab);
}

struct interposers interposers_find(const struct uprobes_options *options,
				    const struct binary *binary)
{
	struct interposers interposers = { 0 };
	struct binaries loaded = { 0 };
	size_t position = 0;

	/* A program comes first, and nothing interposes on it. */
	if (binary->elf.header.e_type == ET_DYN)
		file_search_add_loaded(&options->searches[0], &loaded);
	while (position < loaded.count && !binary_is_same(loaded.items[position], binary))
		position++;
	for (size_t i = 0; position < loaded.count && i < position; i++)
		add_exports(&interposers, loaded.items[i]);
	binaries_free(&loaded);
	return interposers;
}

const char *interposer_of(const struct interposers *interposers, const char *name)
{
	return dictionary_get(&interposers->by_name, text_key(name));
}

void interposers_free(struct interposers *interposers)
{
	dictionary_free(&interposers->by_name);
	strings_free(&interposers->paths);
}

struct odd_slots odd_slots_find(const struct uprobes_options *options, const struct binary *binary)
{
	struct interposers interposers = interposers_find(options, binary);
	struct relocations relocations;
	struct odd_slots slots = { 0 };

	elf_read_relocations(&binary->elf, &relocations);
	FOR_EACH(const struct relocation *, slot, relocations.items, relocations.count) {
		if (!slot->name || !slot->vaddr)
			continue;
		if (interposer_of(&interposers, slot->name))
			set_add(&slots.interposed, slot->vaddr);
		if (name_uses_return_address(slot->name))
			set_add(&slots.using_return_address, slot->vaddr);
	}
	relocations_free(&relocations);
	interposers_free(&interposers);
	return slots;
}

void odd_slots_free(struct odd_slots *slots)
{
	map_free(&slots->interposed);
	map_free(&slots->using_return_address);
}
