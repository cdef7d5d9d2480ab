#include "output/tally.h"

enum { MAX_KEYS = 100000, MAX_BYTES = 32 * MIB };

struct entry {
	uint64_t count;
	size_t length;
	char key[];
};

static void add(struct tally *tally, const char *key, size_t length, uint64_t count, bool bounded)
{
	/* Traced programs choose the keys, so they must not know the hash. */
	if (!tally->seed)
		tally->seed = random_number();
	uint64_t hash = hash_bytes(tally->seed, key, length);
	struct entry *entry;

	while ((entry = map_get(&tally->entries, hash)) &&
	       (entry->length != length || memcmp(entry->key, key, length) != 0))
		hash++;
	if (!entry && bounded &&
	    (tally->entries.count == MAX_KEYS || tally->bytes + length > MAX_BYTES)) {
		tally->other += count;
		return;
	}
	if (!entry) {
		entry = allocate(1, sizeof(*entry) + length + 1);
		entry->length = length;
		memcpy(entry->key, key, length);
		map_put(&tally->entries, hash, entry);
		tally->bytes += length;
	}
	entry->count += count;
}

void tally_add(struct tally *tally, const char *key, size_t length)
{
	add(tally, length ? key : "", length, 1, true);
}

static int largest_first(const void *left, const void *right)
{
	const struct entry *a = *(struct entry *const *)left, *b = *(struct entry *const *)right;

	return a->count != b->count ? COMPARE(b->count, a->count) : strcmp(a->key, b->key);
}

/* Hands over the entries, and a NULL after them. */
static struct entry **take_sorted(struct tally *tally, const char *other_key, size_t length)
{
	if (tally->other)
		add(tally, other_key, length, tally->other, false);
	struct entry **sorted = allocate(tally->entries.count + 1, sizeof(struct entry *));
	size_t position = 0, count = 0;

	while ((sorted[count] = map_next(&tally->entries, &position)))
		count++;
	sort(sorted, count, sizeof(struct entry *), largest_first);
	map_free(&tally->entries);
	*tally = (struct tally){ 0 };
	return sorted;
}

void tally_print_table(struct tally *tally, struct table *table, size_t most_rows,
		       uint64_t interval)
{
	AUTO_FREE struct cell *cells = allocate(table->column_count, sizeof(*cells));
	AUTO_BUFFER struct buffer other = { 0 };
	struct buffer *out = &table->out.pending;

	for (size_t i = 0; i < table->column_count; i++)
		cells[i] = text_cell(TALLY_OTHER);
	table_format(table, cells, &other);
	AUTO_FREE struct entry **sorted = take_sorted(tally, other.data, other.length);

	if (!table->json && !table->no_header)
		buffer_printf(out, "%-9s ", "COUNT");
	table_header(table);
	for (size_t i = 0; sorted[i]; free(sorted[i++])) {
		if (i >= most_rows)
			continue;
		if (table->json && interval)
			buffer_printf(out, "{\"interval\":%" PRIu64 ",", interval);
		else if (table->json)
			buffer_add_char(out, '{');
		buffer_printf(out, table->json ? "\"count\":%" PRIu64 ",%s" : "%-9" PRIu64 " %s",
			      sorted[i]->count, sorted[i]->key);
		writer_end_line(&table->out);
	}
}

void tally_print_folded(struct tally *tally, struct writer *out)
{
	AUTO_FREE struct entry **sorted = take_sorted(tally, TALLY_OTHER, strlen(TALLY_OTHER));

	for (size_t i = 0; sorted[i]; free(sorted[i++])) {
		buffer_printf(&out->pending, "%s %" PRIu64, sorted[i]->key, sorted[i]->count);
		writer_end_line(out);
	}
}
