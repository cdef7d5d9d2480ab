#include "base/ranges.h"
#include "base/heap.h"

static int by_start(const void *left, const void *right)
{
	const struct range *a = left, *b = right;

	return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->index, b->index);
}

static bool is_in_order(const struct range *items, size_t count)
{
	for (size_t i = 1; i < count; i++)
		if (items[i - 1].start > items[i].start)
			return false;
	return true;
}

/* Sweeps upwards once, with a heap of the ranges that have begun, the highest index on top. */
void ranges_flatten(struct ranges *ranges)
{
	AUTO_FREE struct range *given = ranges->items;
	AUTO_FREE struct heap_entry *entries = allocate(ranges->count, sizeof(*entries));
	struct heap open = { entries, 0 };
	size_t count = ranges->count, next = 0;
	uint64_t at = 0;

	if (!is_in_order(given, count))
		sort(given, count, sizeof(*given), by_start);
	*ranges = (struct ranges){ 0 };
	while (next < count || open.count) {
		if (!open.count)
			at = given[next].start;
		for (; next < count && given[next].start == at; next++)
			heap_push(&open, (struct heap_entry){ ~(uint64_t)given[next].index, next });
		const struct range *top = &given[entries[0].index];
		uint64_t end = next < count ? MIN(top->end, given[next].start) : top->end;

		if (end > at) {
			*APPEND(ranges->items, ranges->count) =
				(struct range){ at, end, top->index };
			at = end;
		}
		if (top->end <= at)
			heap_pop(&open);
	}
}

void ranges_free(struct ranges *ranges)
{
	free(ranges->items);
}

const struct range *ranges_find(const struct ranges *ranges, uint64_t address)
{
	size_t index;

	LOWER_BOUND(index, ranges->count, ranges->items[index].end <= address);
	return index < ranges->count && ranges->items[index].start <= address
		       ? &ranges->items[index]
		       : NULL;
}
