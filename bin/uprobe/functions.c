/* Which functions a name, a glob or an offset means. */
#include "uprobe.h"

#include <fnmatch.h>

static bool is_function(const struct symbol *symbol)
{
	return symbol->kind == SYMBOL_FUNCTION || symbol->kind == SYMBOL_IFUNC;
}

static bool matches(const struct symbol *symbol, const struct definition *definition, bool as_glob)
{
	if (definition->version &&
	    (!symbol->version || strcmp(symbol->version, definition->version) != 0))
		return false;
	if (as_glob)
		return is_function(symbol) && fnmatch(definition->symbol, symbol->name, 0) == 0;
	return symbol->kind <= SYMBOL_LABEL && strcmp(symbol->name, definition->symbol) == 0;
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
			const struct definition *definition, bool as_glob)
{
	struct map superseded = find_superseded(symtab);

	found->from_glob = as_glob;
	FOR_EACH(const struct symbol *, symbol, symtab->items, symtab->count)
		if (matches(symbol, definition, as_glob) &&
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
	if (definition->symbol)
		add_matches(found, &binary->symtab, definition, false);
	if (!found->count && !definition->is_literal && is_glob(definition->symbol))
		add_matches(found, &binary->symtab, definition, true);
	merge_aliases(found);
	return found->count || (error && explain_missing(binary, definition, error));
}

static int by_name(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static bool print_names(const struct uprobes_options *options, const char **names, size_t count,
			struct error *error)
{
	struct table_options shape = options->probes.session.table;
	struct table table;

	shape.no_header = true;
	sort(names, count, sizeof(*names), by_name);
	if (table_open(&table, &(struct column){ "FUNC", 0, "" }, 1, "FUNC", &shape, error))
		for (size_t i = 0; i < count; i++)
			if (!i || strcmp(names[i], names[i - 1]) != 0)
				table_row(&table, (struct cell[]){ text_cell(names[i]) });
	return table_close(&table, error);
}

bool functions_list(const struct uprobes_options *options, struct error *error)
{
	const struct strings *operands = &options->probes.cli.operands;
	const struct definition glob = { .symbol =
						 operands->count > 1 ? operands->items[1] : NULL };
	AUTO_FREE const char **names = NULL;
	struct binaries files = { 0 };
	size_t count = 0;

	if (operands->count > 2)
		return fail_usage(
			error,
			"-l takes a program or library, and perhaps a glob, which needs quotes");
	uprobes_locate(options, operands->items[0], &files, error);
	for (size_t i = 0; i < files.count && binary_read_symbols(files.items[i], error); i++) {
		const struct symtab *symtab = &files.items[i]->symtab;

		FOR_EACH(const struct symbol *, symbol, symtab->items, symtab->count)
			if (is_function(symbol) && (!glob.symbol || matches(symbol, &glob, true) ||
						    matches(symbol, &glob, false)))
				*APPEND(names, count) = symbol->name;
	}
	if (!error->status && !count)
		explain_missing(files.items[0], &glob, error);
	if (!error->status)
		print_names(options, names, count, error);
	binaries_free(&files);
	return !error->status;
}
