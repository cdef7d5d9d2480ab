/* A route is a way to see opens. plan.c turns it into hooks, and opens.c handles their events. */
#pragma once

#include "opensnoop.h"

struct route {
	/* The function that every open passes, or NULL for the system call tracepoints. */
	const char *call;

	/* Where the kernel's copy of the path is read. If NULL, the tracepoints have the path. */
	const char *path;

	/* Where in a function a kprobe may go, such as "+4"; NULL for its start. */
	const char *offset;

	/* The path's head is short and is fetched as an array, which needs Linux 4.20. */
	bool is_compact;

	/* Event probes on the entry tracepoints read the path from the program's memory. */
	bool has_eprobes;
};

/* The detail of a tracepoint's hook. */
struct system_call {
	const char *name;
	const char *event; /* after "sys_enter_", where that is not the name */
	enum { OPEN, LOOKUP, EXEC } kind;
};

/* plan.c: these define the hooks, and return NULL if the kernel lacks one. */
struct hook_set *plan_route(struct snoop *snoop, const struct route *route, struct error *error);
struct hook_set *plan_entry(struct snoop *snoop);

/* opens.c */

/*
 * Patterns for hooks. The number of a head is its size in bytes. A name's event tells which system
 * call the next entry serves.
 */
extern const struct hook return_hook, head_hook, tail_hook, entry_hook, name_hook;

bool opens_start(struct snoop *snoop, struct error *error);

/* Returns a path that no file has, for us to open as a proof. It is another one each time. */
const char *opens_new_proof(struct snoop *snoop);
