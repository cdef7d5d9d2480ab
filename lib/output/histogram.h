/* Durations, counted in 32 steps for each doubling: percentiles are at most 3% high. */
#pragma once

#include "output/writer.h"

struct histogram {
	const char *name;
	uint64_t count, maximum;
	uint64_t *octaves[65]; /* by the number of bits in the duration; NULL while empty */
};

void histogram_add(struct histogram *histogram, uint64_t nanoseconds);
void histogram_free(struct histogram *histogram);
void histogram_draw(const struct histogram *histogram, struct writer *out);

/* One object, with the name under `key`. An `interval` other than 0 numbers the report. */
void histogram_write_json(const struct histogram *histogram, const char *key, uint64_t interval,
			  struct writer *out);
