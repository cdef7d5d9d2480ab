/*
 * Tells whether a path may have come to lead elsewhere, as a name in it was renamed or removed.
 * Anyone can do that, and the session's instance records only the selected tasks, so these events
 * have an instance of their own.
 */
#pragma once

#include "opensnoop.h"

struct renames;

/* The session closes them, and advances them after each round. Check `error`. */
struct renames *renames_open(const struct snoop *snoop, struct error *error);

/* Takes in the events up to that time. */
void renames_advance(void *context, uint64_t time);

/* Whether the events so far may have touched the path at or after that time. */
bool renamed_since(const struct renames *renames, const char *path, uint64_t time);
