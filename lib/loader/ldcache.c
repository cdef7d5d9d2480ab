/*
 * ld.so.cache is a header, a table of entries, and the strings that they point to. Before glibc
 * 2.32, a table in an older format stands in front of that header.
 */
#include "loader/loader.h"

#define OLD_MAGIC "ld.so-1.7.0"
#define MAGIC "glibc-ld.so.cache1.1"
#define IN_GLIBC_HWCAPS (UINT64_C(1) << 62)

enum { OLD_HEADER_SIZE = 16, OLD_ENTRY_SIZE = 12, HEADER_SIZE = 48, ENTRY_SIZE = 24 };

static uint64_t header_offset(const struct buffer *bytes)
{
	struct cursor in = cursor_over(bytes, OLD_HEADER_SIZE - 4);

	if (!starts_with(bytes->data, OLD_MAGIC))
		return 0;
	return (OLD_HEADER_SIZE + take(&in, 4) * OLD_ENTRY_SIZE + 7) & ~UINT64_C(7);
}

/* Of entries with one name, the loader takes the first that suits it. */
static int by_name_then_position(const void *left, const void *right)
{
	const struct ld_cache_entry *a = left, *b = right;
	int order = strcmp(a->name, b->name);

	return order ? order : COMPARE(a->position, b->position);
}

static const char *string_at(const struct buffer *bytes, uint64_t offset, size_t longest)
{
	if (offset >= bytes->length || strnlen(bytes->data + offset, longest + 1) > longest)
		return NULL;
	return bytes->data + offset;
}

struct ld_cache ld_cache_parse(struct buffer bytes)
{
	struct ld_cache cache = { .bytes = bytes };
	uint64_t header = bytes.length ? header_offset(&bytes) : 0;

	if (header + HEADER_SIZE > bytes.length || !starts_with(bytes.data + header, MAGIC))
		return cache;
	struct cursor in = cursor_over(&bytes, header + strlen(MAGIC));
	uint64_t count = take(&in, 4);

	in = cursor_over(&bytes, header + HEADER_SIZE);
	for (size_t i = 0; i < count && in.left >= ENTRY_SIZE; i++) {
		struct ld_cache_entry entry = { .position = i };

		take(&in, 4); /* the class and the machine, which the file itself tells us */
		entry.name = string_at(&bytes, header + take(&in, 4), NAME_MAX);
		entry.path = string_at(&bytes, header + take(&in, 4), PATH_MAX);
		take(&in, 4);
		uint64_t hwcaps = take(&in, 8);
		/* Behind an old table, the loader fails to find the names of the glibc-hwcaps. */
		bool is_lost = header && (hwcaps & IN_GLIBC_HWCAPS);

		entry.needs_hwcaps = hwcaps != 0;
		if (entry.name && entry.path && !is_lost)
			*APPEND(cache.items, cache.count) = entry;
	}
	sort(cache.items, cache.count, sizeof(*cache.items), by_name_then_position);
	return cache;
}

size_t ld_cache_find(const struct ld_cache *cache, const char *name)
{
	size_t index;

	LOWER_BOUND(index, cache->count, strcmp(cache->items[index].name, name) < 0);
	return index;
}

void ld_cache_free(struct ld_cache *cache)
{
	free(cache->items);
	buffer_free(&cache->bytes);
	*cache = (struct ld_cache){ 0 };
}
