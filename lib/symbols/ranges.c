#include "symbols/ranges.h"
#include "base/heap.h"

static int by_start(const void *a, const void *b)
{
	return COMPARE(((const struct range *)a)->start, ((const struct range *)b)->start);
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
}

const struct range *ranges_find(const struct ranges *ranges, uint64_t address)
{
	const struct range *first = ranges->items;

	if (!ranges->count)
		return NULL;
	/* No branch depends on the address, which makes this several times faster than bsearch().
	 */
	for (size_t count = ranges->count; count > 1; count -= count / 2)
		first += first[count / 2].start <= address ? count / 2 : 0;
	return first->start <= address && address < first->end ? first : NULL;
}
