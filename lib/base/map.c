/* Linear probing, at most half full. */
#include "base/map.h"

static size_t home(const struct map *map, uint64_t key)
{
	return (key * UINT64_C(0x9e3779b97f4a7c15) >> 32) & (map->capacity - 1);
}

static struct map_slot *find(const struct map *map, uint64_t key)
{
	size_t at = home(map, key);

	while (map->slots[at].value && map->slots[at].key != key)
		at = (at + 1) & (map->capacity - 1);
	return &map->slots[at];
}

void *map_get(const struct map *map, uint64_t key)
{
	return map->count ? find(map, key)->value : NULL;
}

void map_put(struct map *map, uint64_t key, void *value)
{
	if (map->count >= map->capacity / 2) {
		struct map old = *map;

		map->capacity = MAX(16, old.capacity * 2);
		map->slots = allocate(map->capacity, sizeof(*map->slots));
		for (size_t i = 0; i < old.capacity; i++)
			if (old.slots[i].value)
				*find(map, old.slots[i].key) = old.slots[i];
		free(old.slots);
	}
	struct map_slot *slot = find(map, key);

	map->count += !slot->value;
	*slot = (struct map_slot){ key, value };
}

bool set_add(struct map *map, uint64_t key)
{
	size_t before = map->count;

	map_put(map, key, map);
	return map->count > before;
}

void *map_remove(struct map *map, uint64_t key)
{
	void *value = map_get(map, key);

	if (!value)
		return NULL;
	size_t mask = map->capacity - 1, hole = find(map, key) - map->slots;

	/* Close the hole with each later entry whose search would have to cross it. */
	for (size_t at = (hole + 1) & mask; map->slots[at].value; at = (at + 1) & mask) {
		if (((at - home(map, map->slots[at].key)) & mask) >= ((at - hole) & mask)) {
			map->slots[hole] = map->slots[at];
			hole = at;
		}
	}
	map->slots[hole].value = NULL;
	map->count--;
	return value;
}

void *map_next(const struct map *map, size_t *position)
{
	while (*position < map->capacity)
		if (map->slots[(*position)++].value)
			return map->slots[*position - 1].value;
	return NULL;
}

void map_free(struct map *map)
{
	free(map->slots);
	*map = (struct map){ 0 };
}

void map_free_with_values(struct map *map)
{
	for (size_t i = 0; i < map->capacity; i++)
		free(map->slots[i].value);
	map_free(map);
}
