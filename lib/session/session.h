/*
 * A session is one run of a tracer: it sets up a trace instance, follows the selected tasks, hands
 * events to the tool, prints the tool's rows, and removes everything again. A tool calls
 *
 *	session_new	to choose the columns; the kernel is not touched yet
 *	session_open	to create the instance and fork the command
 *	session_subscribe and session_enable, for each of its events
 *	session_run	until a signal, a limit or the end of the selected tasks
 *	session_close	as the one way out, whichever step failed
 *
 * A handler turns an event into a row with session_task(), session_admit() and session_emit().
 * Times are nanoseconds on the trace clock, unless they are called monotonic.
 */
#pragma once

#include "session/options.h"
#include "tasks/task.h"
#include "tracefs/instance.h"

struct session;

/* Every tracer has these columns. Its own are numbered from COMMON_COLUMNS on. */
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
	COLUMN_PPID,
	COMMON_COLUMNS,
};

extern const struct column common_columns[COMMON_COLUMNS];

/* A tool's own columns, and the lists that stand in for -o: for rows, and for -c. */
struct column_set {
	const struct column *columns;
	size_t count;
	const char *defaults, *count_key;
	const char *numbers; /* the list of those that --sum and --hist can take */
};

/* What a tool does beside handling its events. Any of the functions may be NULL. */
struct tool {
	const char *subject; /* as in "Tracing SUBJECT" */
	void *context;

	/* These may write to the output: before the header, and after the last row. */
	void (*begin)(void *context);
	void (*end)(void *context);

	/* begin() announces the trace, so the session does not if stderr goes to the same place. */
	bool has_banner;

	/* The command has just been let go. */
	void (*after_release)(void *context);

	/* Every event up to `horizon` has been handled; it is UINT64_MAX at the end. */
	void (*after_round)(void *context, uint64_t horizon);
};

/* From start to end. */

/* The options must outlive the session; the columns are copied. Returns NULL on failure. */
struct session *session_new(const struct session_options *options, const struct column_set *own,
			    struct error *error);

/* With `own_events`, the tracer's own events reach the handlers too, but never make a row. */
bool session_open(struct session *session, bool own_events, struct error *error);

/* Prints the "Tracing" line, and below it any notices that the tool has held back. */
bool session_run(struct session *session, const struct tool *tool, struct error *error);

/* Tears down, reports the error, and returns the exit status. The session may be NULL. */
int session_close(struct session *session, struct error *error);

/* Ends the session as Ctrl-C would, with a message. A `status` other than 0 is the exit status. */
void session_end(struct session *session, int status, const char *format, ...) PRINTF(3);

/* Whether a signal, -d or session_end() has asked for the end. Long set-ups should check this. */
bool session_is_ending(const struct session *session);

/* The trace was then cut short, so a lack of rows needs no other explanation. */
bool session_output_was_closed(const struct session *session);

/* Does all of --cleanup, which needs no session. */
bool session_cleanup(struct error *error);

/* Events, once the session is open. An event is named "GROUP/EVENT". */

const struct instance *session_instance(const struct session *session);

/* Subscribers are called in the order in which they came. Returns NULL on failure. */
const struct format *session_subscribe(struct session *session, const char *event,
				       event_handler *handle, void *context, struct error *error);

/* `filter` is in the kernel's syntax, or NULL. On failure, errno is the kernel's. */
bool session_enable(struct session *session, const char *event, const char *filter,
		    struct error *error);

/*
 * A tool that traces kernel code calls this, as a task runs some after its exit event. Otherwise
 * such events are taken for those of a stranger who has reused the PID.
 */
void session_expect_events_after_exit(struct session *session);

/* With these, a handler can prove that what it has just read in /proc held at its event's time. */
const struct format *session_preview(struct session *session, const char *event,
				     event_handler *handle, void *context, struct error *error);
uint64_t session_look_ahead(struct session *session); /* see stream_look_ahead() */

/* The size of a pointer in the kernel, which need not be ours. */
size_t session_kernel_word(const struct session *session);

/* Handles everything that has been recorded so far. This is for set-up, not for handlers. */
bool session_catch_up(struct session *session, struct error *error);

/* Calls `ready` between rounds whenever `fd` can be read. The descriptor stays the tool's. */
void session_watch(struct session *session, int fd, void (*ready)(void *context), void *context);

/* Asks for the next round to come soon, even without events, as when rows are held back. */
void session_hurry(struct session *session);

/* Events before this time may be missing, so nothing that began before it can be paired. */
uint64_t session_last_loss(const struct session *session);

/* The loop handles events in rounds, some milliseconds apart. They are numbered from 1. */
uint64_t session_round(const struct session *session);

uint64_t session_now(const struct session *session);
uint64_t session_to_monotonic(const struct session *session, uint64_t time);

/* Tasks, once the session is open. */

/* The task that caused an event. It is never NULL, and lasts until the handler returns. */
const struct task *session_task(struct session *session, const struct event *event);

/* Each known task in turn, from a `position` of 0; NULL after the last. */
const struct task *session_next_task(const struct session *session, size_t *position);

/* The observer is copied. There may be several. */
void session_observe(struct session *session, const struct task_observer *observer);

/* Whether the task's events at that time are wanted. This counts nothing and makes no row. */
enum verdict session_judge(struct session *session, const struct task *task, uint64_t time);

/* The processes that -p, -L or the command name; empty if the trace is not narrowed so. */
const struct ids *session_roots(const struct session *session);

/* Returns 0 without a command. */
pid_t session_command_pid(const struct session *session);

/* False if /proc belongs to another PID namespace, where our ids would name other tasks. */
bool session_can_read_proc(const struct session *session);

/* Rows. */

/* Who caused an event, and when: a row's common columns, which outlast the task. */
struct origin {
	uint64_t time;
	uint32_t cpu, uid;
	pid_t pid, tid, ns_pid, parent_pid;
	bool has_comm, has_uid, has_container;
	char comm[COMM_SIZE];
	char container[CONTAINER_SIZE];
};

/* Has origins carry a common column that is not shown, for a filter. Call it before opening. */
void session_need_column(struct session *session, size_t column);

/* Whether the column is shown, measured or needed. */
bool session_uses_column(const struct session *session, size_t column);

/* Whether the task's event should make a row. If so, fills `origin`. */
bool session_admit(struct session *session, const struct task *task, const struct event *event,
		   struct origin *origin);

/* The row being made, indexed by column. The address never changes. */
struct cell *session_cells(struct session *session);

/* Sets COMM, PID, TID and CPU, for a filter to see. */
void session_set_task_cells(struct session *session, const struct origin *origin);

/* Prints or counts a row, whose other cells the tool has set. */
void session_emit(struct session *session, const struct origin *origin);

/* With the option `folded`, this counts the row under a key of the tool's making. */
void session_fold(struct session *session, const struct origin *origin, const struct buffer *key);

/* Counts a row that the tool puts out itself. False once -M has been reached. */
bool session_take_row(struct session *session);

struct table *session_table(struct session *session);
struct writer *session_output(struct session *session);

/* These count rows that were left out, for a notice at the end. */
void session_count_unjudged(struct session *session); /* a filter met an unknown value */
void session_count_unpaired(struct session *session); /* the call's beginning may be lost */

struct session_counts {
	uint64_t rows, unjudged, unpaired;
	uint64_t intervals; /* the reports that -i has begun */
};

struct session_counts session_counts(const struct session *session);
