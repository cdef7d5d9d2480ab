#include "cache/catalog.h"
#include "proc/given.h"

#include <ctype.h>

void catalog_read(struct catalog *catalog, const struct cache *cache, const char *kind,
		  const char *line, size_t word)
{
	AUTO_STRINGS struct strings names = entries_list(cache, kind);

	FOR_EACH(char **, name, names.items, names.count) {
		AUTO_ENTRY struct cache_entry entry = { 0 };

		/* A damaged entry can still be named by its build id. */
		strings_take(&catalog->by_name, text_format("%s/%s", *name, kind));
		if (!entry_read(cache, kind, *name, &entry))
			continue;
		const char *path = entry_find(&entry, line)[word];
		const char *saved_as = entry_find(&entry, "name")[1];

		strings_take(&catalog->by_path, text_format("%s//%s/%s", path, *name, kind));
		if (*saved_as)
			strings_take(&catalog->by_path,
				     text_format("%%%s//%s/%s", saved_as, *name, kind));
	}
}

void catalog_free(struct catalog *catalog)
{
	strings_free(&catalog->by_name);
	strings_free(&catalog->by_path);
}

/* One way to read an operand: some items of the catalog, each with "NAME/KIND" after `skipped`. */
struct meaning {
	struct strings items;
	size_t skipped;
};

static struct meaning as_path(const struct catalog *catalog, const char *path)
{
	AUTO_FREE char *prefix = text_format("%s//", path);

	return (struct meaning){ entries_with_prefix(&catalog->by_path, prefix), strlen(prefix) };
}

static struct meaning as_build_id(const struct catalog *catalog, const char *start)
{
	AUTO_FREE char *prefix = text_copy(start);

	for (char *at = prefix; *at; at++)
		*at = (char)tolower((unsigned char)*at);
	if (!*prefix || prefix[strspn(prefix, "0123456789abcdef")])
		return (struct meaning){ 0 };
	return (struct meaning){ entries_with_prefix(&catalog->by_name, prefix), 0 };
}

static bool have_one_build_id(const struct strings *names)
{
	return !names->count || strncmp(names->items[0], names->items[names->count - 1],
					strcspn(names->items[0], "-") + 1) == 0;
}

static bool mean_the_same(const struct meaning *a, const struct meaning *b)
{
	if (a->items.count != b->items.count)
		return false;
	for (size_t i = 0; i < a->items.count; i++)
		if (strcmp(a->items.items[i] + a->skipped, b->items.items[i] + b->skipped) != 0)
			return false;
	return true;
}

/* A path may lead to the file, or be as it was listed: escaped, and perhaps gone. */
static struct meaning find_meaning(const struct catalog *catalog, const struct root *root,
				   const char *operand, struct error *error)
{
	AUTO_GIVEN_PATH struct given_path path = given_path_resolve(root, operand);
	AUTO_FREE char *unescaped = text_copy(operand);

	unescape(unescaped);
	struct meaning id = as_build_id(catalog, operand), file = as_path(catalog, path.canonical),
		       listed = as_path(catalog, unescaped);

	if (id.items.count && (file.items.count || path.fd >= 0) && !mean_the_same(&id, &file))
		fail_usage(
			error,
			"%s is both a file and the start of a build id; write ./%s, or give more "
			"of the build id",
			operand, operand);
	else if (!have_one_build_id(&id.items))
		fail_usage(error, "the build id %s is ambiguous; give more of it", operand);
	else if (file.items.count && listed.items.count && !mean_the_same(&file, &listed))
		fail_usage(error,
			   "%s is in the cache, and so is %s, where it now leads; give a build id",
			   operand, path.canonical);
	return id.items.count ? id : file.items.count ? file : listed;
}

static void remove_meaning(const struct cache *cache, const struct meaning *meaning,
			   const struct removal *removal, struct error *error)
{
	FOR_EACH(char **, item, meaning->items.items, meaning->items.count) {
		const char *start = *item + meaning->skipped;
		AUTO_FREE char *name = text_slice(start, strcspn(start, "/"));

		removal->remove(cache, base_name(*item), name, error);
	}
}

bool catalog_remove(struct catalog *catalog, const struct cache *cache, char *const *operands,
		    size_t count, const struct removal *removal, struct error *error)
{
	AUTO_FREE struct meaning *meanings = allocate(count, sizeof(*meanings));

	strings_sort(&catalog->by_name);
	strings_sort(&catalog->by_path);
	for (size_t i = 0; i < count; i++)
		meanings[i] = find_meaning(catalog, removal->root, operands[i], error);
	if (error->status)
		return false;
	for (size_t i = 0; i < count; i++) {
		if (!meanings[i].items.count)
			fail(error, "the cache has nothing for %s; see: %s", operands[i],
			     removal->list_command);
		remove_meaning(cache, &meanings[i], removal, error);
	}
	return !error->status;
}
