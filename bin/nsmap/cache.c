/* nsmap cache: the stored files and saved processes, as a user manages them. */
#include "nsmap.h"

#include <time.h>

static const struct column columns[] = {
	{ "BUILDID", 40, "of a stored file" },
	{ "PID", 7, "of a saved process" },
	{ "SIZE", -11, "in bytes, with any debug file" },
	{ "AGE", -8, "seconds since it was last stored" },
	{ "SYMBOLS", 9, "symtab, debug, gopclntab, dynsym or none" },
	{ "FILE", 32, "the path that it had, or the process's name" },
};

static uint64_t age_of(const struct stat *file)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	double age = difftime(now.tv_sec, file->st_mtim.tv_sec) * (double)SECOND +
		     (double)(now.tv_nsec - file->st_mtim.tv_nsec);

	return (uint64_t)MIN(MAX(age, 0), 0x1p63);
}

static void list_file(struct table *table, const struct cache *cache, const char *key)
{
	struct binary *binary = store_open(cache, key);
	struct stat entry;

	if (binary && entry_stat(cache, STORED_FILES, key, &entry))
		table_row(
			table,
			(struct cell[]){
				*binary->elf.build_id ? text_cell(binary->elf.build_id) : NONE_CELL,
				NONE_CELL,
				number_cell(CELL_UNSIGNED,
					    binary->elf.file.st_size + binary->debug.file.st_size),
				number_cell(CELL_UNSIGNED, age_of(&entry) / SECOND),
				text_cell(binary_symbol_source(binary)),
				text_cell(binary->elf.path) });
	binary_free(binary);
}

static void list_process(struct table *table, const struct cache *cache, const char *name)
{
	AUTO_ENTRY struct cache_entry entry = { 0 };

	if (entry_read(cache, SAVED_PROCESSES, name, &entry))
		table_row(table,
			  (struct cell[]){
				  NONE_CELL,
				  id_cell((pid_t)entry_number(entry_find(&entry, "process")[1])),
				  number_cell(CELL_UNSIGNED, entry.file.st_size),
				  number_cell(CELL_UNSIGNED, age_of(&entry.file) / SECOND),
				  NONE_CELL, text_cell(entry_find(&entry, "process")[2]) });
}

static bool run_list(struct nsmap *nsmap, struct error *error)
{
	const struct cache *cache = &nsmap->symbolizer.cache;

	if (!spaces_open(nsmap, error))
		return false;
	AUTO_STRINGS struct strings keys = entries_list(cache, STORED_FILES);

	table_header(&nsmap->table);
	for (size_t i = 0; i < keys.count; i++)
		list_file(&nsmap->table, cache, keys.items[i]);
	for (size_t i = 0; i < nsmap->saved_names.count; i++)
		list_process(&nsmap->table, cache, nsmap->saved_names.items[i]);
	return true;
}

static bool run_add(struct nsmap *nsmap, struct error *error)
{
	struct cache *cache = &nsmap->symbolizer.cache;
	AUTO_ROOT struct root root = OWN_ROOT;

	if (!root_open(&root, chosen_process(nsmap), error) ||
	    !cache_open(cache, nsmap->cache_directory, true, error))
		return false;
	for (size_t i = 0; i < nsmap->count; i++) {
		struct error failure = { 0 };
		struct binary *binary = binary_open(&root, nsmap->operands[i], &failure);
		AUTO_FREE char *key = binary ? store_add(cache, binary, &failure) : NULL;

		if (key && !*binary->elf.build_id)
			notice("%s has no build id, so it is known by its content, and perf cannot "
			       "use it",
			       binary->elf.path);
		binary_free(binary);
		report_and_go_on(nsmap, &failure);
	}
	return true;
}

