/*
 * Copies of binaries and their debug files in the cache, laid out as in perf's build-id cache.
 * A file's key is its build id and its fingerprint, because programs can share a build id.
 */
#pragma once

#include "cache/cache.h"
#include "symbols/binary.h"

#define STORED_FILES "files"

/* A container must not make us copy without end. */
#define MAX_STORED_FILE (4096 * (uint64_t)MIB)

/* Returns the key, or NULL. Never replaces a copy with one that has fewer symbols. */
char *store_add(const struct cache *cache, struct binary *binary, struct error *error);

/* NULL if the cache has no such file. */
struct binary *store_open(const struct cache *cache, const char *key);

/* The cache's copy of a stripped file, if that has symbols; else NULL. */
struct binary *store_find_richer(const struct cache *cache, struct binary *binary);
void store_remove(const struct cache *cache, const char *key);
