#include "symbols/copy.h"

bool copy_open_part(const struct cache *cache, const char *folder, const char *name,
		    struct elf *elf)
{
	AUTO_FREE char *path = text_format("%s/%s", folder, name);
	int fd = cache_open_file(cache, path, NULL);

	return fd >= 0 && elf_open(elf, fd, path, NULL);
}

/* The copy's path was one inside some container, so no debug file near that path is its own. */
static void open_debug_part(const struct cache *cache, const char *folder, struct binary *binary)
{
	binary->looked_for_debug = true;
	if (copy_open_part(cache, folder, "debug", &binary->debug) &&
	    strcmp(binary->debug.build_id, binary->elf.build_id) != 0) {
		notice("the cache's debug file for %s is of another build, and is ignored",
		       binary->elf.path);
		elf_close(&binary->debug);
	}
}

struct binary *copy_open(const struct cache *cache, const char *key)
{
	AUTO_ENTRY struct cache_entry entry = { 0 };

	if (!entry_read(cache, COPY_ENTRIES, key, &entry))
		return NULL;
	const char *folder = entry_find(&entry, "folder")[1];
	AUTO_FREE char *path = text_format("%s/elf", folder);
	struct error error = { 0 };
	int fd = cache_open_file(cache, path, &error);
	struct binary *binary =
		fd < 0 ? NULL : binary_adopt(fd, entry_find(&entry, "path")[1], &OWN_ROOT, &error);

	if (binary && cache_key_matches(&binary->elf, key)) {
		open_debug_part(cache, folder, binary);
		return binary;
	}
	fail(&error, "%s/%s is %s", cache->path, path, binary ? "another program" : "missing");
	notice("the cache's copy is damaged, and is ignored: %s", error.text);
	binary_free(binary);
	return NULL;
}

struct binary *copy_find_richer(const struct cache *cache, struct binary *binary)
{
	/* Making the key reads the whole file, so the cheaper tests come first. */
	if (!cache->path || !binary_is_stripped(binary) ||
	    !cache_copies_of(cache, cache_build_id(&binary->elf))->count ||
	    (uint64_t)binary->elf.file.st_size > MAX_COPY_SIZE)
		return NULL;
	AUTO_FREE char *key = cache_key(&binary->elf);
	struct binary *copy = copy_open(cache, key);

	if (copy && !binary_is_stripped(copy))
		return copy;
	binary_free(copy);
	return NULL;
}
