/*
 * nsmap save, and reading a saved process back. Its entry is named PID-START-BOOT, so a PID alone
 * never identifies it.
 */
#include "base/dictionary.h"
#include "nsmap.h"

#define MAX_SAVED_BYTES (4 * MAX_COPY_SIZE)

static char *name_of(const struct address_space *space)
{
	AUTO_FREE char *boot = read_file(AT_FDCWD, "/proc/sys/kernel/random/boot_id");

	return text_format("%d-%" PRIu64 "-%.8s", space->pid, space->start, boot ? boot : "");
}

struct saving {
	struct nsmap *nsmap;
	const struct cache *cache;
	struct map keys;	    /* by module */
	struct dictionary left_out; /* the start and path of each region that has no copy */
	uint64_t bytes;
};

/* Returns the key of the copy, or NULL. A file that is too large does not stop the others. */
static char *copy_binary(struct saving *saving, struct binary *binary, struct error *error)
{
	binary_find_debug_file(binary);
	uint64_t size = binary->elf.file.st_size, debug_size = binary->debug.file.st_size;

	if (MAX(size, debug_size) > MAX_COPY_SIZE ||
	    saving->bytes + size + debug_size > MAX_SAVED_BYTES) {
		notice("%s is left out: the limit is %" PRIu64 " MiB for a file, and %" PRIu64
		       " MiB for a process",
		       binary->elf.path, MAX_COPY_SIZE / MIB, MAX_SAVED_BYTES / MIB);
		saving->nsmap->failed = true;
		return NULL;
	}
	saving->bytes += size + debug_size;
	return copy_add(saving->cache, binary, error);
}

static const char *copy_module(struct saving *saving, const struct region *region,
			       struct error *error)
{
	char *key = map_get(&saving->keys, (uintptr_t)region->module);

	if (key || !region->module)
		return key ? key : "";
	struct binary *binary = module_open(region->module);

	if (binary) {
		key = copy_binary(saving, binary, error);
		module_release(region->module);
	} else {
		notice("%s is left out, as it can no longer be opened", region->path);
		saving->nsmap->failed = true;
	}
	if (!key)
		key = text_copy("");
	map_put(&saving->keys, (uintptr_t)region->module, key);
	return key;
}

static bool has_jit(const struct address_space *space)
{
	FOR_EACH(const struct region *, region, space->regions, space->count) {
		const char *name = base_name(region->path ? region->path : "");

		if (strcmp(name, "libjvm.so") == 0 || strcmp(name, "node") == 0 ||
		    starts_with(name, "libnode.so"))
			return true;
	}
	return false;
}

static struct key region_key(uint64_t start, const char *path)
{
	return (struct key){ { start }, path, strlen(path) };
}

/* A file that has since been unmapped is no loss: its addresses now mean something else. */
static bool check_not_worse(const struct saving *saving, const struct address_space *space,
			    const char *name, struct error *error)
{
	AUTO_ENTRY struct cache_entry old = { 0 };
	const char *lost = NULL;

	if (!entry_read(saving->cache, SAVED_PROCESSES, name, &old))
		return true;
	if (!space->jit.count && *entry_find(&old, "jit")[0])
		lost = "its JIT symbols";
	FOR_EACH(const struct entry_line *, line, old.lines, old.count) {
		const char *const *words = line->words;

		if (strcmp(words[0], "region") == 0 && *words[6] &&
		    dictionary_get(&saving->left_out, region_key(entry_number(words[1]), words[5])))
			lost = words[5];
	}
	return !lost || fail(error,
			     "process %d keeps its earlier save, as this one lacks %s; to drop the "
			     "earlier one: nsmap cache remove -p %d",
			     space->pid, lost, space->pid);
}

/* The process's entry comes last, so it exists only if everything that it names does. */
static bool save_space(struct saving *saving, const struct address_space *space,
		       struct error *error)
{
	AUTO_BUFFER struct buffer body = { 0 };
	AUTO_FREE char *name = name_of(space);
	struct process_stat stat = { 0 };

