/* A merge sort. With musl's qsort(), a large symbol table took several times as long. */
#include "base/base.h"

typedef int comparison(const void *a, const void *b);

static inline void copy_item(char *to, const char *from, size_t size)
{
	size_t done = 0;

	for (; done + 8 <= size; done += 8)
		memcpy(to + done, from + done, 8);
	if (done < size)
		memcpy(to + done, from + done, size - done);
}

static void merge_sort(char *items, char *spare, size_t count, size_t size, comparison *compare)
{
	if (count < 2)
		return;
	size_t half = count / 2;
	char *right = items + half * size, *end = items + count * size;

	merge_sort(items, spare, half, size, compare);
	merge_sort(right, spare, count - half, size, compare);
	if (compare(right, right - size) >= 0)
		return;
	for (size_t i = 0; i < half; i++)
		copy_item(spare + i * size, items + i * size, size);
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
	AUTO_FREE char *spare = reallocate(NULL, count / 2, size);

	merge_sort(items, spare, count, size, compare);
}
