/* A binary heap with the smallest key at entries[0]. The caller provides enough entries. */
#pragma once

#include "base/base.h"

struct heap_entry {
	uint64_t key;
	size_t index;
};

struct heap {
	struct heap_entry *entries;
	size_t count;
};

static inline void heap_push(struct heap *heap, struct heap_entry entry)
{
	size_t at = heap->count++;

	for (; at > 0 && entry.key < heap->entries[(at - 1) / 2].key; at = (at - 1) / 2)
		heap->entries[at] = heap->entries[(at - 1) / 2];
	heap->entries[at] = entry;
}

static inline void heap_replace_top(struct heap *heap, struct heap_entry entry)
{
	size_t at = 0;

	for (size_t child; (child = 2 * at + 1) < heap->count; at = child) {
		if (child + 1 < heap->count &&
		    heap->entries[child + 1].key < heap->entries[child].key)
			child++;
		if (entry.key <= heap->entries[child].key)
			break;
		heap->entries[at] = heap->entries[child];
	}
	heap->entries[at] = entry;
}

static inline void heap_pop(struct heap *heap)
{
	heap->count--;
	heap_replace_top(heap, heap->entries[heap->count]);
}
