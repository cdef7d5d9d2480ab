/* nsmap cache: the copies and saved processes, as a user manages them. */
#include "nsmap.h"
#include "proc/given.h"
#include "symbols/locate.h"

#include <ctype.h>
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

/* The keys of all copies, and each copy's path. */
struct catalog {
	struct strings keys;
	struct strings by_path; /* "PATH//KEY", sorted */
};

static struct catalog read_catalog(const struct cache *cache)
{
	struct catalog catalog = { .keys = entries_list(cache, COPY_ENTRIES) };

	FOR_EACH(char **, key, catalog.keys.items, catalog.keys.count) {
		AUTO_ENTRY struct cache_entry entry = { 0 };

		if (entry_read(cache, COPY_ENTRIES, *key, &entry))
			strings_take(&catalog.by_path,
				     text_format("%s//%s", entry_find(&entry, "path")[1], *key));
	}
	strings_sort(&catalog.by_path);
	return catalog;
}

static struct strings copies_at(const struct catalog *catalog, const char *path)
{
	AUTO_FREE char *prefix = text_format("%s//", path);

	return entries_with_prefix(&catalog->by_path, prefix);
}

static struct strings copies_with_id(const struct catalog *catalog, const char *start,
				     struct error *error)
{
	AUTO_FREE char *prefix = text_copy(start);
	AUTO_FREE char *build_id = NULL;

	for (char *at = prefix; *at; at++)
		*at = (char)tolower((unsigned char)*at);
	struct strings keys = entries_with_prefix(&catalog->keys, prefix);

	for (size_t i = 0; i < keys.count; i++)
		if (!entry_has_build_id(keys.items[i], start, &build_id, error))
			return (struct strings){ 0 };
	return keys;
}

/* The operand is the start of a build id, or a path: one that leads to the file, or one as listed.
 */
static void remove_copies(const struct cache *cache, const struct catalog *catalog,
			  const char *operand, struct error *error)
{
	AUTO_GIVEN_PATH struct given_path path = given_path_resolve(&OWN_ROOT, operand);
	AUTO_FREE char *as_listed = text_copy(operand);

	unescape(as_listed);
	const struct strings chosen[] = { copies_with_id(catalog, operand, error),
					  copies_at(catalog, path.canonical),
					  copies_at(catalog, as_listed) };
	size_t count = 0;

	for (size_t i = 0; i < LENGTH(chosen); i++) {
		for (size_t j = 0; j < chosen[i].count && !error->status; j++)
			copy_remove(cache, base_name(chosen[i].items[j]), error);
		count += chosen[i].count;
	}
	if (!count)
		fail(error, "the cache has no file %s; see: nsmap cache list", operand);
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
	struct catalog catalog = read_catalog(cache);

	for (size_t i = 0; i < nsmap->count; i++) {
		struct error failure = { 0 };

		remove_copies(cache, &catalog, nsmap->operands[i], &failure);
		error_adopt(error, &failure);
	}
	for (size_t i = 0; i < nsmap->pids.count; i++)
		remove_process(cache, &processes, nsmap->pids.items[i], error);
	strings_free(&catalog.keys);
	strings_free(&catalog.by_path);
	return !error->status;
}

/* Returns how many were removed. One that cannot be removed does not stop the others. */
static size_t purge(const struct cache *cache, const char *kind, uint64_t older_than,
		    struct error *error)
{
	AUTO_STRINGS struct strings names = entries_list(cache, kind);
	size_t count = 0;
	struct stat file;

	for (size_t i = 0; i < names.count; i++) {
		if (entry_stat(cache, kind, names.items[i], &file) && age_of(&file) < older_than)
			continue;
		if (strcmp(kind, COPY_ENTRIES) == 0)
			count += copy_remove(cache, names.items[i], error);
		else
			count += entry_delete(cache, kind, names.items[i], error);
	}
	return count;
}

/* Saving a process renews its files, so they last as long as it does. */
static bool run_purge(struct nsmap *nsmap, struct error *error)
{
	struct cache *cache = &nsmap->symbolizer.cache;

	if (!cache_open(cache, nsmap->cache_directory, true, error))
		return false;
	size_t processes = purge(cache, SAVED_PROCESSES, nsmap->older_than, error);
	size_t files = purge(cache, COPY_ENTRIES, nsmap->older_than, error);

	notice("removed %zu file%s and %zu saved process%s", files, PLURAL(files), processes,
	       processes == 1 ? "" : "es");
	return !error->status;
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
	.takes_several_processes = true,
	.operands = MAY_HAVE_OPERANDS,
};

const struct command cache_purge_command = {
	.name = "cache purge",
	.run = run_purge,
};
