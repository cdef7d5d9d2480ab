/*
 * Reading the copies of binaries, and of their debug files, that the cache keeps. A copy's entry is
 * named by its key, and gives its former path and the folder that holds "elf" and "debug".
 */
#pragma once

#include "cache/cache.h"
#include "symbols/binary.h"

/* A container must not make us copy or hash without end. */
#define MAX_COPY_SIZE (4096 * (uint64_t)MIB)

/* NULL if the cache has no such copy. One that is damaged or was replaced is reported here. */
struct binary *copy_open(const struct cache *cache, const char *key);

/* The cache's copy of a stripped file, if that has symbols; else NULL. */
struct binary *copy_find_richer(const struct cache *cache, struct binary *binary);

/* Opens "elf" or "debug" in a copy's folder, without checking whose file it is. */
bool copy_open_part(const struct cache *cache, const char *folder, const char *name,
		    struct elf *elf);
