#include "changes.h"

enum { MAX_KEYS = 1 << 17 };

static void empty(struct map *map)
{
	size_t position = 0;

	for (uint64_t *value; (value = map_next(map, &position));)
		free(value);
	map_free(map);
	*map = (struct map){ 0 };
}

void changes_note(struct changes *changes, uint64_t key, uint64_t time)
{
	if (key == EVERYTHING || changes->times.count == MAX_KEYS) {
		changes->everything_at = MAX(changes->everything_at, time);
		empty(&changes->times);
		return;
	}
	uint64_t *changed_at = map_get(&changes->times, key);

	if (!changed_at) {
		changed_at = allocate(1, sizeof(*changed_at));
		map_put(&changes->times, key, changed_at);
	}
	*changed_at = MAX(*changed_at, time);
}

void changes_begin(struct changes *changes, pid_t kernel_tid,
		   const uint64_t keys[static KEYS_PER_CHANGE], uint64_t time)
{
	uint64_t *copy = allocate(KEYS_PER_CHANGE, sizeof(*copy));

	changes_end(changes, kernel_tid, time);
	memcpy(copy, keys, KEYS_PER_CHANGE * sizeof(*copy));
	map_put(&changes->under_way, kernel_tid, copy);
}

bool changes_end(struct changes *changes, pid_t kernel_tid, uint64_t time)
{
	AUTO_FREE uint64_t *keys = map_remove(&changes->under_way, kernel_tid);

	for (size_t i = 0; keys && i < KEYS_PER_CHANGE; i++)
		changes_note(changes, keys[i], time);
	return keys;
}

void changes_cancel(struct changes *changes, pid_t kernel_tid)
{
	free(map_remove(&changes->under_way, kernel_tid));
}

/* A change whose end was lost would otherwise stay under way for ever. */
void changes_note_loss(struct changes *changes, uint64_t time)
{
	if (time <= changes->last_loss)
		return;
	changes->last_loss = time;
	changes_note(changes, EVERYTHING, time);
	empty(&changes->under_way);
}

static bool is_under_way(const struct changes *changes, uint64_t key)
{
	size_t position = 0;

	for (const uint64_t *keys; (keys = map_next(&changes->under_way, &position));)
		for (size_t i = 0; i < KEYS_PER_CHANGE; i++)
			if (keys[i] == key || keys[i] == EVERYTHING)
				return true;
	return false;
}

bool changed_since(const struct changes *changes, uint64_t key, uint64_t time)
{
	const uint64_t *changed_at = map_get(&changes->times, key);

	return changes->everything_at >= time || (changed_at && *changed_at >= time) ||
	       (changes->under_way.count && is_under_way(changes, key));
}