	process_stat(space->pid, &stat);
	entry_add(&body, "process", HEX(space->pid), stat.comm, NULL);
	for (const struct region *region = space->regions;
	     region < space->regions + space->count && !error->status; region++) {
		const char *path = region->path ? region->path : "";
		const char *key = copy_module(saving, region, error);

		entry_add(&body, "region", HEX(region->start), HEX(region->end),
			  HEX(region->file_offset), region->executable ? "x" : "-", path, key,
			  NULL);
		if (!*key)
			dictionary_add(&saving->left_out, region_key(region->start, path));
		if (region->executable && *path == '/' && !region->module &&
		    !starts_with(path, "/memfd:"))
			notice("%s cannot be read as ELF, so its addresses will have no names",
			       region->path);
	}
	if (space->jit_path)
		entry_add(&body, "perfmap", space->jit_path, NULL);
	for (size_t i = 0; i < space->jit.count; i++)
		entry_add(&body, "jit", HEX(space->jit.symbols[i].start),
			  HEX(space->jit.symbols[i].size), space->jit.symbols[i].name, NULL);
	if (error->status || !check_not_worse(saving, space, name, error) ||
	    !entry_write(saving->cache, SAVED_PROCESSES, name, &body, error))
		return false;
	notice("saved process %d (%s) in %s: %zu file%s, and %zu JIT symbol%s", space->pid,
	       stat.comm, saving->cache->path, saving->keys.count, PLURAL(saving->keys.count),
	       space->jit.count, PLURAL(space->jit.count));
	if (!space->jit.count && has_jit(space))
		notice("process %d has no JIT map; " JIT_MAP_HINT "; then save again", space->pid);
	return true;
}

static void save_process(struct nsmap *nsmap, const struct cache *cache, pid_t id,
			 struct error *error)
{
	struct saving saving = { .nsmap = nsmap, .cache = cache };
	AUTO_ROOT struct root root = OWN_ROOT;
	struct process_status status;
	size_t position = 0;

	if (!process_find(id, &status, error) || !root_open(&root, status.pid, error))
		return;
	struct address_space *space = symbolizer_space(&nsmap->symbolizer, status.pid);

	space_read_jit(&nsmap->symbolizer, space);
	if (space->count)
		save_space(&saving, space, error);
	else
		fail(error, "process %d has no mappings that we can read", id);
	for (char *key; (key = map_next(&saving.keys, &position));)
		free(key);
	map_free(&saving.keys);
	dictionary_free(&saving.left_out);
}

static bool save_all(struct nsmap *nsmap, const struct ids *pids, struct error *error)
{
	struct cache cache = { 0 };

	cache_open(&cache, nsmap->cache_directory, true, error);
	for (size_t i = 0; i < pids->count && !error->status; i++) {
		struct error failure = { 0 };

		save_process(nsmap, &cache, pids->items[i], &failure);
		report_and_go_on(nsmap, &failure);
	}
	cache_close(&cache);
	return !error->status;
}

/* Without -p, every process in the container is saved. */
static bool run_save(struct nsmap *nsmap, struct error *error)
{
	AUTO_ROOT struct root root = OWN_ROOT;

	if (nsmap->pids.count)
		return save_all(nsmap, &nsmap->pids, error);
	if (!root_open(&root, nsmap->target, error))
		return false;
	if (root.fd < 0)
		return fail_usage(error, "process %d is in our own mount namespace; use -p",
				  nsmap->target);
	struct ids pids = process_neighbours(nsmap->target);

	save_all(nsmap, &pids, error);
	free(pids.items);
	return !error->status;
}

const struct subcommand save_command = {
	.name = "save",
	.run = run_save,
	.flags = PROCESS_FLAGS " cache-dir",
	.needs_process = true,
	.takes_several_processes = true,
};

bool spaces_open(struct nsmap *nsmap, struct error *error)
{
	if (!cache_open(&nsmap->symbolizer.cache, nsmap->cache_directory, false, error))
		return false;
	nsmap->saved_names = entries_list(&nsmap->symbolizer.cache, SAVED_PROCESSES);
	return true;
}

static struct module *load_module(struct nsmap *nsmap, const char *key, const char *path)
{
	struct module *module = dictionary_get(&nsmap->saved_modules, text_key(key));

