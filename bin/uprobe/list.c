/* -l: the names of a file's functions. */
#include "symbols/demangle.h"
#include "uprobe.h"

struct listing {
	const char **names;
	size_t count;
	struct strings source_names;
};

static void add_name(struct listing *listing, const char *name, bool as_in_source)
{
	struct buffer source = { 0 };

	if (as_in_source && demangle(name, &source))
		name = strings_take(&listing->source_names, source.data);
	else
		buffer_free(&source);
	*APPEND(listing->names, listing->count) = name;
}

/* A `pattern` of NULL takes every name. */
static void add_names(struct listing *listing, const struct symtab *symtab, const char *pattern,
		      bool is_source, bool demangles)
{
	FOR_EACH(const struct symbol *, symbol, symtab->items, symtab->count)
		if (symbol->kind <= SYMBOL_IFUNC &&
		    (!pattern ||
		     name_passes(symbol->name, pattern, (struct name_test){ is_source, true }) ||
		     name_passes(symbol->name, pattern, (struct name_test){ is_source, false })))
			add_name(listing, symbol->name, is_source || demangles);
}

static int by_name(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static bool print_names(const struct uprobes_options *options, const struct listing *listing,
			struct error *error)
{
	struct table_options shape = options->probes.session.table;
	const char **names = listing->names;
	struct table table;

	shape.no_header = true;
	sort(names, listing->count, sizeof(*names), by_name);
	if (table_open(&table, &(struct column){ .name = "FUNC", .help = "" }, 1, "FUNC", &shape,
		       error))
		for (size_t i = 0; i < listing->count; i++)
			if (!i || strcmp(names[i], names[i - 1]) != 0)
				table_row(&table, (struct cell[]){ text_cell(names[i]) });
	return table_close(&table, error);
}

bool functions_list(const struct uprobes_options *options, struct error *error)
{
	const struct strings *operands = &options->probes.cli.operands;
	const struct definition glob = { .symbol =
						 operands->count > 1 ? operands->items[1] : NULL };
	struct listing listing = { 0 };
	struct binaries files = { 0 };

	if (operands->count > 2)
		return fail_usage(
			error,
			"-l takes a program or library, and perhaps a glob, which needs quotes");
	uprobes_locate(options, operands->items[0], &files, error);
	for (size_t i = 0; i < files.count && binary_read_symbols(files.items[i], error); i++) {
		size_t before = listing.count;

		add_names(&listing, &files.items[i]->symtab, glob.symbol, false, options->demangle);
		if (listing.count == before)
			add_names(&listing, &files.items[i]->symtab, glob.symbol, true, true);
	}
	if (!error->status && !listing.count)
		explain_missing(files.items[0], &glob, error);
	if (!error->status)
		print_names(options, &listing, error);
	binaries_free(&files);
	strings_free(&listing.source_names);
	free(listing.names);
	return !error->status;
}
