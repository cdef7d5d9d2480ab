#include "base/map.h"
#include "cache/cache.h"

struct copy_index {
	bool is_filled;
	struct map by_build_id; /* of struct strings */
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

	return own && strcmp(own, key) == 0;
}

struct copy_index *copy_index_new(void)
{
	return allocate(1, sizeof(struct copy_index));
}

void copy_index_free(struct copy_index *index)
{
	size_t position = 0;

	if (!index)
		return;
	for (struct strings *keys; (keys = map_next(&index->by_build_id, &position));) {
		strings_free(keys);
		free(keys);
	}
	map_free(&index->by_build_id);
	free(index);
}

/* `name` is a build id, or a key that starts with one. */
static struct strings *keys_for(struct copy_index *index, const char *name)
{
	uint64_t hash = hash_bytes(0, name, strcspn(name, "-"));

	if (!map_get(&index->by_build_id, hash))
		map_put(&index->by_build_id, hash, allocate(1, sizeof(struct strings)));
	return map_get(&index->by_build_id, hash);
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
