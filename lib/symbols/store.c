#include "symbols/store.h"

enum { MAX_NAME = 200, MAX_FOLDER = 2048 };

/* How many stored files have the key's build id, the key's own aside. */
static size_t count_namesakes(const struct cache *cache, const char *key)
{
	AUTO_STRINGS struct strings keys = entries_list(cache, STORED_FILES);
	size_t count = 0;

	for (size_t i = 0; i < keys.count; i++)
		count += strncmp(keys.items[i], key, strcspn(key, "-") + 1) == 0 &&
			 strcmp(keys.items[i], key) != 0;
	return count;
}

/* A container chooses the path. No part may start with a dot, as ".." and our own folders do. */
static char *folder_for(const char *path, const char *name)
{
	AUTO_FREE char *copy = text_slice(path, MAX_FOLDER);
	struct buffer folder = { 0 };

	for (char *rest = copy, *part; (part = strsep(&rest, "/"));)
		if (*part)
			buffer_printf(&folder, "%s%.*s/", *part == '.' ? "_" : "", MAX_NAME, part);
	buffer_add_text(&folder, name);
	return folder.data;
}

static char *link_for(const char *key)
{
	return text_format(".build-id/%.2s/%.*s", key, (int)MAX(strcspn(key, "-"), 2) - 2,
			   key + MIN(strlen(key), 2));
}

static uint64_t richness(const struct elf *elf)
{
	const Elf64_Shdr *symtab = elf_section_of_type(elf, SHT_SYMTAB);

	return 4 * (symtab ? MIN(symtab->sh_size, (uint64_t)elf->file.st_size) : 0) +
	       (elf_section(elf, ".debug_info") ? 2 : 0) + (elf->section_count != 0);
}

static bool open_stored(const struct cache *cache, const char *folder, const char *name,
			struct elf *elf)
{
	AUTO_FREE char *path = text_format("%s/%s", folder, name);
	int fd = cache_open_file(cache, path, NULL);

	return fd >= 0 && elf_open(elf, fd, path, NULL);
}

static bool put_unless_poorer(const struct cache *cache, const char *folder, const char *name,
			      const struct elf *elf, struct error *error)
{
	AUTO_FREE char *path = text_format("%s/%s", folder, name);
	struct elf stored = { 0 };
	bool keep = open_stored(cache, folder, name, &stored) &&
		    richness(&stored) >= richness(elf) &&
		    elf_fingerprint(&stored) == elf_fingerprint(elf);

	elf_close(&stored);
	return keep || cache_put(cache, path, NULL, elf->fd, elf->file.st_size, error);
}

/* perf knows a file by its build id alone, so one that several programs share gets no link. */
static bool link_for_perf(const struct cache *cache, const struct elf *elf, const char *key,
			  const char *folder, bool clashes, struct error *error)
{
	AUTO_FREE char *link = link_for(key);
	AUTO_FREE char *link_folder = directory_name(link);
	AUTO_FREE char *target = text_format("../../%s", folder);

	if (strlen(elf->build_id) <= 2)
		return true;
	if (clashes) {
		notice("%s shares its build id with a different file in the cache; both are kept, "
		       "but perf is given neither",
		       elf->path);
		cache_delete(cache, link, NULL);
		return true;
	}
	AUTO_CLOSE int directory = cache_open_directory(cache, link_folder, true, error);

	return symlinkat(target, directory, base_name(link)) == 0 || errno == EEXIST ||
	       fail_errno(error, "cannot create %s/%s", cache->path, link);
}

static bool check_size(const struct elf *elf, struct error *error)
{
	return (uint64_t)elf->file.st_size <= MAX_STORED_FILE ||
	       fail(error, "%s is above the limit of %" PRIu64 " MiB for a cached file", elf->path,
		    MAX_STORED_FILE / MIB);
}

/* The entry comes first, so that nothing is ever stored that a purge would not find. */
char *store_add(const struct cache *cache, struct binary *binary, struct error *error)
{
	const struct elf *elf = &binary->elf;
	AUTO_ENTRY struct cache_entry old = { 0 };
	AUTO_BUFFER struct buffer body = { 0 };

	binary_find_debug_file(binary);
	if (elf_is_debug_file(elf))
		fail(error, "%s is a debug file; add the program, and its debug file comes along",
		     elf->path);
	if (error->status || !check_size(elf, error) || !check_size(&binary->debug, error))
		return NULL;
	char *key = cache_key(elf);
	bool known = entry_read(cache, STORED_FILES, key, &old),
	     clashes = count_namesakes(cache, key);
	AUTO_FREE char *folder =
		known ? text_copy(entry_find(&old, "folder")[1])
		      : folder_for(elf->path, clashes || !*elf->build_id ? key : elf->build_id);

	entry_add(&body, "path", known ? entry_find(&old, "path")[1] : elf->path, NULL);
	entry_add(&body, "folder", folder, NULL);
	if (entry_write(cache, STORED_FILES, key, &body, error) &&
	    (!binary->debug.path ||
	     put_unless_poorer(cache, folder, "debug", &binary->debug, error)) &&
	    put_unless_poorer(cache, folder, "elf", elf, error) &&
	    link_for_perf(cache, elf, key, folder, clashes, error))
		return key;
	if (!known)
		store_remove(cache, key);
	free(key);
	return NULL;
}

struct binary *store_open(const struct cache *cache, const char *key)
{
	AUTO_ENTRY struct cache_entry entry = { 0 };

	if (!entry_read(cache, STORED_FILES, key, &entry))
		return NULL;
	const char *folder = entry_find(&entry, "folder")[1];
	AUTO_FREE char *path = text_format("%s/elf", folder);
	struct error error = { 0 };
	int fd = cache_open_file(cache, path, &error);
	struct binary *binary =
		fd < 0 ? NULL : binary_adopt(fd, entry_find(&entry, "path")[1], &OWN_ROOT, &error);

	if (error.status)
		notice("the cache's copy is damaged, and is ignored: %s", error.text);
	/*
	 * Its path was one inside some container: what lies beside that path here is not its own.
	 */
	if (binary) {
		binary->looked_for_debug = true;
		open_stored(cache, folder, "debug", &binary->debug);
	}
	return binary;
}

struct binary *store_find_richer(const struct cache *cache, struct binary *binary)
{
	AUTO_FREE char *any_key = text_format("%s-", cache_build_id(&binary->elf));

	/* The fingerprint reads the whole file, so it is taken only when there is hope. */
	if (!binary_is_stripped(binary) || !count_namesakes(cache, any_key) ||
	    !check_size(&binary->elf, NULL))
		return NULL;
	AUTO_FREE char *key = cache_key(&binary->elf);
	struct binary *stored = store_open(cache, key);

	if (stored && !binary_is_stripped(stored))
		return stored;
	binary_free(stored);
	return NULL;
}

void store_remove(const struct cache *cache, const char *key)
{
	AUTO_ENTRY struct cache_entry entry = { 0 };
	AUTO_FREE char *link = link_for(key);

	if (entry_read(cache, STORED_FILES, key, &entry)) {
		AUTO_FREE char *elf = text_format("%s/elf", entry_find(&entry, "folder")[1]);
		AUTO_FREE char *debug = text_format("%s/debug", entry_find(&entry, "folder")[1]);

		cache_delete(cache, debug, NULL);
		cache_delete(cache, elf, NULL);
	}
	/* If perf made the link, it leads to perf's own copy, and stays. */
	if (faccessat(cache->fd, link, F_OK, 0) != 0)
		cache_delete(cache, link, NULL);
	entry_delete(cache, STORED_FILES, key, NULL);
}
