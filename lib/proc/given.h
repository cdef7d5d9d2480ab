/*
 * Paths that the user gives us. Any path that one of our tools prints is accepted: with escapes
 * such as \x20, and through our own /proc, as /proc/PID/root/FILE or /proc/PID/exe are. Those can
 * leave the target's root, so a path that a traced program chose must never come here.
 */
#pragma once

#include "proc/root.h"

struct given_path {
	struct root root;  /* the one that holds the file */
	char *canonical;   /* inside that root; of a missing file, the path that it would have */
	int fd;		   /* O_PATH; -1, with errno set, if the file cannot be found */
	bool is_open_file; /* it was reached through a link such as exe, and not by its path */
};

/* An ordinary path is looked up in `target`. */
struct given_path given_path_resolve(const struct root *target, const char *text);
void given_path_free(struct given_path *path);
#define AUTO_GIVEN_PATH __attribute__((cleanup(given_path_free)))
