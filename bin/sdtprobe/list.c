/* -l: markers in files, in a process or in the cache, and the functions that uprobe saved. */
#include "cache/cache.h"
#include "sdtprobe.h"

enum {
	MARKER,
	SITES,
	NARGS,
	SEM,
	STATE,
	FILE_NAME,
	BUILDID,
	OFFSET,
	ADDR,
	PROBLEMS,
	OPERANDS,
	COLUMNS
};

static const struct column columns[COLUMNS] = {
	{ "MARKER", 44, "provider and name; a saved function is %NAME" },
	{ "SITES", -5, "how many places it is at" },
	{ "NARGS", -5, "how many arguments it has" },
	{ "SEM", 3, "whether it has a semaphore" },
	{ "STATE", 9, "available, defined (in the kernel), partial, stale or invalid" },
	{ "FILE", 32, "where it is" },
	{ "BUILDID", 40, "the file's build id" },
	{ "OFFSET", 9, "with --sites, the site's file offset" },
	{ "ADDR", 9, "with --sites, its address in the file" },
	{ "PROBLEMS", 8, "with --sites, what cannot be fetched, and why" },
	{ "OPERANDS", 20, "with --sites, the arguments as the compiler wrote them" },
};

void list_print_help(void)
{
	columns_print_help("Columns with -l", columns, COLUMNS);
}

struct listing {
	struct sdtprobe *sdtprobe;
	struct table table;
	struct dictionary listed;
	size_t rows;
};

static void print_row(struct listing *listing, const struct cell *cells)
{
	if (!listing->rows++)
		table_header(&listing->table);
	table_row(&listing->table, cells);
}

static void describe_problems(struct buffer *text, struct marked_file *file,
			      const struct sdt_note *note, const char *problem)
{
	struct operands operands;

	buffer_add_text(text, problem ? problem : "");
	operands_parse(&operands, note, &file->source);
	for (size_t i = 0; !problem && i < operands.count; i++)
		if (operands.places[i].unavailable)
			buffer_printf(text, "%sarg%zu:%s", text->length ? "," : "", i + 1,
				      operands.places[i].unavailable);
	for (char *space = text->data; (space = strchr(space, ' '));)
		*space = '-';
}

static const char *describe_state(size_t valid, size_t defined)
{
	if (!valid)
		return "invalid";
	if (!defined)
		return "available";
	return defined < valid ? "partial" : "defined";
}

/* Prints one row, for `count` sites of one marker. */
static void list_sites(struct listing *listing, struct marked_file *file,
		       const struct sdt_note *notes, size_t count)
{
	const struct binary *binary = file->source.binary;
	AUTO_FREE char *name = text_format("%s:%s", notes->provider, notes->name);
	AUTO_BUFFER struct buffer problems = { 0 };
	size_t valid = 0, defined = 0, arguments = 0;
	bool has_semaphore = false, by_site = listing->sdtprobe->options.lists_sites;
	uint64_t file_offset = 0;
	const char *problem = NULL;

	for (size_t i = 0; i < count; i++) {
		if (binary && site_offset(&binary->elf, &notes[i], &file_offset, &problem)) {
			valid++;
			defined +=
				existing_at(listing->sdtprobe, binary, file_offset, NULL) != NULL;
		}
		has_semaphore |= notes[i].semaphore_vaddr != 0;
		arguments = MAX(arguments, operands_count(notes[i].operands));
	}
	const struct cell offset = file_offset ? number_cell(CELL_HEX, file_offset) : UNKNOWN_CELL;

	if (binary && by_site)
		describe_problems(&problems, file, notes, problem);
	print_row(listing,
		  (struct cell[COLUMNS]){
			  [MARKER] = text_cell(name),
			  [SITES] = number_cell(CELL_UNSIGNED, count),
			  [NARGS] = number_cell(CELL_UNSIGNED, arguments),
			  [SEM] = text_cell(has_semaphore ? "yes" : "no"),
			  [STATE] = text_cell(binary ? describe_state(valid, defined) : "stale"),
			  [FILE_NAME] = text_cell(file->path),
			  [BUILDID] = *file->build_id ? text_cell(file->build_id) : NONE_CELL,
			  [OFFSET] = by_site ? offset : NONE_CELL,
			  [ADDR] = by_site ? number_cell(CELL_HEX, notes->vaddr) : NONE_CELL,
			  [PROBLEMS] = problems.length ? text_cell(problems.data) : NONE_CELL,
			  [OPERANDS] = by_site ? text_cell(notes->operands) : NONE_CELL,
		  });
}

/* Copies of one build count as one, unless the user named them. */
static bool is_unlisted(struct listing *listing, const struct marked_file *file,
			const struct sdt_note *note, bool named)
{
	const char *identity = named || !*file->build_id ? file->path : file->build_id;
	AUTO_FREE char *text = text_format("%s%s", identity, note->name);

	return dictionary_add(
		&listing->listed,
		(struct key){ { note->vaddr, strlen(identity) }, text, strlen(text) });
}

