#include "stream/clock.h"

enum { FIRST_READINGS = 8 };

/* The trace clock ignores time namespaces. */
static int64_t time_namespace_offset(void)
{
	AUTO_FREE char *offsets = read_file(AT_FDCWD, "/proc/self/timens_offsets");
	const char *line = offsets;
	char *rest;

	if (!line || !skip(&line, "monotonic"))
		return 0;
	int64_t seconds = strtoll(line, &rest, 10);

	return seconds * (int64_t)SECOND + strtoll(rest, NULL, 10);
}

/* A CPU's statistics have the line "now ts:    12.902482". Returns 0 if they do not. */
static uint64_t read_time(int stats)
{
	char text[512] = "";
	uint64_t seconds, microseconds;
	const char *at =
		pread(stats, text, sizeof(text) - 1, 0) > 0 ? strstr(text, "now ts:") : NULL;

	if (!at)
		return 0;
	at += strcspn(at, "0123456789");
	if (!scan_number(&at, 10, &seconds) || !skip(&at, ".") ||
	    !scan_number(&at, 10, &microseconds))
		return 0;
	return seconds * SECOND + microseconds * MICROSECOND;
}

bool trace_clock_open(struct trace_clock *clock, int directory, struct error *error)
{
	AUTO_FREE char *clocks = read_file(directory, "trace_clock");

	*clock = (struct trace_clock){ .stats = -1, .shifted = time_namespace_offset() };
	clock->ahead = clock->shifted;
	if (!clocks || strstr(clocks, "[mono]"))
		return true;
	clock->stats = openat(directory, "per_cpu/cpu0/stats", O_RDONLY | O_CLOEXEC);
	if (!read_time(clock->stats))
		return fail_errno(error, "cannot read the time on the trace clock");
	for (int i = 0; i < FIRST_READINGS; i++)
		trace_clock_follow(clock);
	return true;
}

void trace_clock_close(struct trace_clock *clock)
{
	close_variable(&clock->stats);
	clock->stats = -1;
}

uint64_t trace_clock_now(const struct trace_clock *clock)
{
	uint64_t now = clock->stats < 0 ? 0 : read_time(clock->stats);

	return now ? now : monotonic_now() - clock->ahead;
}

/*
 * A reading between two of our own bounds the difference, and we move only as far as it demands.
 * So a reading during which we were interrupted does no harm, and times do not jitter.
 */
void trace_clock_follow(struct trace_clock *clock)
{
	if (clock->stats < 0)
		return;
	uint64_t before = monotonic_now();
	uint64_t now = trace_clock_now(clock);
	uint64_t after = monotonic_now();

	clock->ahead = MAX(clock->ahead, (int64_t)(before - now - MICROSECOND));
	clock->ahead = MIN(clock->ahead, (int64_t)(after - now + MICROSECOND));
}
