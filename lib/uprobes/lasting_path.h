/*
 * The path under which a persistent event is defined. The kernel lists a path as it was given, so
 * one by which the file can be found again is best. But the kernel also resolves it afresh, and
 * whoever can swap a symlink into it could aim the probe at any file of ours. Such a path is given
 * as a symlink in the cache, which leads to our descriptor while the kernel looks, and to the path
 * afterwards.
 */
#pragma once

#include "binary/binary.h"
#include "cache/cache.h"

struct lasting_path {
	const struct binary *binary; /* NULL until it is opened */
	char *given;		     /* to the kernel */

	/* For a symlink; `mender` is 0 if none is used. */
	char *real;
	struct cache cache;
	int links, lifeline;
	pid_t mender;
};

void lasting_path_open(struct lasting_path *path, const struct binary *binary,
		       const char *cache_directory);
void lasting_path_close(struct lasting_path *path);

/* Defines the uprobe "HEADPATHTAIL". */
bool lasting_path_define(const struct lasting_path *path, int tracefs, const char *head,
			 const char *tail, struct error *error);
