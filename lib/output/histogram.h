/* Numbers, counted in 32 steps for each doubling: a percentile is at most 3% high. */
#pragma once

#include "output/cell.h"
#include "output/writer.h"

/* A zeroed one is empty. Only the steps that hold something take memory. */
struct histogram {
	struct step *steps; /* in ascending order */
	size_t step_count;
	uint64_t count;
	bool is_time, is_real;
};

/* The number must be finite. Returns how many bytes the histogram has grown by. */
size_t histogram_add(struct histogram *histogram, const struct cell *number);
void histogram_free(struct histogram *histogram);

/* These go on from a title, or from the JSON members, that the caller has written. */
void histogram_draw(const struct histogram *histogram, struct writer *out);
void histogram_write_json(const struct histogram *histogram, struct writer *out);
