/* Whose is it? Claiming a run's name, and removing what bears a name that nobody claims. */
#pragma once

#include "base/base.h"

#define RUN_PREFIX "snoopkit_"

/* The name is ours until every copy of the returned descriptor is closed. -1 on failure. */
int run_claim(int tracefs, const char *name);

/* Removes the instance, then the probes of the group, of that name. Leaves errno set. */
bool run_remove(int tracefs, const char *name);

/* Removes what dead runs left. Returns how many runs that was. */
size_t sweep(int tracefs, struct error *error);
