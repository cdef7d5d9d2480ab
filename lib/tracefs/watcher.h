/* Nothing in tracefs disarms a probe when its owner dies. This small process does. */
#pragma once

#include "base/base.h"

struct watcher {
	pid_t pid;
	int link;
};

/* Returns once the watcher is out of reach of signals to our process group. It keeps `claim`. */
bool watcher_start(struct watcher *watcher, int tracefs, int claim, const char *name,
		   struct error *error);

/* Has the watcher disarm everything once `fd` can be read, even while the tracer is stopped. */
void watcher_set_alarm(const struct watcher *watcher, int fd);

/* Has the watcher remove whatever is left, and waits for it to exit. */
void watcher_stop(struct watcher *watcher);
