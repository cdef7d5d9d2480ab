/*
 * hooks.c finds a way to catch opens, calls.c joins each one's events into a struct open_call,
 * repair.c and absolute.c improve its path, and rows.c filters and prints it.
 */
#pragma once

#include "session/session.h"

enum { KEY_COMPAT = KEY_AFTER_SESSION };

struct options {
	struct cli cli;
	struct session_options session;
	struct strings texts;
	regex_t regex;
	const char *regex_text;
	uint32_t *uids;
	size_t uid_count;
	bool failures_only, extended, absolute, compat;
};

struct open_call {
	uint64_t began; /* 0 if its beginning was not seen */
	uint64_t flags, path_address;
	uint32_t mode, length;
	int32_t directory_fd, result;
	bool has_flags, has_path, has_tail;
	bool cut;
	bool unverified; /* a dot in the path may stand for another byte */
	bool damaged;	 /* one almost certainly does */
	char path[];
};

struct snoop {
	const struct options *options;
	struct session *session;
	char *subject;
	struct map
		calls; /* a buffer for each kernel_tid, with its open_call while one is under way */

	/* The route in use. */
	bool has_kprobes, path_from_syscall;
	size_t syscall_path_limit;
	struct strings kprobe_events, subscribed;

	/* The name that we open to prove a route. */
	char proof[96];
	bool proven;

	struct directories *directories;
	uint64_t repair_round, spot_checks, damaged;
	bool wants_flags;
};

/* hooks.c */
bool hooks_attach(struct snoop *snoop, struct error *error);
void hooks_print(struct writer *out);
void hooks_report_misses(const struct snoop *snoop);
const char *argument_register(int number);

/* Defines a kprobe, and returns its "GROUP/EVENT"; NULL if the kernel will not have it. */
const char *hooks_define(struct snoop *snoop, const char *kind, const char *role, const char *place,
			 struct error *error);

/* calls.c */
enum role { CALL_ENTRY, PATH_HEAD, PATH_TAIL, CALL_RETURN };
enum { HEAD_BYTES = 64 };
void calls_start(struct snoop *snoop);
bool calls_subscribe(struct snoop *snoop, const char *event, enum role role, struct error *error);

/* repair.c */
void repair_path(struct snoop *snoop, const struct task *task, struct open_call *call);
bool could_contain(const struct open_call *call, const char *text);

/* absolute.c */
bool absolute_start(struct snoop *snoop, struct error *error);
void absolute_add(struct snoop *snoop, const struct task *task, const struct origin *origin,
		  const struct open_call *call);
void absolute_release(struct snoop *snoop, uint64_t time);

/* rows.c */
bool rows_prepare(struct snoop *snoop, struct error *error);
void rows_print(struct snoop *snoop, const struct origin *origin, const struct open_call *call);
void rows_print_help(void);

/* compat.c */
void compat_begin(void *context);
void compat_end(void *context);

/* names.c */
const char *errno_name(int number);
void format_flags(char text[static 256], uint64_t value);
