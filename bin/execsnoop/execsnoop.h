/*
 * programs.c hears of each exec that succeeds, and arguments.c has caught its arguments by then.
 * exits.c holds the program back until it ends. failures.c serves -x in place of those three.
 * They all reach the kernel through hooks.c, and rows.c filters and prints what they find.
 */
#pragma once

#include "base/map.h"
#include "session/session.h"
#include "tracefs/kprobes.h"

struct options {
	struct cli cli;
	struct session_options session;
	regex_t regex;
	bool has_regex, failures, exits;
	uint64_t args_size;
};

/* The start of a program's argument area, where each argument ends with a NUL. */
struct argument_area {
	uint32_t count;	 /* of the arguments, however few of them are here */
	char *area;	 /* NULL if nothing is known */
	size_t size;	 /* of the area */
	size_t readable; /* the area's bytes from here on could not be read */
};

struct program {
	struct origin origin;
	struct argument_area arguments;
	char *file; /* NULL if unknown */
	bool is_file_cut;
};

/* How a program ended. Its values are numbers or names. */
struct outcome {
	struct cell error, status, latency;
};

struct snoop {
	const struct options *options;
	struct session *session;
	struct strings kprobes;
	struct capture *capture; /* NULL where the kernel offers no way to the arguments */
	struct exits *exits;	 /* NULL without --exits */
};

/* hooks.c: under --dry-run, these print what they would enable. */

/* The context of an event's handler. */
struct hook {
	struct snoop *snoop;
	void *owner;
	size_t offset;
	event_handler *handle;
	const char *filter;
	const char *names[2];	       /* of the fields that the handler reads */
	const struct field *fields[2]; /* filled in from the names */
	const char *event;	       /* likewise, as "GROUP/EVENT" */
};

/* These copy the hook. They return NULL, but no error, if the kernel lacks the event or a field. */
const struct hook *hook_tracepoint(const char *event, struct hook hook, struct error *error);
const struct hook *hook_kprobe(const struct kprobe *probe, struct hook hook, struct error *error);
void hook_disable(const struct hook *hook, struct error *error);

/* Makes trace_pipe print each field under its own name, as some tracepoints otherwise do not. */
bool hooks_name_fields(const struct snoop *snoop);

/* Calls `provoke` until a handler has set `proven`, or should have. */
bool hooks_prove(struct snoop *snoop, void (*provoke)(void), const bool *proven,
		 struct error *error);

/* programs.c */
bool programs_start(struct snoop *snoop, struct error *error);
void program_free(struct program *program);

/* arguments.c */
struct capture *capture_start(struct snoop *snoop, struct error *error);
struct argument_area capture_take(struct capture *capture, pid_t kernel_tid);
void capture_report(const struct capture *capture);

/* layout.c */

/* Where the kernel's struct linux_binprm keeps the area's address and the number of arguments. */
struct binprm_layout {
	size_t area, count;
};

#define LOADING_FUNCTION "setup_arg_pages"
bool layout_find(struct snoop *snoop, struct binprm_layout *layout, struct error *error);
void run_sample(void);
bool is_sample(const struct argument_area *arguments);

/* exits.c */
struct exits *exits_start(struct snoop *snoop, struct error *error);
void exits_add(struct exits *exits, pid_t kernel_pid, struct program program);
void exits_report(const struct exits *exits);

/* failures.c */
bool failures_start(struct snoop *snoop, struct error *error);
void failures_report(const struct snoop *snoop);

/* rows.c */
bool rows_prepare(struct snoop *snoop, struct error *error);
void rows_print(struct snoop *snoop, const struct program *program, const struct outcome *outcome);
void rows_print_help(void);
bool rows_need_arguments(const struct snoop *snoop);
bool rows_need_exits(const struct snoop *snoop);
