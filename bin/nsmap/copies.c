/* Adding and removing the cache's copies of binaries, laid out as in perf's build-id cache. */
#include "nsmap.h"

enum { MAX_NAME = 200, MAX_FOLDER = 2048 };

static bool shares_build_id(const struct cache *cache, const struct elf *elf, const char *key)
{
	const struct strings *keys = cache_copies_of(cache, cache_build_id(elf));

	for (size_t i = 0; i < keys->count; i++)
		if (strcmp(keys->items[i], key) != 0)
			return true;
	return false;
}

/* A container chooses the path. No part may start with a dot, as ".." and our own folders do. */
static char *folder_for(const char *path, const char *name)
{
	AUTO_FREE char *parts = text_slice(path, MAX_FOLDER);
	struct buffer folder = { 0 };

	for (char *rest = parts, *part; (part = strsep(&rest, "/"));)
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

/* More symbols count first, then debug information, then having sections at all. */
static uint64_t richness(const struct elf *elf)
{
	const Elf64_Shdr *symtab = elf_section_of_type(elf, SHT_SYMTAB);
	uint64_t symbols = symtab ? symtab->sh_size : 0;

	return 4 * MIN(symbols, (uint64_t)elf->file.st_size) +
	       (elf_section(elf, ".debug_info") ? 2 : 0) + (elf->header.e_shoff != 0);
}

static bool put_unless_poorer(const struct cache *cache, const char *folder, const char *name,
			      const struct elf *elf, struct error *error)
{
	AUTO_FREE char *path = text_format("%s/%s", folder, name);
	struct elf old = { 0 };
	bool keep = copy_open_part(cache, folder, name, &old) && richness(&old) >= richness(elf) &&
		    strcmp(old.build_id, elf->build_id) == 0 &&
		    elf_fingerprint(&old) == elf_fingerprint(elf);

	elf_close(&old);
	return keep || cache_put(cache, path, NULL, elf->fd, elf->file.st_size, error);
}

/* perf knows a file by its build id alone, so one that several programs share gets no link. */
static bool link_for_perf(const struct cache *cache, const struct elf *elf, const char *key,
			  const char *folder, struct error *error)
{
	AUTO_FREE char *link = link_for(key);
	AUTO_FREE char *link_folder = directory_name(link);
	AUTO_FREE char *target = text_format("../../%s", folder);

	if (strlen(elf->build_id) <= 2)
		return true;
	if (shares_build_id(cache, elf, key)) {
		notice("%s shares its build id with a different file in the cache; both are kept, "
		       "but perf is given neither",
		       elf->path);
		return cache_delete(cache, link, error);
	}
	AUTO_CLOSE int directory = cache_open_directory(cache, link_folder, true, error);

	return symlinkat(target, directory, base_name(link)) == 0 || errno == EEXIST ||
	       fail_errno(error, "cannot create %s/%s", cache->path, link);
}

static bool check_size(const struct elf *elf, struct error *error)
{
	return (uint64_t)elf->file.st_size <= MAX_COPY_SIZE ||
	       fail(error, "%s is above the limit of %" PRIu64 " MiB for a cached file", elf->path,
		    MAX_COPY_SIZE / MIB);
}

/* The entry comes first, so that nothing is ever written that a purge would not find. */
static bool write_copy(const struct cache *cache, const struct binary *binary, const char *key,
		       const char *path, const char *folder, struct error *error)
{
	AUTO_BUFFER struct buffer body = { 0 };

	entry_add(&body, "path", path, NULL);
	entry_add(&body, "folder", folder, NULL);
	if (!entry_write(cache, COPY_ENTRIES, key, &body, error))
		return false;
	if (binary->debug.path && !put_unless_poorer(cache, folder, "debug", &binary->debug, error))
		return false;
	return put_unless_poorer(cache, folder, "elf", &binary->elf, error) &&
	       link_for_perf(cache, &binary->elf, key, folder, error);
}

static bool write_new_copy(const struct cache *cache, const struct binary *binary, const char *key,
			   struct error *error)
{
	const struct elf *elf = &binary->elf;
	bool has_own_id = *elf->build_id && !shares_build_id(cache, elf, key);
	AUTO_FREE char *folder = folder_for(elf->path, has_own_id ? elf->build_id : key);

	if (!write_copy(cache, binary, key, elf->path, folder, error)) {
		copy_remove(cache, key, NULL);
		return false;
	}
	strings_take(cache_copies_of(cache, cache_build_id(elf)), text_copy(key));
	return true;
}

char *copy_add(const struct cache *cache, struct binary *binary, struct error *error)
{
	const struct elf *elf = &binary->elf;
	AUTO_ENTRY struct cache_entry old = { 0 };

	binary_find_debug_file(binary);
	if (elf_is_debug_file(elf))
		fail(error, "%s is a debug file; add the program, and its debug file comes along",
		     elf->path);
	if (error->status || !check_size(elf, error) || !check_size(&binary->debug, error))
		return NULL;
	AUTO_FREE char *key = cache_key(elf);

	if (entry_read(cache, COPY_ENTRIES, key, &old))
		write_copy(cache, binary, key, entry_find(&old, "path")[1],
			   entry_find(&old, "folder")[1], error);
	else
		write_new_copy(cache, binary, key, error);
	return error->status ? NULL : text_copy(key);
}

/* The entry goes last, so that a later purge finds whatever could not be removed. */
bool copy_remove(const struct cache *cache, const char *key, struct error *error)
{
	AUTO_ENTRY struct cache_entry entry = { 0 };
	AUTO_FREE char *link = link_for(key);

	if (entry_read(cache, COPY_ENTRIES, key, &entry)) {
		AUTO_FREE char *elf = text_format("%s/elf", entry_find(&entry, "folder")[1]);
		AUTO_FREE char *debug = text_format("%s/debug", entry_find(&entry, "folder")[1]);

		if (!cache_delete(cache, elf, error) || !cache_delete(cache, debug, error))
			return false;
	}
	/* If perf made the link, it leads to perf's own copy, and stays. */
	if (faccessat(cache->fd, link, F_OK, 0) != 0 && !cache_delete(cache, link, error))
		return false;
	return entry_delete(cache, COPY_ENTRIES, key, error);
}