	if (!module && *key) {
		module = allocate(1, sizeof(*module));
		*module = (struct module){ .binary = copy_open(&nsmap->symbolizer.cache, key),
					   .looked_in_cache = true,
					   .from_cache = true };
		dictionary_put(&nsmap->saved_modules, text_key(key), module);
		if (!module->binary)
			notice("the saved copy of %s is no longer in the cache", path);
	}
	return module;
}

/* The JIT map keeps the entry's text, for its names. */
static void load_space(struct nsmap *nsmap, struct address_space *space, struct cache_entry *entry)
{
	space_clear(space);
	space->saved = true;
	space->jit_path = text_copy(entry_find(entry, "perfmap")[1]);
	FOR_EACH(const struct entry_line *, line, entry->lines, entry->count) {
		const char *const *words = line->words;

		if (strcmp(words[0], "jit") == 0)
			*APPEND(space->jit.symbols, space->jit.count) =
				(struct jit_symbol){ entry_number(words[1]), entry_number(words[2]),
						     words[3] };
		else if (strcmp(words[0], "region") == 0)
			*APPEND(space->regions, space->count) =
				(struct region){ entry_number(words[1]),
						 entry_number(words[2]),
						 entry_number(words[3]),
						 *words[4] == 'x',
						 *words[5] ? text_copy(words[5]) : NULL,
						 load_module(nsmap, words[6], words[5]) };
	}
	space->jit.text = entry->text;
	entry->text = NULL;
	perfmap_index(&space->jit);
}

struct strings saved_with_pid(const struct strings *names, pid_t pid)
{
	AUTO_FREE char *prefix = text_format("%d-", pid);

	return entries_with_prefix(names, prefix);
}

static void warn_if_another_was_saved(const struct nsmap *nsmap, const struct address_space *space)
{
	struct strings names = saved_with_pid(&nsmap->saved_names, space->pid);
	AUTO_FREE char *live_name = names.count ? name_of(space) : NULL;

	if (names.count > 1 || (names.count && strcmp(names.items[0], live_name) != 0))
		notice("PID %d is now another process than the one that was saved; --saved uses "
		       "that one",
		       space->pid);
}

static void load_newest(struct nsmap *nsmap, struct address_space *space)
{
	struct strings names = saved_with_pid(&nsmap->saved_names, space->pid);
	AUTO_ENTRY struct cache_entry newest = { 0 };
	size_t count = 0;

	for (size_t i = 0; i < names.count; i++) {
		AUTO_ENTRY struct cache_entry entry = { 0 };

		if (!entry_read(&nsmap->symbolizer.cache, SAVED_PROCESSES, names.items[i], &entry))
			continue;
		if (!count || is_newer(&entry.file, &newest.file)) {
			entry_free(&newest);
			newest = entry;
			entry = (struct cache_entry){ 0 };
		}
		count++;
	}
	if (count > 1)
		notice("%zu processes were saved with PID %d; using the last, %s", count,
		       space->pid, entry_find(&newest, "process")[2]);
	if (count || nsmap->prefers_saved)
		load_space(nsmap, space, &newest);
}

bool explain_no_space(pid_t pid, struct error *error)
{
	AUTO_ROOT struct root root = OWN_ROOT;
	struct error cause = { 0 };

	if (root_open(&root, pid, &cause))
		fail(&cause, "process %d has no mappings that we can use", pid);
	return fail(error, "%s, and none was saved with that PID (nsmap save)", cause.text);
}

struct address_space *space_of(struct nsmap *nsmap, pid_t pid)
{
	struct address_space *space = symbolizer_space(&nsmap->symbolizer, pid);
	struct error missing = { 0 };

	if (space->looked_in_cache)
		return space;
	space->looked_in_cache = true;
	/* A process that is alive but closed to us must not be taken for an earlier one. */
	if (nsmap->prefers_saved || (!space->count && !process_is_alive(pid)))
		load_newest(nsmap, space);
	else if (space->count)
		warn_if_another_was_saved(nsmap, space);
	if (!space->count && nsmap->warns_of_missing && !explain_no_space(pid, &missing))
		notice("%s", missing.text);
	return space;
}
