/* Which functions a name, a glob or an offset means. */
#include "symbols/demangle.h"
#include "uprobe.h"

#include <fnmatch.h>

/* The first of these that finds anything counts. */
static const struct name_test name_tests[] = {
	{ .is_glob = false },
	{ .is_glob = true },
	{ .is_source = true },
	{ .is_source = true, .is_glob = true },
};

static bool text_passes(const char *text, const char *pattern, bool as_glob)
{
	return as_glob ? fnmatch(pattern, text, 0) == 0 : strcmp(pattern, text) == 0;
}

bool name_passes(const char *name, const char *pattern, struct name_test test)
{
	AUTO_BUFFER struct buffer source = { 0 };

	if (!test.is_source)
		return text_passes(name, pattern, test.is_glob);
	return demangle(name, &source) && text_passes(source.data, pattern, test.is_glob);
}

static bool is_function(const struct symbol *symbol)
{
	return symbol->kind == SYMBOL_FUNCTION || symbol->kind == SYMBOL_IFUNC;
}

static bool matches(const struct symbol *symbol, const struct definition *definition,
		    struct name_test test)
{
	if (definition->version &&
	    (!symbol->version || strcmp(symbol->version, definition->version) != 0))
		return false;
	if (test.is_glob || test.is_source ? !is_function(symbol) : symbol->kind > SYMBOL_LABEL)
		return false;
	return name_passes(symbol->name, definition->symbol, test);
}

static uint64_t name_key(const struct symbol *symbol, uint64_t seed)
{
	return hash_bytes(seed, symbol->name, symbol->length);
}

/*
 * An old version counts only where there is no default. Some linkers list it in .symtab without its
 * version.
 */
static struct map find_superseded(const struct symtab *symtab)
{
	struct map defaults = { 0 }, superseded = { 0 };

	FOR_EACH(struct symbol *, symbol, symtab->items, symtab->count)
		if (symbol->version && !symbol->is_old_version && is_function(symbol))
			map_put(&defaults, name_key(symbol, 0), symbol);
	FOR_EACH(struct symbol *, symbol, symtab->items, symtab->count) {
		const struct symbol *current =
			symbol->is_old_version ? map_get(&defaults, name_key(symbol, 0)) : NULL;

		if (current && current->vaddr != symbol->vaddr)
			map_put(&superseded, name_key(symbol, symbol->vaddr), symbol);
	}
	map_free(&defaults);
	return superseded;
}

/* Of several names for one address, the one with the fewest leading underscores comes first. */
static int by_address(const void *left, const void *right)
{
	const struct function *a = left, *b = right;

	if (a->vaddr != b->vaddr)
		return COMPARE(a->vaddr, b->vaddr);
	if (strspn(a->name, "_") != strspn(b->name, "_"))
		return COMPARE(strspn(a->name, "_"), strspn(b->name, "_"));
	return strlen(a->name) != strlen(b->name) ? COMPARE(strlen(a->name), strlen(b->name))
						  : strcmp(a->name, b->name);
}

static void merge_aliases(struct functions *found)
{
	size_t kept = 0;

	sort(found->items, found->count, sizeof(*found->items), by_address);
	for (size_t i = 0; i < found->count; i++) {
		if (!kept || found->items[kept - 1].vaddr != found->items[i].vaddr)
			found->items[kept++] = found->items[i];
	}
	found->count = kept;
}

static void add_function(struct functions *found, const struct symbol *symbol)
{
	*APPEND(found->items, found->count) =
		(struct function){ .name = symbol->name,
				   .vaddr = symbol->vaddr,
				   .takes_stack_arguments = symbol->takes_stack_arguments };
}

static void add_matches(struct functions *found, const struct symtab *symtab,
			const struct definition *definition, struct name_test test)
{
	struct map superseded = find_superseded(symtab);

	found->from_glob = test.is_glob;
	found->by_source_name = test.is_source;
	FOR_EACH(const struct symbol *, symbol, symtab->items, symtab->count)
		if (matches(symbol, definition, test) &&
		    (definition->version || !map_get(&superseded, name_key(symbol, symbol->vaddr))))
			add_function(found, symbol);
	map_free(&superseded);
}

static bool add_offset(struct functions *found, const struct binary *binary, uint64_t file_offset,
		       struct error *error)
{
	const struct symtab *symtab = &binary->symtab;
	uint64_t vaddr, meant;

	if (!elf_vaddr(&binary->elf, file_offset, PF_X, &vaddr)) {
		if (elf_file_offset(&binary->elf, file_offset, PF_X, &meant))
			return fail(error,
				    "0x%" PRIx64 " is an address in %s, as nm prints them; a probe "
				    "takes the file offset, 0x%" PRIx64,
				    file_offset, binary->elf.path, meant);
		return fail(error, "the file offset 0x%" PRIx64 " is outside the code of %s",
			    file_offset, binary->elf.path);
	}
	for (size_t i = 0; i < symtab->count; i++)
		if (symtab->items[i].vaddr == vaddr && is_function(&symtab->items[i]))
			add_function(found, &symtab->items[i]);
	if (!found->count)
		*APPEND(found->items, found->count) = (struct function){ .vaddr = vaddr };
	return true;
}

bool functions_find(struct functions *found, struct binary *binary,
		    const struct definition *definition, struct error *error)
{
	if (!binary_read_symbols(binary, error) ||
	    (!definition->symbol && !add_offset(found, binary, definition->file_offset, error)))
		return false;
	for (size_t i = 0; definition->symbol && !found->count && i < LENGTH(name_tests); i++)
		if (!name_tests[i].is_glob ||
		    (!definition->is_literal && is_glob(definition->symbol)))
			add_matches(found, &binary->symtab, definition, name_tests[i]);
	merge_aliases(found);
	return found->count || (error && explain_missing(binary, definition, error));
}
