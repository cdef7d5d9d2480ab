/* A merge sort. With musl's qsort(), listing a large program takes twice as long. */
#include "base/base.h"

typedef int comparison(const void *, const void *);

/* musl's memcpy() is slow to start, so items that are made of words are copied here. */
static void copy_item(char *to, const char *from, size_t size)
{
	if (size % sizeof(uint64_t))
		memcpy(to, from, size);
	else
		for (size_t at = 0; at < size; at += sizeof(uint64_t))
			memcpy(to + at, from + at, sizeof(uint64_t));
}

static void merge_sort(char *items, char *spare, size_t count, size_t size, comparison *compare)
{
	if (count < 2)
		return;
	size_t half = count / 2;
	char *right = items + half * size, *end = items + count * size;

	merge_sort(items, spare, half, size, compare);
	merge_sort(right, spare, count - half, size, compare);
	if (compare(right - size, right) <= 0)
		return;
	memcpy(spare, items, half * size);
	for (const char *left = spare; left < spare + half * size; items += size) {
		if (right < end && compare(right, left) < 0) {
			copy_item(items, right, size);
			right += size;
		} else {
			copy_item(items, left, size);
			left += size;
		}
	}
}

void sort(void *items, size_t count, size_t size, comparison *compare)
{
	if (count < 2)
		return;
	AUTO_FREE char *spare = reallocate(NULL, count / 2, size);

	merge_sort(items, spare, count, size, compare);
}
