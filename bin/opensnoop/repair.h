/*
 * The syscall tracepoints turn control characters and the bytes 0x80 to 0x9f into dots, which
 * damages ordinary UTF-8. The process may still hold the name, but it may also have put another
 * there by now. So its copy is taken only if that would have been recorded as exactly what we
 * have, and if no other call suggests that the same memory holds several names of that look.
 */
#pragma once

#include "opensnoop.h"

struct repair {
	char *path; /* NULL if there is nothing to repair, or no way to */
	uint64_t key;
	uint64_t confirm_at; /* the events up to this time can still rule it out */
};

/* Call this as soon as a path is known. */
void repair_note_use(struct snoop *snoop, const struct task *task, const struct open_call *call);

/* Reads the process's copy. Updates the call's `unverified` and `damaged`, but not its path. */
struct repair repair_propose(struct snoop *snoop, const struct task *task, struct open_call *call);

/* Mends the call's path, unless the events since have ruled that out. Frees the repair. */
void repair_apply(const struct snoop *snoop, struct repair *repair, struct open_call *call);

/* The byte that the tracepoints record for this one. */
char as_recorded(char c);

/* Whether the text could be in the real path, though dots hide it in ours. */
bool could_contain(const struct open_call *call, const char *text);
