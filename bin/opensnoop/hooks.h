/* A route is a way to see opens, and its hooks are the kprobes and tracepoints that it takes. */
#pragma once

#include "opensnoop.h"
#include "tracefs/kprobes.h"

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

enum role {
	CALL_RETURN,
	PATH_HEAD,
	PATH_TAIL,
	CALL_ENTRY,
	CALL_NAME, /* tells which system call the next CALL_ENTRY serves */
};

struct system_call {
	const char *name;
	const char *event; /* after "sys_enter_", where that is not the name */
	enum { OPEN, LOOKUP, EXEC } kind;
};

struct hook {
	enum role role;
	const struct system_call *system_call; /* NULL for a kprobe */
	const char *kind;		       /* of a kprobe, such as "p" */
	char *place;			       /* of a kprobe, with what it fetches */
	char *event; /* "GROUP/EVENT"; a kprobe has one once it is defined */
	const char *filter;
	size_t tail_start; /* where in the path a PATH_TAIL begins */
	bool is_reserve;   /* it stays off until calls.c finds that it is needed */
};

struct hooks {
	struct hook *items;
	size_t count;
};

/* A sleeping call holds a slot of its kretprobe, and the kernel's default is only a few. */
#define FEW_SLOTS "r"

/* The number of slots for each of our kretprobes, and their kind, such as "r4096". */
uint32_t hooks_maxactive(const struct needs *needs);
const char *hooks_many_slots(const struct needs *needs);

/* This touches nothing. A kernel need not have all of the tracepoints that it lists. */
struct hooks hooks_plan(const struct route *route, const struct needs *needs, bool has_few_slots);
void hooks_free(struct hooks *hooks);
#define AUTO_HOOKS __attribute__((cleanup(hooks_free)))

/* Has the system call tracepoints record paths. Returns the longest whole one, or 0 if they cannot.
 */
size_t tracepoints_record_paths(const struct instance *instance, enum reader reader,
				struct error *error);
