/* Which of the cache's entries does a user mean by a build id, a path or %NAME? */
#pragma once

#include "cache/cache.h"
#include "proc/root.h"

/* Both lists are sorted before the first search, so that each search is quick. */
struct catalog {
	struct strings by_name; /* "NAME/KIND" */
	struct strings by_path; /* "PATH//NAME/KIND" */
};

/* Adds every entry of a kind. Its path is word number `word` of the line `line`. */
void catalog_read(struct catalog *catalog, const struct cache *cache, const char *kind,
		  const char *line, size_t word);
void catalog_free(struct catalog *catalog);
#define AUTO_CATALOG __attribute__((cleanup(catalog_free)))

struct removal {
	const struct root *root; /* where paths are looked up */
	const char *list_command;
	bool (*remove)(const struct cache *cache, const char *kind, const char *name,
		       struct error *error);
};

/*
 * Removes what the operands name. If one of them has two meanings, that is bad usage, and nothing
 * is removed. One that names nothing is an error too, but does not stop the others.
 */
bool catalog_remove(struct catalog *catalog, const struct cache *cache, char *const *operands,
		    size_t count, const struct removal *removal, struct error *error);
