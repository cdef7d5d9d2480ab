/* How often each distinct line occurred, in bounded memory. */
#pragma once

#include "base/map.h"
#include "output/table.h"

#define TALLY_OTHER "(other)"

struct tally {
	struct map entries;
	size_t bytes;
	uint64_t seed, other;
};

void tally_add(struct tally *tally, const char *key, size_t length);

/* These print the largest first, and empty the tally. */

/* The keys came from table_format(). In JSON, an `interval` other than 0 numbers the report. */
void tally_print_table(struct tally *tally, struct table *table, size_t most_rows,
		       uint64_t interval);

/* "KEY COUNT", as flame graph tools read it. */
void tally_print_folded(struct tally *tally, struct writer *out);
