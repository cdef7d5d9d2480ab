/* A hash table from numbers to pointers that are not NULL. A zeroed one is empty. */
#pragma once

#include "base/base.h"

struct map_slot {
	uint64_t key;
	void *value;
};

struct map {
	struct map_slot *slots;
	size_t count, capacity;
};

void *map_get(const struct map *map, uint64_t key);
void map_put(struct map *map, uint64_t key, void *value);
void *map_remove(struct map *map, uint64_t key);

/* For a map that is only a set of keys. False if the key was there already. */
bool set_add(struct map *map, uint64_t key);

/* Each value in turn, from a `position` of 0; NULL after the last. */
void *map_next(const struct map *map, size_t *position);
void map_free(struct map *map);
void map_free_with_values(struct map *map);
