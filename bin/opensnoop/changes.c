#include "changes.h"

enum { MAX_KEYS = 1 << 17 };

void changes_note(struct changes *changes, uint64_t key, uint64_t time)
{
	if (key == EVERYTHING || changes->times.count == MAX_KEYS) {
		changes->everything_at = MAX(changes->everything_at, time);
		map_free_with_values(&changes->times);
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
	changes_end(changes, kernel_tid, time);
	changes->under_way.last_loss = &changes->last_loss;
	uint64_t *copy =
		call_record(calls_begin(&changes->under_way, &changes->threads, kernel_tid,
					kernel_tid, time, KEYS_PER_CHANGE * sizeof(*keys)));

	if (copy)
		memcpy(copy, keys, KEYS_PER_CHANGE * sizeof(*keys));
}

bool changes_end(struct changes *changes, pid_t kernel_tid, uint64_t time)
{
	const uint64_t *keys = call_record(
		calls_end(&changes->under_way, &changes->threads, kernel_tid, RETURNED, time));

	for (size_t i = 0; keys && i < KEYS_PER_CHANGE; i++)
		changes_note(changes, keys[i], time);
	return keys;
}

void changes_cancel(struct changes *changes, pid_t kernel_tid)
{
	calls_abandon(&changes->under_way, &changes->threads, kernel_tid);
}

/* A change whose end was lost would otherwise stay under way for ever. */
void changes_note_loss(struct changes *changes, uint64_t time)
{
	if (time <= changes->last_loss)
		return;
	changes->last_loss = time;
	changes_note(changes, EVERYTHING, time);
	calls_abandon_all(&changes->under_way, &changes->threads);
}

static bool is_under_way(const struct changes *changes, uint64_t key)
{
	for (const struct call *call = changes->under_way.newest; call; call = call->older)
		for (size_t i = 0; i < KEYS_PER_CHANGE; i++)
			if (call->record[i] == key || call->record[i] == EVERYTHING)
				return true;
	return false;
}

bool changed_since(const struct changes *changes, uint64_t key, uint64_t time)
{
	const uint64_t *changed_at = map_get(&changes->times, key);

	return changes->everything_at >= time || (changed_at && *changed_at >= time) ||
	       is_under_way(changes, key);
}
