/*
 * Where the copies of binaries lie. The layout is that of perf's build-id cache, which may be the
 * same folder: PATH/BUILDID/elf, and a link to that folder in .build-id. What perf made stays.
 */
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

static bool exists(const struct cache *cache, const char *folder, const char *name)
{
	AUTO_FREE char *path = text_format("%s/%s", folder, name);

	return faccessat(cache->fd, path, F_OK, 0) == 0;
}

/* perf keeps this file beside each copy that it has made or adopted. */
static bool is_perfs(const struct cache *cache, const char *folder)
{
	return exists(cache, folder, "probes");
}

/* Whether a sound entry with this build id names the folder. */
static bool is_claimed(const struct cache *cache, const char *build_id, const char *folder,
		       const char *except_key)
{
	const struct strings *keys = cache_copies_of(cache, build_id);

	FOR_EACH(char **, key, keys->items, keys->count) {
		AUTO_ENTRY struct cache_entry entry = { 0 };

		if (strcmp(*key, except_key) != 0 &&
		    entry_read(cache, COPY_ENTRIES, *key, &entry) &&
		    strcmp(entry_find(&entry, "folder")[1], folder) == 0)
			return true;
	}
	return false;
}

char *folder_choose(const struct cache *cache, const struct elf *elf, const char *key)
{
	AUTO_FREE char *usual = folder_for(elf->path, elf->build_id);

	if (*elf->build_id && !shares_build_id(cache, elf, key) && !exists(cache, usual, "elf"))
		return text_copy(usual);
	return folder_for(elf->path, key);
}

char *folder_find_lost(const struct cache *cache, const char *key)
{
	AUTO_FREE char *build_id = text_slice(key, strcspn(key, "-"));
	AUTO_STRINGS struct strings by_key = cache_folders_named(cache, key);
	AUTO_STRINGS struct strings by_id = cache_folders_named(cache, build_id);

	if (by_key.count)
		return text_copy(by_key.items[0]);
	FOR_EACH(char **, folder, by_id.items, by_id.count)
		if (!is_perfs(cache, *folder) && !is_claimed(cache, build_id, *folder, key) &&
		    (exists(cache, *folder, "elf") || exists(cache, *folder, "debug")))
			return text_copy(*folder);
	return NULL;
}

static bool is_our_link(const struct cache *cache, const char *link, const char *build_id)
{
	AUTO_FREE char *target = read_link(cache->fd, link);
	const char *folder = target;

	return folder && skip(&folder, "../../") && !is_perfs(cache, folder) &&
	       is_claimed(cache, build_id, folder, "");
}

/* perf knows a file by its build id alone, so one that several programs share gets no link. */
bool folder_link(const struct cache *cache, const struct elf *elf, const char *key,
		 const char *folder, struct error *error)
{
	AUTO_FREE char *link = link_for(key);
	AUTO_FREE char *link_folder = directory_name(link);
	AUTO_FREE char *target = text_format("../../%s", folder);

	if (strlen(elf->build_id) <= 2)
		return true;
	if (shares_build_id(cache, elf, key)) {
		notice("%s shares its build id with a different file in the cache; both are kept, "
		       "but we give perf neither",
		       elf->path);
		return !is_our_link(cache, link, elf->build_id) || cache_delete(cache, link, error);
	}
	AUTO_CLOSE int directory = cache_open_directory(cache, link_folder, true, error);

	return symlinkat(target, directory, base_name(link)) == 0 || errno == EEXIST ||
	       fail_errno(error, "cannot create %s/%s", cache->path, link);
}

/* The entry goes last, so that a later purge finds whatever could not be removed. */
bool copy_remove(const struct cache *cache, const char *kind, const char *key, struct error *error)
{
	AUTO_ENTRY struct cache_entry entry = { 0 };
	AUTO_FREE char *link = link_for(key);
	AUTO_FREE char *folder = entry_read(cache, kind, key, &entry)
					 ? text_copy(entry_find(&entry, "folder")[1])
					 : folder_find_lost(cache, key);

	if (folder && is_perfs(cache, folder)) {
		notice("%s/%s stays, as perf uses it too", cache->path, folder);
	} else if (folder) {
		AUTO_FREE char *elf = text_format("%s/elf", folder);
		AUTO_FREE char *debug = text_format("%s/debug", folder);

		if (!cache_delete(cache, elf, error) || !cache_delete(cache, debug, error))
			return false;
	}
	/* A link that still leads somewhere is to another's copy. */
	if (faccessat(cache->fd, link, F_OK, 0) != 0 && !cache_delete(cache, link, error))
		return false;
	return entry_delete(cache, kind, key, error);
}
