#include "symbols/ranges.h"
#include "base/heap.h"

static int by_start(const void *a, const void *b)
{
	return COMPARE(((const struct range *)a)->start, ((const struct range *)b)->start);
}

/* A search of the whole list would miss the processor's cache at most of its steps. */
static void slice(struct ranges *ranges)
{
	const struct range *items = ranges->items;
	uint64_t span = items[ranges->count - 1].end - items[0].start;

	while (ranges->shift < 63 && span >> ranges->shift > 4 * ranges->count)
		ranges->shift++;
	size_t count = (span >> ranges->shift) + 2;

	ranges->slices = allocate(count, sizeof(*ranges->slices));
	for (size_t i = 0, at = 0; i < count; ranges->slices[i++] = (uint32_t)at)
		while (at + 1 < ranges->count &&
		       (items[at + 1].start - items[0].start - 1) >> ranges->shift < i)
			at++;
}

/* One sweep upwards, with a heap of the ranges that have begun. */
void ranges_flatten(struct ranges *ranges)
{
	AUTO_FREE struct range *given = ranges->items;
	AUTO_FREE struct heap_entry *entries = allocate(ranges->count, sizeof(*entries));
	struct heap open = { entries, 0 };
	size_t count = ranges->count, next = 0;
	uint64_t at = 0;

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
	if (ranges->count)
		slice(ranges);
}

void ranges_free(struct ranges *ranges)
{
	free(ranges->items);
	free(ranges->slices);
}

static const uint32_t *slice_of(const struct ranges *ranges, uint64_t address)
{
	if (!ranges->count || address < ranges->items[0].start ||
	    address >= ranges->items[ranges->count - 1].end)
		return NULL;
	return &ranges->slices[(address - ranges->items[0].start) >> ranges->shift];
}

void ranges_prefetch(const struct ranges *ranges, uint64_t address)
{
	const uint32_t *bounds = slice_of(ranges, address);

	if (bounds) {
		__builtin_prefetch(&ranges->items[bounds[0]]);
		__builtin_prefetch(&ranges->items[bounds[1]]);
	}
}

const struct range *ranges_find(const struct ranges *ranges, uint64_t address)
{
	const uint32_t *bounds = slice_of(ranges, address);

	if (!bounds)
		return NULL;
	const struct range *first = &ranges->items[bounds[0]];

	for (size_t count = bounds[1] - bounds[0] + 1; count > 1; count -= count / 2)
		first += first[count / 2].start <= address ? count / 2 : 0;
	return address < first->end ? first : NULL;
}