static void remove_file(const struct cache *cache, const char *operand, struct error *error)
{
	AUTO_STRINGS struct strings keys = entries_list(cache, STORED_FILES);
	AUTO_STRINGS struct strings chosen = { 0 };
	AUTO_FREE char *path = root_former_path(&OWN_ROOT, operand);
	AUTO_FREE char *build_id = NULL;

	FOR_EACH(char **, key, keys.items, keys.count) {
		AUTO_ENTRY struct cache_entry entry = { 0 };
		bool named = entry_has_build_id(*key, operand, &build_id, error);

		if (!named && entry_read(cache, STORED_FILES, *key, &entry)) {
			const char *stored = entry_find(&entry, "path")[1];

			named = strcmp(stored, path) == 0 || strcmp(stored, operand) == 0;
		}
		if (named)
			strings_take(&chosen, text_copy(*key));
	}
	if (!chosen.count)
		fail(error, "the cache has no file %s; see: nsmap cache list", operand);
	for (size_t i = 0; !error->status && i < chosen.count; i++)
		store_remove(cache, chosen.items[i]);
}

static void remove_process(const struct cache *cache, pid_t pid, struct error *error)
{
	AUTO_STRINGS struct strings names = entries_list(cache, SAVED_PROCESSES);
	AUTO_FREE char *prefix = text_format("%d-", pid);
	size_t count = 0;

	for (size_t i = 0; i < names.count; i++)
		if (starts_with(names.items[i], prefix) && ++count)
			entry_delete(cache, SAVED_PROCESSES, names.items[i], NULL);
	if (!count)
		fail(error, "no process was saved with PID %d; see: nsmap cache list", pid);
}

static bool run_remove(struct nsmap *nsmap, struct error *error)
{
	struct cache *cache = &nsmap->symbolizer.cache;

	if (!nsmap->count && !nsmap->pids.count)
		return fail_usage(error, "cache remove needs build ids, files or -p PID");
	if (!cache_open(cache, nsmap->cache_directory, true, error))
		return false;
	for (size_t i = 0; i < nsmap->count; i++) {
		struct error failure = { 0 };

		remove_file(cache, nsmap->operands[i], &failure);
		error_adopt(error, &failure);
	}
	for (size_t i = 0; i < nsmap->pids.count; i++)
		remove_process(cache, nsmap->pids.items[i], error);
	return !error->status;
}

static size_t purge(const struct cache *cache, const char *kind, uint64_t older_than)
{
	AUTO_STRINGS struct strings names = entries_list(cache, kind);
	size_t count = 0;
	struct stat file;

	for (size_t i = 0; i < names.count; i++) {
		if (!entry_stat(cache, kind, names.items[i], &file) || age_of(&file) < older_than)
			continue;
		if (strcmp(kind, STORED_FILES) == 0)
			store_remove(cache, names.items[i]);
		else
			entry_delete(cache, kind, names.items[i], NULL);
		count++;
	}
	return count;
}

/* Saving a process renews its files, so they last as long as it does. */
static bool run_purge(struct nsmap *nsmap, struct error *error)
{
	struct cache *cache = &nsmap->symbolizer.cache;

	if (!cache_open(cache, nsmap->cache_directory, true, error))
		return false;
	size_t processes = purge(cache, SAVED_PROCESSES, nsmap->older_than),
	       files = purge(cache, STORED_FILES, nsmap->older_than);

	notice("removed %zu file%s and %zu saved process%s", files, PLURAL(files), processes,
	       processes == 1 ? "" : "es");
	return true;
}

const struct command cache_add_command = {
	.name = "cache add",
	.run = run_add,
	.operands = NEEDS_OPERANDS,
};

const struct command cache_list_command = {
	.name = "cache list",
	.run = run_list,
	.columns = columns,
	.column_count = LENGTH(columns),
	.defaults = "BUILDID,PID,SIZE,AGE,SYMBOLS,FILE",
};

const struct command cache_remove_command = {
	.name = "cache remove",
	.run = run_remove,
	.operands = MAY_HAVE_OPERANDS,
};

const struct command cache_purge_command = {
	.name = "cache purge",
	.run = run_purge,
};
