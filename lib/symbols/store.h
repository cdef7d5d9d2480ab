/*
 * Copies of binaries and their debug files in the cache, laid out as in perf's build-id cache.
 * A file's key is its build id and its fingerprint, because programs can share a build id.
 */
#pragma once

#include "symbols/binary.h"
#include "symbols/cache.h"

#define STORED_FILES "files"
#define SAVED_FUNCTIONS "functions"
#define NO_BUILD_ID "none"

/* A container must not make us copy without end. */
#define MAX_STORED_FILE (4096 * (uint64_t)MIB)

/* The build id, or NO_BUILD_ID: how the names of a file's records start. */
const char *store_id(const struct elf *elf);
char *store_key(const struct elf *elf);
bool store_has_key(const struct elf *elf, const char *key);

/* Returns the key, or NULL. Never replaces a copy with one that has fewer symbols. */
char *store_add(const struct cache *cache, struct binary *binary, struct error *error);

/* NULL if the cache has no such file. */
struct binary *store_open(const struct cache *cache, const char *key);

/* The cache's copy of a stripped file, if that has symbols; else NULL. */
struct binary *store_find_richer(const struct cache *cache, struct binary *binary);
void store_remove(const struct cache *cache, const char *key);
