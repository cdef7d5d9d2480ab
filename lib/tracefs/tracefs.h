/*
 * The kernel's tracing file system. This file finds it. A session then makes an instance there
 * (instance.h), defines probes (probes.h) and reads their layout (format.h). None of that goes
 * away when we die, so a watcher process (watcher.h) or the next session (sweep.h) removes it.
 */
#pragma once

#include "base/base.h"

/* Returns a descriptor of the top directory, or -1. Mounts it privately if need be. */
int tracefs_open(struct error *error);

/* One write(2), appending. Leaves errno set. */
bool tracefs_write(int directory, const char *file, const char *text);
bool tracefs_has(int directory, const char *file);
