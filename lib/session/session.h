/*
 * One run of a tracer. A tool prepares its table, opens the session, adds its events, and runs:
 *
 *	session_prepare, session_open, session_subscribe..., session_run, session_close
 *
 * session_close() is the one way out, whichever step failed.
 */
#pragma once

#include "output/tally.h"
#include "session/command.h"
#include "session/options.h"
#include "stream/tasks.h"
#include "tracefs/instance.h"

/* Every tracer's columns start with these. */
enum {
	COLUMN_TIME,
	COLUMN_WALL,
	COLUMN_COMM,
	COLUMN_PID,
	COLUMN_TID,
	COLUMN_NSPID,
	COLUMN_UID,
	COLUMN_CPU,
	COLUMN_CONTAINER,
	COMMON_COLUMNS,
};

extern const struct column common_columns[COMMON_COLUMNS];

/* What a tool does beside handling its events. Any of the functions may be NULL. */
struct tool {
	const char *subject;	    /* as in "Tracing SUBJECT" */
	const char *compat_subject; /* the same, as perf-tools words it */
	void *context;

	/* The command has just been let go. */
	void (*after_release)(void *context);

	/* Every event up to `horizon` has been handled; it is UINT64_MAX at the end. */
	void (*after_round)(void *context, uint64_t horizon);

	/* For output that is not rows: called every -i seconds, and at the end. */
	void (*summarize)(void *context);
};

struct session {
	const struct session_options *options;
	struct instance instance;
	struct stream stream;
	struct tasks tasks;
	struct command command;
	bool opened, running;

	struct ids roots;
	bool kernel_filters;
	pid_t own_kernel_tid;
	int witness; /* from process_open(), for a selected task that runs */

	struct column *columns;
	struct cell *cells; /* the row being made */
	struct table table;
	const char *compat_header; /* for a tool whose --compat rows are not the table's */
	struct tally tally;
	struct buffer key;
	bool wants_wall, wants_details, wants_container;

	bool tool_is_waiting; /* it holds rows back, so the next round must come soon */
	uint64_t round, reports;
	uint64_t rows, unjudged;
	uint64_t unpaired; /* results whose beginning was lost */
};

/* `columns` follow the common ones. `defaults` and `count_key` are lists as for -o. */
bool session_prepare(struct session *session, const struct session_options *options,
		     const struct column *columns, size_t count, const char *defaults,
		     const char *count_key, struct error *error);

/* With `own_events`, our own reach the handlers too, though session_admit() never lets them in. */
bool session_open(struct session *session, bool own_events, struct error *error);
bool session_run(struct session *session, const struct tool *tool, struct error *error);

/* Reports the error, and returns the exit status. */
int session_close(struct session *session, struct error *error);

/* The whole of --cleanup. */
int session_cleanup(void);

/* Handles everything that has been recorded so far. */
bool session_catch_up(struct session *session, struct error *error);

/* Enables an event for the selected tasks. `filter`, in the kernel's syntax, may be NULL. */
bool session_enable(struct session *session, const char *event, const char *filter,
		    struct error *error);

/* The context of a handler for the return from a system call. */
struct syscall_watch {
	struct session *session;
	const char *name;
	const struct field *result;
};

/* False without an error if the kernel has no such tracepoint. */
bool session_watch_syscall(struct session *session, const char *name, event_handler *handle,
			   struct error *error);

/* rows.c */

/* Who caused an event, and when: a row's common columns, which outlast the task. */
struct origin {
	uint64_t time;
	uint32_t cpu, uid;
	pid_t pid, tid, ns_pid;
	bool has_comm, has_uid, has_container;
	char comm[COMM_SIZE];
	char container[CONTAINER_SIZE];
};

/* Whether the task's event should make a row. If so, fills `origin`. */
bool session_admit(struct session *session, struct task *task, const struct event *event,
		   struct origin *origin);

/* Sets COMM, PID, TID and CPU, for a filter to see. */
void session_set_task_cells(struct session *session, const struct origin *origin);

/* Counts a row that the tool puts out itself. False once -M has been reached. */
bool session_take_row(struct session *session);

/* Prints or counts a row, whose other cells the tool has set. */
void session_emit(struct session *session, const struct origin *origin);
