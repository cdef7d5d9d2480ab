#include "output/histogram.h"
#include "output/cell.h"

enum { STEP_BITS = 5, STEPS = 1 << STEP_BITS, BAR_WIDTH = 40 };

static uint64_t octave_start(size_t octave)
{
	return octave ? UINT64_C(1) << (octave - 1) : 0;
}

static unsigned step_shift(size_t octave)
{
	return octave > STEP_BITS ? (unsigned)octave - 1 - STEP_BITS : 0;
}

void histogram_add(struct histogram *histogram, uint64_t nanoseconds)
{
	size_t octave = nanoseconds ? 64 - __builtin_clzll(nanoseconds) : 0;

	if (!histogram->octaves[octave])
		histogram->octaves[octave] = allocate(STEPS, sizeof(uint64_t));
	histogram->octaves[octave][(nanoseconds - octave_start(octave)) >> step_shift(octave)]++;
	histogram->count++;
	histogram->maximum = MAX(histogram->maximum, nanoseconds);
}

void histogram_free(struct histogram *histogram)
{
	for (size_t i = 0; i < LENGTH(histogram->octaves); i++)
		free(histogram->octaves[i]);
	free(histogram);
}

static uint64_t percentile(const struct histogram *histogram, uint64_t percent)
{
	uint64_t rank = (histogram->count * percent + 99) / 100, seen = 0;

	for (size_t octave = 0; octave < LENGTH(histogram->octaves); octave++)
		for (uint64_t step = 0; histogram->octaves[octave] && step < STEPS; step++) {
			uint64_t end = octave_start(octave) + ((step + 1) << step_shift(octave));

			seen += histogram->octaves[octave][step];
			if (seen >= rank)
				return MIN(end - 1, histogram->maximum);
		}
	return histogram->maximum;
}

static uint64_t octave_count(const struct histogram *histogram, size_t octave)
{
	uint64_t count = 0;

	for (size_t step = 0; histogram->octaves[octave] && step < STEPS; step++)
		count += histogram->octaves[octave][step];
	return count;
}

#define DURATION(nanoseconds) format_duration((char[32]){ 0 }, nanoseconds)

static const char *format_duration(char text[static 32], uint64_t nanoseconds)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	double value = (double)nanoseconds;
	size_t unit = 0;

	for (; value >= 1000 && unit + 1 < LENGTH(units); unit++)
		value /= 1000;
	int decimals = value >= 10 ? 1 : 2;

	snprintf(text, 32, "%.*f%s", !unit || value >= 100 ? 0 : decimals, value, units[unit]);
	return text;
}

void histogram_draw(const struct histogram *histogram, struct writer *out)
{
	const struct cell name = text_cell(histogram->name);
	uint64_t tallest = 1, drawn = 0;

	cell_write_text(&out->pending, &name, ESCAPE_SPACE);
	buffer_printf(&out->pending, " count=%" PRIu64 " median=%s p99=%s max=%s", histogram->count,
		      DURATION(percentile(histogram, 50)), DURATION(percentile(histogram, 99)),
		      DURATION(histogram->maximum));
	writer_end_line(out);
	for (size_t octave = 0; octave < LENGTH(histogram->octaves); octave++)
		tallest = MAX(tallest, octave_count(histogram, octave));
	for (size_t octave = 0; drawn < histogram->count; octave++) {
		uint64_t count = octave_count(histogram, octave);

		drawn += count;
		if (!drawn)
			continue;
		buffer_printf(&out->pending, "%9s .. %-7s %9" PRIu64 " |%-*.*s|",
			      DURATION(octave_start(octave)),
			      DURATION(MAX(2 * octave_start(octave), 1)), count, BAR_WIDTH,
			      (int)((count * BAR_WIDTH + tallest - 1) / tallest),
			      "########################################");
		writer_end_line(out);
	}
}

void histogram_write_json(const struct histogram *histogram, const char *key, uint64_t interval,
			  struct writer *out)
{
	const struct cell name = text_cell(histogram->name);
	const char *separator = "";

	buffer_add_char(&out->pending, '{');
	if (interval)
		buffer_printf(&out->pending, "\"interval\":%" PRIu64 ",", interval);
	json_write_key(&out->pending, key);
	cell_write_json(&out->pending, &name);
	buffer_printf(&out->pending,
		      ",\"count\":%" PRIu64 ",\"median_ns\":%" PRIu64 ",\"p99_ns\":%" PRIu64
		      ",\"max_ns\":%" PRIu64 ",\"buckets\":[",
		      histogram->count, percentile(histogram, 50), percentile(histogram, 99),
		      histogram->maximum);
	for (size_t octave = 0; octave < LENGTH(histogram->octaves); octave++) {
		if (!histogram->octaves[octave])
			continue;
		buffer_printf(&out->pending, "%s{\"from_ns\":%" PRIu64 ",\"count\":%" PRIu64 "}",
			      separator, octave_start(octave), octave_count(histogram, octave));
		separator = ",";
	}
	buffer_add_text(&out->pending, "]}");
	writer_end_line(out);
}
