/* nsmap cache: the copies and saved processes, as a user manages them. */
#include "base/dictionary.h"
#include "cache/catalog.h"
#include "loader/locate.h"
#include "nsmap.h"

#include <time.h>

static const struct column columns[] = {
	{ "BUILDID", 40, "of a copy" },
	{ "PID", 7, "of a saved process" },
	{ "SIZE", -11, "in bytes, with any debug file" },
	{ "AGE", -8, "seconds since it was last added or saved" },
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

static void list_copy(struct table *table, const struct cache *cache, const char *key)
{
	struct binary *binary = copy_open(cache, key);
	struct stat entry;

	if (binary && entry_stat(cache, COPY_ENTRIES, key, &entry))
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
	AUTO_ENTRY struct cache_entry entry = { .is_brief = true };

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
	AUTO_STRINGS struct strings keys = entries_list(cache, COPY_ENTRIES);

	table_header(&nsmap->table);
	for (size_t i = 0; i < keys.count; i++)
		list_copy(&nsmap->table, cache, keys.items[i]);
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
		struct binary *binary = binary_open_given(&root, nsmap->operands[i], &failure);
		AUTO_FREE char *key = binary ? copy_add(cache, binary, &failure) : NULL;

		if (key && !*binary->elf.build_id)
			notice("%s has no build id, so it is known by its content, and perf cannot "
			       "use it",
			       binary->elf.path);
		binary_free(binary);
		report_and_go_on(nsmap, &failure);
	}
	return true;
}

static void remove_process(const struct cache *cache, const struct strings *all, pid_t pid,
			   struct error *error)
{
	struct strings names = saved_with_pid(all, pid);

	for (size_t i = 0; i < names.count; i++)
		entry_delete(cache, SAVED_PROCESSES, names.items[i], error);
	if (!names.count)
		fail(error, "no process was saved with PID %d; see: nsmap cache list", pid);
}

static bool run_remove(struct nsmap *nsmap, struct error *error)
{
	struct cache *cache = &nsmap->symbolizer.cache;

	if (!nsmap->count && !nsmap->pids.count)
		return fail_usage(error, "cache remove needs build ids, files or -p PID");
	if (!cache_open(cache, nsmap->cache_directory, true, error))
		return false;
	AUTO_STRINGS struct strings processes = entries_list(cache, SAVED_PROCESSES);
	AUTO_CATALOG struct catalog catalog = { 0 };
	struct removal removal = { &OWN_ROOT, "nsmap cache list", copy_remove };

	catalog_read(&catalog, cache, COPY_ENTRIES, "path", 1);
	catalog_remove(&catalog, cache, nsmap->operands, nsmap->count, &removal, error);
	for (size_t i = 0; i < nsmap->pids.count && error->status != STATUS_USAGE; i++)
		remove_process(cache, &processes, nsmap->pids.items[i], error);
	return !error->status;
}

static bool is_young(const struct cache *cache, const char *kind, const char *name,
		     uint64_t older_than)
{
	struct stat file;

	return entry_stat(cache, kind, name, &file) && age_of(&file) < older_than;
}

static void note_files_of(const struct cache *cache, const char *process, struct dictionary *keys)
{
	AUTO_ENTRY struct cache_entry entry = { 0 };

	entry_read(cache, SAVED_PROCESSES, process, &entry);
	FOR_EACH(const struct entry_line *, line, entry.lines, entry.count)
		if (strcmp(line->words[0], "region") == 0)
			dictionary_add(keys, text_key(line->words[6]));
}

/* A process that stays keeps its files. What cannot be removed does not stop the rest. */
static bool run_purge(struct nsmap *nsmap, struct error *error)
{
	struct cache *cache = &nsmap->symbolizer.cache;

	if (!cache_open(cache, nsmap->cache_directory, true, error))
		return false;
	AUTO_STRINGS struct strings names = entries_list(cache, SAVED_PROCESSES);
	AUTO_STRINGS struct strings keys = entries_list(cache, COPY_ENTRIES);
	AUTO_DICTIONARY struct dictionary needed = { 0 };
	size_t processes = 0, files = 0;

	FOR_EACH(char **, name, names.items, names.count)
		if (!is_young(cache, SAVED_PROCESSES, *name, nsmap->older_than) &&
		    entry_delete(cache, SAVED_PROCESSES, *name, error))
			processes++;
		else
			note_files_of(cache, *name, &needed);
	FOR_EACH(char **, key, keys.items, keys.count)
		if (!is_young(cache, COPY_ENTRIES, *key, nsmap->older_than) &&
		    !dictionary_get(&needed, text_key(*key)))
			files += copy_remove(cache, COPY_ENTRIES, *key, error);
	notice("removed %zu file%s and %zu saved process%s", files, PLURAL(files), processes,
	       processes == 1 ? "" : "es");
	return !error->status;
}

const struct subcommand cache_add_command = {
	.name = "cache add",
	.run = run_add,
	.flags = PROCESS_FLAGS " cache-dir",
	.operands = NEEDS_OPERANDS,
};

const struct subcommand cache_list_command = {
	.name = "cache list",
	.run = run_list,
	.flags = "cache-dir",
	.columns = columns,
	.column_count = LENGTH(columns),
	.defaults = "BUILDID,PID,SIZE,AGE,SYMBOLS,FILE",
};

const struct subcommand cache_remove_command = {
	.name = "cache remove",
	.run = run_remove,
	.flags = "pid cache-dir",
	.takes_several_processes = true,
	.operands = MAY_HAVE_OPERANDS,
};

const struct subcommand cache_purge_command = {
	.name = "cache purge",
	.run = run_purge,
	.flags = "older-than cache-dir",
};
