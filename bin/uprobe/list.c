/* -l: each name of the functions that a glob would choose. */
#include "uprobe.h"

static bool print_names(const struct uprobes_options *options, struct strings *names,
			struct error *error)
{
	struct table_options shape = options->probes.session.table;
	struct table table;

	shape.no_header = true;
	strings_sort(names);
	if (table_open(&table, &(struct column){ .name = "FUNC", .help = "" }, 1, "FUNC", &shape,
		       error))
		for (size_t i = 0; i < names->count; i++)
			if (!i || strcmp(names->items[i], names->items[i - 1]) != 0)
				table_row(&table, (struct cell[]){ text_cell(names->items[i]) });
	return table_close(&table, error);
}

static void add_names(struct strings *names, const struct candidates *candidates, bool demangles)
{
	FOR_EACH(const struct candidate *, candidate, candidates->items, candidates->count)
		if (candidate->fate == PROBED)
			strings_take(names, name_shown(candidate->symbol->name,
						       candidate->by_source_name || demangles));
}

bool functions_list(const struct uprobes_options *options, struct error *error)
{
	const struct strings *operands = &options->probes.session.cli.operands;
	const struct definition glob = { .target = operands->items[0],
					 .symbol = operands->count > 1 ? operands->items[1]
								       : (char[]){ "*" } };
	AUTO_STRINGS struct strings names = { 0 };
	struct binaries files = { 0 };
	struct error missing = { 0 };
	struct plan notes = { 0 };

	if (operands->count > 2)
		return fail_usage(
			error,
			"-l takes a program or library, and perhaps a glob, which needs quotes");
	uprobes_locate(options, glob.target, &files, error);
	for (size_t i = 0; i < files.count && binary_read_symbols(files.items[i], error); i++) {
		struct match match = { .binary = files.items[i] };

		if (functions_find(&match.functions, match.binary, &glob, options, &missing) &&
		    operands->count > 1)
			warn_of_omissions(&notes, &match, options->demangle);
		add_names(&names, &match.functions.candidates, options->demangle);
		functions_free(&match.functions);
	}
	if (!names.count)
		error_adopt(error, &missing);
	if (!error->status && print_names(options, &names, error))
		plan_print_warnings(&notes);
	strings_free(&notes.warnings);
	binaries_free(&files);
	return !error->status;
}
