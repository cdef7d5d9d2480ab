/*
 * No tracepoint tells of a change of mappings, so the system calls are watched. Other code can take
 * a library's place only after munmap(), or through mmap() with MAP_FIXED. A call takes effect at
 * some moment between its two events, so its range is reported at both.
 */
#include "uprobes/changes.h"

#include <sys/mman.h>

struct changes {
	struct history history;
	struct session *session;
	struct map under_way; /* the change that each thread is making, by its kernel_tid */
};

/* The context of the handlers for the entry to one system call. */
struct call {
	struct changes *changes;
	const struct field *address, *length;
	bool is_mmap;
};

static struct change change_of(const struct call *call, const struct event *event)
{
	uint64_t start = event_number(event, call->address),
		 length = event_number(event, call->length);

	return (struct change){ start, start + MIN(length, UINT64_MAX - start),
				session_to_monotonic(call->changes->session, event->time),
				call->is_mmap };
}

static void on_preview(void *context, const struct event *event)
{
	const struct call *call = context;

	history_expect_change(&call->changes->history, change_of(call, event));
}

static void on_entry(void *context, const struct event *event)
{
	const struct call *call = context;
	struct changes *changes = call->changes;
	const struct task *task = session_task(changes->session, event);
	struct change *change = allocate(1, sizeof(*change));

	*change = change_of(call, event);
	history_note_change(&changes->history, task->pid, *change);
	free(map_remove(&changes->under_way, task->kernel_tid));
	map_put(&changes->under_way, task->kernel_tid, change);
}

static void on_return(void *context, const struct event *event)
{
	struct changes *changes = context;
	AUTO_FREE struct change *change = map_remove(&changes->under_way, event_tid(event));

	if (!change)
		return;
	change->time = session_to_monotonic(changes->session, event->time);
	history_note_change(&changes->history, session_task(changes->session, event)->pid, *change);
}

static void on_exec(void *context, const struct task *task, pid_t old_kernel_tid, uint64_t time)
{
	struct changes *changes = context;

	(void)old_kernel_tid;
	history_note_program(&changes->history, task->pid,
			     session_to_monotonic(changes->session, time));
}

static void on_fork(void *context, const struct task *parent, const struct task *child,
		    uint64_t time)
{
	struct changes *changes = context;

	if (child->is_leader && child->pid && parent->pid && parent->selected == YES)
		history_note_fork(&changes->history, parent->pid, child->pid,
				  session_to_monotonic(changes->session, time));
	else if (child->is_leader)
		on_exec(context, child, child->kernel_tid, time);
}

static void on_forgotten(void *context, const struct task *task)
{
	struct changes *changes = context;

	free(map_remove(&changes->under_way, task->kernel_tid));
}

static void look_ahead(void *context)
{
	struct changes *changes = context;
	uint64_t loss = MIN(session_look_ahead(changes->session), session_now(changes->session));

	history_note_loss(&changes->history, session_to_monotonic(changes->session, loss));
}

static bool follow_call(struct changes *changes, const char *name, const char *filter)
{
	AUTO_FREE char *entry = text_format("syscalls/sys_enter_%s", name);
	AUTO_FREE char *exit = text_format("syscalls/sys_exit_%s", name);
	struct session *session = changes->session;
	struct call *call = allocate(1, sizeof(*call));
	const struct format *format = session_subscribe(session, entry, on_entry, call, NULL);

	if (!format) {
		free(call);
		return false;
	}
	*call = (struct call){ changes, format_field(format, "addr"), format_field(format, "len"),
			       strcmp(name, "mmap") == 0 };
	return call->address && call->length &&
	       session_preview(session, entry, on_preview, call, NULL) &&
	       session_subscribe(session, exit, on_return, changes, NULL) &&
	       session_enable(session, exit, NULL, NULL) &&
	       session_enable(session, entry, filter, NULL);
}

struct history *changes_follow(struct session *session)
{
	struct changes *changes = allocate(1, sizeof(*changes));
	AUTO_FREE char *is_fixed = text_format("flags & %d", MAP_FIXED);

	changes->session = session;
	changes->history.look_ahead = look_ahead;
	changes->history.context = changes;
	session_observe(session, &(struct task_observer){ .context = changes,
							  .forked = on_fork,
							  .execed = on_exec,
							  .forgotten = on_forgotten });
	if (follow_call(changes, "munmap", NULL) && follow_call(changes, "mmap", is_fixed)) {
		history_note_loss(&changes->history, monotonic_now());
	} else {
		notice("this kernel does not show munmap and mmap, so a frame in a library that is "
		       "unloaded may get the name of what takes its place");
		history_note_loss(&changes->history, UINT64_MAX);
	}
	return &changes->history;
}
