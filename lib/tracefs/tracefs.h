/* Finding tracefs, and writing to its files. */
#pragma once

#include "base/base.h"

/* Returns a descriptor of the top directory, or -1. Mounts it privately if need be. */
int tracefs_open(struct error *error);

/* One write(2), appending. Leaves errno set. */
bool tracefs_write(int directory, const char *file, const char *text);
bool tracefs_has(int directory, const char *file);
