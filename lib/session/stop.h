/* Signals and -d. Either one ends the trace on time, even while we are stuck writing rows. */
#pragma once

#include "base/base.h"

#include <signal.h>

/* Set by a signal that asks us to end, but not by -d. */
extern volatile sig_atomic_t stop_signalled;

void stop_catch_signals(void);

/* `disarm_fd` is the instance's events/enable, and is ours from now on. `duration` may be 0. */
void stop_arm(int disarm_fd, uint64_t duration);
void stop_disarm(void);

/* Ends the trace as -d does. */
void stop_now(void);

/* When the trace ended, on the monotonic clock; 0 while it has not. */
uint64_t stop_time(void);
