/*
 * The clock that stamps an instance's events. As a rule, that is the monotonic clock. Where that
 * is coarse, and before Linux 3.17, it is the scheduler's, which starts elsewhere and drifts.
 */
#pragma once

#include "base/base.h"

struct trace_clock {
	int stats;	 /* the file that tells the time, or -1 if this is the monotonic clock */
	int64_t ahead;	 /* what our monotonic clock is ahead of this one */
	int64_t shifted; /* the part of that which is due to our time namespace */
};

/* Close the clock even if this fails. The instance cannot be removed while it is open. */
bool trace_clock_open(struct trace_clock *clock, int directory, struct error *error);
void trace_clock_close(struct trace_clock *clock);
uint64_t trace_clock_now(const struct trace_clock *clock);

/* Corrects `ahead` for the drift since the last call. */
void trace_clock_follow(struct trace_clock *clock);
