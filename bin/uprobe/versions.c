/* Of a function's versions only one is probed, since old ones often call the new. */
#include "uprobe.h"

/* The dynamic symbols of the traced files, in the order of loading. They are read when needed. */
struct imports {
	const struct uprobes_options *options;
	struct symtab symtab;
	bool were_read;
};

/* How early a traced file asks for this version: 0 if none does, and most for the program. */
static size_t demand_for(struct imports *imports, const struct symbol *version)
{
	struct symtab *symtab = &imports->symtab;
	struct binaries loaded = { 0 };

	for (size_t i = 0; !imports->were_read && i < imports->options->search_count; i++)
		file_search_add_loaded(&imports->options->searches[i], &loaded);
	for (size_t i = 0; i < loaded.count; i++)
		symtab_add(symtab, &loaded.items[i]->elf, SHT_DYNSYM, false, NULL);
	binaries_free(&loaded);
	imports->were_read = true;
	FOR_EACH(const struct symbol *, symbol, symtab->items, symtab->count)
		if (symbol->kind == SYMBOL_IMPORTED && symbol->version &&
		    strcmp(symbol->name, version->name) == 0 &&
		    strcmp(symbol->version, version->version) == 0)
			return symtab->items + symtab->count - symbol;
	return 0;
}

/* Some linkers list a version in .symtab by its bare name, so the address counts too. */
static struct key key_of(const struct symbol *symbol)
{
	return (struct key){ { symbol->vaddr }, symbol->name, symbol->length };
}

void versions_choose(struct candidates *candidates, const struct uprobes_options *options,
		     bool as_imported)
{
	AUTO_DICTIONARY struct dictionary chosen = { 0 }, rejected = { 0 };
	struct imports imports = { .options = options };

	FOR_EACH(struct candidate *, candidate, candidates->items, candidates->count)
		if (candidate->symbol->version && !candidate->symbol->is_old_version)
			dictionary_put(&chosen, text_key(candidate->symbol->name), candidate);
	FOR_EACH(struct candidate *, old, candidates->items, candidates->count) {
		const struct candidate *best = dictionary_get(&chosen, text_key(old->symbol->name));

		if (as_imported && best && old->symbol->is_old_version && old->symbol->version &&
		    old->symbol->vaddr != best->symbol->vaddr &&
		    demand_for(&imports, old->symbol) > demand_for(&imports, best->symbol))
			dictionary_put(&chosen, text_key(old->symbol->name), old);
	}
	FOR_EACH(struct candidate *, other, candidates->items, candidates->count) {
		const struct symbol *symbol = other->symbol;
		const struct candidate *best = dictionary_get(&chosen, text_key(symbol->name));

		if (!best || !symbol->version || symbol->vaddr == best->symbol->vaddr ||
		    !dictionary_add(&rejected, key_of(symbol)))
			continue;
		/* Without a process or a command, any version may be the one that is called. */
		if (!symbol->is_old_version || demand_for(&imports, symbol) ||
		    !imports.symtab.count)
			other->fate = LEFT_AS_VERSION;
	}
	FOR_EACH(struct candidate *, candidate, candidates->items, candidates->count)
		if (candidate->fate == PROBED &&
		    dictionary_get(&rejected, key_of(candidate->symbol)))
			candidate->fate = NOT_CALLED;
	symtab_free(&imports.symtab);
}
