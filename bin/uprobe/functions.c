/* Which functions of a file a name, a glob or an offset means. */
#include "uprobe.h"

static bool is_function(const struct symbol *symbol)
{
	return symbol->kind == SYMBOL_FUNCTION || symbol->kind == SYMBOL_IFUNC;
}

/* A name with a compiler's suffix may fit as a whole, or only by its stem. */
static void consider(struct functions *found, const struct symbol *symbol, bool is_go,
		     const char *pattern)
{
	size_t stem_length = 0;
	enum derivation derivation =
		is_go ? IS_ORIGINAL : name_derivation(symbol->name, &stem_length);
	enum fit fit = name_fit(symbol->name, pattern, found->from_glob);
	enum fate fate = PROBED;

	if (!fit && (derivation == IS_RENAMED || derivation == IS_CLONE)) {
		AUTO_FREE char *stem = text_slice(symbol->name, stem_length);

		fit = name_fit(stem, pattern, found->from_glob);
		fate = derivation == IS_CLONE ? LEFT_AS_CLONE : PROBED;
	}
	/* A jump leads to a cold part, so a glob means one only if it spells the suffix out. */
	if (fit && derivation == IS_FRAGMENT && found->from_glob && !strstr(pattern, ".cold") &&
	    !strstr(pattern, ".warm"))
		fate = NOT_CALLED;
	if (fit)
		*APPEND(found->candidates.items, found->candidates.count) =
			(struct candidate){ symbol, fate, derivation, fit == FITS_AS_IN_SOURCE };
}

static void gather(struct functions *found, const struct symtab *symtab,
		   const struct definition *definition, bool as_glob)
{
	const char *version = definition->version;

	found->from_glob = as_glob;
	FOR_EACH(const struct symbol *, symbol, symtab->items, symtab->count)
		if ((is_function(symbol) || (symbol->kind == SYMBOL_LABEL && !as_glob)) &&
		    (!version || (symbol->version && strcmp(symbol->version, version) == 0)))
			consider(found, symbol,
				 symbol->vaddr >= symtab->go_start &&
					 symbol->vaddr < symtab->go_end,
				 definition->symbol);
}

static int by_address(const void *left, const void *right)
{
	const struct function *a = left, *b = right;

	return a->vaddr != b->vaddr
		       ? COMPARE(a->vaddr, b->vaddr)
		       : compare_aliases(a->name, strlen(a->name), b->name, strlen(b->name));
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

static void add_function(struct functions *found, const struct symbol *symbol, bool by_source_name)
{
	*APPEND(found->items, found->count) =
		(struct function){ .name = symbol->name,
				   .vaddr = symbol->vaddr,
				   .by_source_name = by_source_name,
				   .takes_stack_arguments = symbol->takes_stack_arguments,
				   .is_wrapper = symbol->is_wrapper };
}

/* Names such as main.(*T).Run and operator[] look like globs, and are names first. */
static void add_named(struct functions *found, const struct symtab *symtab,
		      const struct definition *definition, const struct uprobes_options *options)
{
	struct candidates *candidates = &found->candidates;

	gather(found, symtab, definition, false);
	if (!candidates->count && !definition->is_literal && is_glob(definition->symbol))
		gather(found, symtab, definition, true);
	if (symtab->go_end)
		go_drop_wrappers(candidates);
	if (!definition->version)
		versions_choose(candidates, options, !definition->target);
	FOR_EACH(const struct candidate *, candidate, candidates->items, candidates->count)
		if (candidate->fate == PROBED)
			add_function(found, candidate->symbol, candidate->by_source_name);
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
			add_function(found, &symtab->items[i], false);
	if (!found->count)
		*APPEND(found->items, found->count) = (struct function){ .vaddr = vaddr };
	return true;
}

bool functions_find(struct functions *found, struct binary *binary,
		    const struct definition *definition, const struct uprobes_options *options,
		    struct error *error)
{
	if (!binary_read_symbols(binary, error) ||
	    (!definition->symbol && !add_offset(found, binary, definition->file_offset, error)))
		return false;
	if (definition->symbol)
		add_named(found, &binary->symtab, definition, options);
	merge_aliases(found);
	return found->count ||
	       (error && explain_missing(binary, definition, options->demangle, error));
}

void functions_free(struct functions *functions)
{
	free(functions->items);
	free(functions->candidates.items);
	strings_free(&functions->saved_names);
}
