#include "base/dictionary.h"
#include "cache/cache.h"

struct copy_index {
	bool is_filled;
	struct dictionary by_build_id; /* of struct strings */
	bool is_walked;
	struct strings folders; /* "NAME//PATH", sorted */
};

const char *cache_build_id(const struct elf *elf)
{
	return *elf->build_id ? elf->build_id : NO_BUILD_ID;
}

char *cache_key(const struct elf *elf)
{
	return text_format("%s-%016" PRIx64, cache_build_id(elf), elf_fingerprint(elf));
}

bool cache_key_matches(const struct elf *elf, const char *key)
{
	AUTO_FREE char *own = starts_with(key, cache_build_id(elf)) ? cache_key(elf) : NULL;

	return own && starts_with(key, own);
}

struct copy_index *copy_index_new(void)
{
	return allocate(1, sizeof(struct copy_index));
}

void copy_index_free(struct copy_index *index)
{
	struct dictionary_cursor cursor = { 0 };

	if (!index)
		return;
	for (struct strings *keys; (keys = dictionary_next(&index->by_build_id, &cursor));) {
		strings_free(keys);
		free(keys);
	}
	dictionary_free(&index->by_build_id);
	strings_free(&index->folders);
	free(index);
}

/* `name` is a build id, or a key that starts with one. */
static struct strings *keys_for(struct copy_index *index, const char *name)
{
	struct key id = { .text = name, .length = strcspn(name, "-") };

	if (!dictionary_get(&index->by_build_id, id))
		dictionary_put(&index->by_build_id, id, allocate(1, sizeof(struct strings)));
	return dictionary_get(&index->by_build_id, id);
}

struct strings *cache_copies_of(const struct cache *cache, const char *build_id)
{
	struct copy_index *index = cache->copies;

	if (!index->is_filled) {
		AUTO_STRINGS struct strings keys = entries_list(cache, COPY_ENTRIES);

		for (size_t i = 0; i < keys.count; i++)
			strings_take(keys_for(index, keys.items[i]), text_copy(keys.items[i]));
		index->is_filled = true;
	}
	return keys_for(index, build_id);
}

/* No folder of a copy starts with a dot, and no symlink is followed. */
static void walk(const struct cache *cache, const char *path, struct strings *folders)
{
	int directory = cache_open_directory(cache, path, false, NULL);

	if (directory < 0)
		return;
	AUTO_STRINGS struct strings names = list_directory(directory, ".");

	close(directory);
	strings_take(folders, text_format("%s//%s", base_name(path), path));
	FOR_EACH(char **, name, names.items, names.count) {
		AUTO_FREE char *below = text_format("%s%s%s", path, *path ? "/" : "", *name);

		if (**name != '.')
			walk(cache, below, folders);
	}
}

struct strings cache_folders_named(const struct cache *cache, const char *name)
{
	struct copy_index *index = cache->copies;
	AUTO_FREE char *prefix = text_format("%s//", name);
	struct strings paths = { 0 };

	if (!index->is_walked) {
		walk(cache, "", &index->folders);
		strings_sort(&index->folders);
		index->is_walked = true;
	}
	struct strings found = entries_with_prefix(&index->folders, prefix);

	FOR_EACH(char **, item, found.items, found.count)
		strings_take(&paths, text_copy(*item + strlen(prefix)));
	return paths;
}
