/*
 * -F. /proc tells where a working directory or a descriptor leads now, but the call was some
 * milliseconds ago. So we also trace whatever can change the answer: chdir, chroot, a descriptor
 * being replaced, and anyone's renames. A reading is used only if none of those came between it
 * and the call. Without -F, all but absolute_start() do nothing.
 */
#pragma once

#include "opensnoop.h"

/* The directory that a call's relative path starts from, if nothing turns out to have changed. */
struct prefix {
	char *path;   /* NULL if there is none */
	char *former; /* what the directory was at the call, if something does turn out to change */
	pid_t pid;
	int fd;
	uint64_t from, confirm_at; /* the time in which nothing may change; 0 once that is known */
};

bool absolute_start(struct snoop *snoop, struct error *error);

/* `time` is that of the call's return. */
struct prefix absolute_propose(struct snoop *snoop, const struct task *task,
			       const struct open_call *call, uint64_t time);

/* Puts the prefix before the path, unless the events since have ruled that out. Frees it. */
void absolute_apply(struct snoop *snoop, struct prefix *prefix, struct open_call *call);
