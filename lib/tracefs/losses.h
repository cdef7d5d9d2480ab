/* The kernel's counts of the events that an instance's buffers overwrote or dropped. */
#pragma once

#include "base/base.h"

/* The files stay open, as opening them for each look would itself be an event for some tracers. */
struct loss_counters {
	int *fds; /* one for each CPU */
	size_t count;
};

struct losses {
	uint64_t count;
	uint64_t until; /* none of the lost events is later than this */
};

/* Close the counters even if this fails. The instance cannot be removed while they are open. */
bool loss_counters_open(struct loss_counters *counters, int directory, struct error *error);
void loss_counters_close(struct loss_counters *counters);
struct losses loss_counters_read(const struct loss_counters *counters);