static void list_file(struct listing *listing, struct marked_file *file,
		      const struct marker_pattern *pattern)
{
	const struct sdt_note *notes = file->notes.items;

	for (size_t first = 0, end = 0; first < file->notes.count; first = end) {
		while (end < file->notes.count &&
		       strcmp(notes[end].provider, notes[first].provider) == 0 &&
		       strcmp(notes[end].name, notes[first].name) == 0)
			end++;
		if (!pattern_matches(pattern, notes[first].provider, notes[first].name) ||
		    !is_unlisted(listing, file, &notes[first], pattern->file))
			continue;
		for (size_t step = listing->sdtprobe->options.lists_sites ? 1 : end - first;
		     first < end; first += step)
			list_sites(listing, file, &notes[first], step);
	}
}

static void list_saved_function(struct listing *listing, const struct cache_entry *entry)
{
	const char *const *file = entry_find(entry, "file"),
			  *arguments = entry_find(entry, "probe")[2];
	AUTO_FREE char *name = text_format("%%%s", entry_find(entry, "name")[1]);
	AUTO_FREE char *build_id = text_slice(file[1], strcspn(file[1], "-"));
	struct binary *binary =
		binary_open(&listing->sdtprobe->options.shared.searches[0].root, file[2], NULL);
	struct cell cells[COLUMNS] = {
		text_cell(name),
		number_cell(CELL_UNSIGNED, 0),
		number_cell(CELL_UNSIGNED, operands_count(arguments)),
		text_cell("no"),
		text_cell(binary && cache_key_matches(&binary->elf, file[1]) ? "available"
									     : "stale"),
		text_cell(file[2]),
		text_cell(build_id),
		NONE_CELL,
		NONE_CELL,
		NONE_CELL,
		text_cell(arguments),
	};
	bool by_site = listing->sdtprobe->options.lists_sites;

	FOR_EACH(const struct entry_line *, line, entry->lines, entry->count) {
		if (strcmp(line->words[0], "site") != 0)
			continue;
		cells[SITES].number = by_site ? 1 : cells[SITES].number + 1;
		if (by_site) {
			cells[OFFSET] = number_cell(CELL_HEX, entry_number(line->words[1]));
			print_row(listing, cells);
		}
	}
	if (!by_site)
		print_row(listing, cells);
	binary_free(binary);
}

static void list_saved_functions(struct listing *listing)
{
	const struct cache *cache = &listing->sdtprobe->cache;
	AUTO_STRINGS struct strings names = entries_list(cache, SAVED_FUNCTIONS);

	for (size_t i = 0; i < names.count; i++) {
		AUTO_ENTRY struct cache_entry entry = { 0 };

		if (entry_read(cache, SAVED_FUNCTIONS, names.items[i], &entry))
			list_saved_function(listing, &entry);
	}
}

static bool names_a_file(const char *operand)
{
	size_t head = strcspn(operand, ":@");

	return !operand[head] || memchr(operand, '/', head);
}

/* An `operand` of NULL means everything. */
static void list_operand(struct listing *listing, const char *operand, struct error *error)
{
	bool is_file = operand && names_a_file(operand);
	struct marked_files files = { 0 };
	AUTO_PATTERN struct marker_pattern pattern;
	size_t before = listing->listed.count;

	if (!pattern_parse(&pattern, operand && !is_file ? operand : "*:*", error))
		return;
	if (is_file) {
		pattern.file = text_copy(operand);
		pattern.file_is_literal = access(operand, F_OK) == 0;
	}
	if (files_find(listing->sdtprobe, &pattern, &files, error))
		for (int stale = 0; stale <= 1; stale++)
			for (size_t i = 0; i < files.count; i++)
				if ((files.items[i]->source.binary == NULL) == stale)
					list_file(listing, files.items[i], &pattern);
	if (is_file && !error->status && !marked_file_has(files.items[0], &pattern))
		notice("%s has no markers", files.items[0]->path);
	else if (operand && !before && !listing->listed.count)
		fail(error,
		     "no marker matches %s; name a file or a process, or import files with --scan",
		     operand);
	free(files.items);
}

bool list(struct sdtprobe *sdtprobe, struct error *error)
{
	const struct uprobes_options *options = &sdtprobe->options.shared;
	const struct strings *operands = &options->probes.session.cli.operands;
	const char *defaults = sdtprobe->options.lists_sites
				       ? "MARKER,OFFSET,NARGS,SEM,STATE,FILE,PROBLEMS,OPERANDS"
				       : "MARKER,SITES,NARGS,SEM,STATE,FILE";
	struct listing listing = { .sdtprobe = sdtprobe };

	existing_read(sdtprobe);
	table_open(&listing.table, columns, COLUMNS, defaults, &options->probes.session.table,
		   error);
	for (size_t i = 0; i < MAX(operands->count, 1) && !error->status; i++)
		list_operand(&listing, operands->count ? operands->items[i] : NULL, error);
	if (!operands->count && sdtprobe->cache.path && !error->status)
		list_saved_functions(&listing);
	if (!listing.rows && !error->status) {
		table_header(&listing.table);
		if (!operands->count)
			notice(sdtprobe->cache.path ? "the cache is empty; import files with: "
						      "sdtprobe --scan /usr"
						    : "the target's files have no markers");
	}
	dictionary_free(&listing.listed);
	return table_close(&listing.table, error);
}
