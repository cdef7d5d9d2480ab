#include "output/histogram.h"

#include <math.h>

/* The bias makes every octave of a double, however small, a positive number. */
enum { STEPS = 32, OCTAVE_BIAS = 1100, BAR_WIDTH = 40, TEXT_SIZE = 32 };

/* A long double holds every 64-bit integer exactly, except on 32-bit ARM. */
struct step {
	int32_t rank; /* rises with the value: its octave and its step, negated if it is negative */
	uint64_t count;
	long double largest;
};

/* A bar of the drawing: the values from one power of two up to the next. */
struct bar {
	long double from, to;
	uint64_t count;
};

static long double value_of(const struct cell *number)
{
	if (number->kind == CELL_REAL)
		return number->real;
	if (number->kind == CELL_SIGNED)
		return (long double)(int64_t)number->number;
	return (long double)number->number;
}

static int32_t rank_of(long double value)
{
	int exponent;
	long double fraction = frexpl(value < 0 ? -value : value, &exponent);
	int32_t rank =
		(exponent + OCTAVE_BIAS - 1) * STEPS + (int32_t)((double)fraction * 2 * STEPS);

	/* A fraction just below 1 may have been rounded up. */
	rank = MIN(rank, (exponent + OCTAVE_BIAS + 1) * STEPS - 1);
	/* Every bar includes its lower edge, which below zero is the one of greater magnitude. */
	if (value < 0 && fraction == 0.5L)
		rank--;
	return COMPARE(value, 0) * rank;
}

size_t histogram_add(struct histogram *histogram, const struct cell *number)
{
	long double value = value_of(number);
	int32_t rank = rank_of(value);
	size_t first, count = histogram->step_count;

	LOWER_BOUND(first, count, histogram->steps[first].rank < rank);
	if (first == count || histogram->steps[first].rank != rank) {
		(void)APPEND(histogram->steps, histogram->step_count);
		memmove(&histogram->steps[first + 1], &histogram->steps[first],
			(count - first) * sizeof(struct step));
		histogram->steps[first] = (struct step){ rank, 0, value };
	}
	struct step *step = &histogram->steps[first];

	step->count++;
	step->largest = MAX(step->largest, value);
	histogram->count++;
	histogram->is_time = number->kind == CELL_MICROSECONDS;
	histogram->is_real |= number->kind == CELL_REAL;
	return (histogram->step_count - count) * sizeof(*step);
}

void histogram_free(struct histogram *histogram)
{
	free(histogram->steps);
}

static long double percentile(const struct histogram *histogram, uint64_t percent)
{
	uint64_t rank = (histogram->count * percent + 99) / 100;
	const struct step *step = histogram->steps;

	for (uint64_t seen = step->count; seen < rank; seen += step->count)
		step++;
	return step->largest;
}

/* The bar that holds the step at `*index`, which is moved past all of that bar's steps. */
static struct bar next_bar(const struct histogram *histogram, size_t *index)
{
	int32_t octave = histogram->steps[*index].rank / STEPS;
	long double power = ldexpl(1, abs(octave) - OCTAVE_BIAS - 1);
	struct bar bar = { 0, histogram->is_real ? 0 : 1, 0 };

	if (octave)
		bar = octave > 0 ? (struct bar){ power, 2 * power, 0 }
				 : (struct bar){ -2 * power, -power, 0 };
	if (!histogram->is_real && bar.from == -1)
		bar.to = 0;
	for (; *index < histogram->step_count && histogram->steps[*index].rank / STEPS == octave;
	     ++*index)
		bar.count += histogram->steps[*index].count;
	return bar;
}

static const char *format_duration(char text[static TEXT_SIZE], double nanoseconds)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	double value = nanoseconds;
	size_t unit = 0;

	for (; value >= 1000 && unit + 1 < LENGTH(units); unit++)
		value /= 1000;
	int decimals = unit ? (value < 100) + (value < 10) : 0;

	snprintf(text, TEXT_SIZE, "%.*f%s", decimals, value, units[unit]);
	return text;
}

#define EXACT(value) format_exact((char[TEXT_SIZE]){ 0 }, histogram, value)
#define READABLE(value)                                                                            \
	(histogram->is_time ? format_duration((char[TEXT_SIZE]){ 0 }, (double)(value))             \
			    : EXACT(value))

static const char *format_exact(char text[static TEXT_SIZE], const struct histogram *histogram,
				long double value)
{
	snprintf(text, TEXT_SIZE, histogram->is_real ? "%Lg" : "%.0Lf", value);
	return text;
}

static void draw_bar(const struct histogram *histogram, struct bar bar, uint64_t tallest,
		     struct writer *out)
{
	buffer_printf(&out->pending, "%9s .. %-7s %9" PRIu64 " |%-*.*s|", READABLE(bar.from),
		      READABLE(bar.to), bar.count, BAR_WIDTH,
		      (int)((bar.count * BAR_WIDTH + tallest - 1) / tallest),
		      "########################################");
	writer_end_line(out);
}

void histogram_draw(const struct histogram *histogram, struct writer *out)
{
	uint64_t tallest = 1;
	long double drawn_to = 0;

	buffer_printf(&out->pending, " count=%" PRIu64 " median=%s p99=%s max=%s", histogram->count,
		      READABLE(percentile(histogram, 50)), READABLE(percentile(histogram, 99)),
		      READABLE(percentile(histogram, 100)));
	writer_end_line(out);
	for (size_t index = 0; index < histogram->step_count;) {
		const struct bar bar = next_bar(histogram, &index);

		tallest = MAX(tallest, bar.count);
	}
	for (size_t index = 0; index < histogram->step_count;) {
		const struct bar bar = next_bar(histogram, &index);

		/* Empty bars keep the scale even, between positive integers. */
		while (!histogram->is_real && drawn_to > 0 && drawn_to < bar.from) {
			draw_bar(histogram, (struct bar){ drawn_to, 2 * drawn_to, 0 }, tallest,
				 out);
			drawn_to *= 2;
		}
		draw_bar(histogram, bar, tallest, out);
		drawn_to = bar.to;
	}
}

void histogram_write_json(const struct histogram *histogram, struct writer *out)
{
	const char *unit = histogram->is_time ? "_ns" : "";

	buffer_printf(&out->pending,
		      "\"count\":%" PRIu64
		      ",\"median%s\":%s,\"p99%s\":%s,\"max%s\":%s,\"buckets\":[",
		      histogram->count, unit, EXACT(percentile(histogram, 50)), unit,
		      EXACT(percentile(histogram, 99)), unit, EXACT(percentile(histogram, 100)));
	for (size_t index = 0; index < histogram->step_count;) {
		const char *separator = index ? "," : "";
		const struct bar bar = next_bar(histogram, &index);

		buffer_printf(&out->pending, "%s{\"from%s\":%s,\"count\":%" PRIu64 "}", separator,
			      unit, EXACT(bar.from), bar.count);
	}
	buffer_add_text(&out->pending, "]}");
	writer_end_line(out);
}
