/*
 * -F. /proc tells where a working directory or a descriptor points now, but the open was some
 * milliseconds ago. So we also trace whatever can repoint them, and hold each row back until the
 * stream has reached the moment of our reading. If nothing changed in between, the reading holds.
 *
 * Both tables are fixed in size. A collision costs a new reading or a relative path, no more.
 */
#include "opensnoop.h"
#include "proc/root.h"

enum { SLOTS = 4096, EVERY_FD = -1 };

/* A change is recorded just before it takes effect. */
#define SETTLING MILLISECOND
/* No event tells of a renamed directory, so readings are repeated this often. */
#define FRESH SECOND

static const struct change {
	const char *kprobe, *system_call, *field;
	int argument; /* of the kprobe, that holds the descriptor; else the descriptor itself */
} changes[] = {
	{ "set_fs_pwd", NULL, NULL, AT_FDCWD },
	{ "fd_install", NULL, "fd", 1 },
	{ "do_dup2", NULL, "fd", 3 },
	{ NULL, "chdir", NULL, AT_FDCWD },
	{ NULL, "fchdir", NULL, AT_FDCWD },
	{ NULL, "setns", NULL, AT_FDCWD },
	{ NULL, "close", "fd", 0 },
	{ NULL, "dup2", "newfd", 0 },
	{ NULL, "dup3", "newfd", 0 },
	{ NULL, "close_range", NULL, EVERY_FD },
};

struct reading {
	pid_t owner; /* a thread for a working directory, a process for a descriptor */
	int fd;
	uint64_t taken_at, checked_at;
	bool from_event; /* rather than from /proc, so it needs no time to settle */
	char *path;	 /* NULL if it could not be read */
};

/* In the queue, a struct open_call with the longer path follows each of these. */
struct held_row {
	size_t size, prefix_length;
	struct origin origin;
	int fd;
	uint64_t confirm_at; /* 0 if there is nothing to confirm */
};

struct directories {
	struct reading readings[SLOTS];
	uint64_t changed_at[SLOTS];
	struct buffer queue;
	size_t head;
};

struct change_hook {
	struct snoop *snoop;
	const struct field *fd_field;
	int fd;
};

static size_t slot(pid_t owner, int fd)
{
	return ((uint32_t)owner * 2654435761U + (uint32_t)fd) % SLOTS;
}

static uint64_t last_change(const struct snoop *snoop, pid_t pid, int fd)
{
	const uint64_t *changed_at = snoop->directories->changed_at;
	uint64_t time = MAX(changed_at[slot(pid, fd)], session_last_loss(snoop->session));

	return fd == AT_FDCWD ? time : MAX(time, changed_at[slot(pid, EVERY_FD)]);
}

/* Empties the slot if it was another's. */
static struct reading *reading_of(const struct snoop *snoop, const struct task *task, int fd)
{
	pid_t owner = fd == AT_FDCWD ? task->kernel_tid : task->pid;
	struct reading *reading = &snoop->directories->readings[slot(owner, fd)];

	if (reading->owner != owner || reading->fd != fd) {
		free(reading->path);
		*reading = (struct reading){ .owner = owner, .fd = fd };
	}
	return reading;
}

static void set_reading(struct reading *reading, char *path, uint64_t time, bool from_event)
{
	free(reading->path);
	*reading = (struct reading){ reading->owner, reading->fd, time, time, from_event, path };
}

static char *read_directory(const struct task *task, int fd)
{
	AUTO_FREE char *name = fd == AT_FDCWD ? text_copy("cwd") : text_format("fd/%d", fd);
	AUTO_FREE char *path = read_link(AT_FDCWD, PROC_PATH(task->tid, name));
	AUTO_FREE char *root = path ? read_link(AT_FDCWD, PROC_PATH(task->tid, "root")) : NULL;

	if (!root || *path != '/' || ends_with(path, " (deleted)"))
		return NULL;
	return text_copy(root[1] ? root_strip_prefix(&(struct root){ .prefix = root }, path)
				 : path);
}

/* A reading that holds at `time`, or that will unless a change comes before it was taken. */
static const struct reading *look_up(const struct snoop *snoop, const struct task *task, int fd,
				     uint64_t time)
{
	struct reading *reading = reading_of(snoop, task, fd);
	bool holds = reading->taken_at > time ||
		     last_change(snoop, task->pid, fd) + (reading->from_event ? 0 : SETTLING) <
			     reading->taken_at;

	if (holds && reading->checked_at + FRESH > time)
		return reading;
	char *path = session_can_read_proc(snoop->session) ? read_directory(task, fd) : NULL;
	uint64_t now = session_now(snoop->session);

	if (holds && reading->path && (!path || strcmp(path, reading->path) == 0)) {
		reading->checked_at = now;
		free(path);
	} else {
		set_reading(reading, path, now, false);
	}
	return reading;
}

static void release_row(struct snoop *snoop, struct held_row *row)
{
	struct open_call *call = (struct open_call *)(row + 1);

	if (row->confirm_at && last_change(snoop, row->origin.pid, row->fd) >= call->began) {
		call->length -= (uint32_t)row->prefix_length;
		memmove(call->path, call->path + row->prefix_length, call->length + 1);
	} else if (row->prefix_length) {
		/* "/a/./b" reads better as "/a/b", and "/a/." as "/a". */
		char *rest = call->path + row->prefix_length;

		while (rest[0] == '.' && rest[1] == '/' && !call->cut)
			memmove(rest, rest + 2, strlen(rest) - 1);
		if (strcmp(rest, ".") == 0)
			rest[row->prefix_length > 1 ? -1 : 0] = '\0';
		call->length = (uint32_t)strlen(call->path);
	}
	rows_print(snoop, &row->origin, call);
}

void absolute_release(struct snoop *snoop, uint64_t time)
{
	struct directories *directories = snoop->directories;
	struct buffer *queue = &directories->queue;

	while (directories->head < queue->length) {
		struct held_row *row = (struct held_row *)(void *)(queue->data + directories->head);

		if (row->confirm_at >= time)
			break;
		directories->head += row->size;
		release_row(snoop, row);
	}
	if (directories->head > queue->length / 2) {
		queue->length -= directories->head;
		memmove(queue->data, queue->data + directories->head, queue->length);
		directories->head = 0;
	}
	if (queue->length)
		session_hurry(snoop->session);
}

void absolute_add(struct snoop *snoop, const struct task *task, const struct origin *origin,
		  const struct open_call *call)
{
	struct buffer *queue = &snoop->directories->queue;
	bool relative = call->length && *call->path != '/';
	bool resolvable = relative && task->pid && !task->shares_less && call->result != -EBADF;
	const struct reading *reading =
		resolvable ? look_up(snoop, task, call->directory_fd, call->began) : NULL;
	const char *prefix = reading && reading->path ? reading->path : "";
	size_t prefix_length = strlen(prefix) + (*prefix && !ends_with(prefix, "/"));
	size_t size = (sizeof(struct held_row) + sizeof(*call) + prefix_length + call->length + 8) &
		      ~(size_t)7;
	struct held_row *row = (struct held_row *)(void *)buffer_reserve(queue, size);
	struct open_call *copy = (struct open_call *)(row + 1);

	*row = (struct held_row){ size, prefix_length, *origin, call->directory_fd,
				  *prefix && reading->taken_at > call->began ? reading->taken_at
									     : 0 };
	*copy = *call;
	copy->length += (uint32_t)prefix_length;
	sprintf(copy->path, "%s%s%s", prefix, prefix_length > strlen(prefix) ? "/" : "",
		call->path);
	queue->length += size;

	/* A descriptor that we saw being opened is known, however soon it is closed. */
	if (call->result >= 0 && *copy->path == '/' && !row->confirm_at && !call->cut &&
	    !call->damaged && task->pid && (call->flags & (O_DIRECTORY | O_PATH)))
		set_reading(reading_of(snoop, task, call->result), text_copy(copy->path),
			    origin->time, true);
	absolute_release(snoop, origin->time);
}

static void note_change(struct snoop *snoop, const struct task *task, int fd, uint64_t time)
{
	absolute_release(snoop, time);
	snoop->directories->changed_at[slot(task->pid, fd)] = time;
}

static void on_change(void *context, const struct event *event)
{
	const struct change_hook *hook = context;
	struct snoop *snoop = hook->snoop;
	const struct task *task = session_task(snoop->session, event);

	if (task_is_selected(task) == NO)
		return;
	note_change(snoop, task,
		    hook->fd_field ? (int)event_number(event, hook->fd_field) : hook->fd,
		    event->time);
	/* Read it now, for children that may not live long enough to be asked. */
	if (hook->fd == AT_FDCWD)
		look_up(snoop, task, AT_FDCWD, event->time);
}

static void on_exec(void *context, const struct task *task, pid_t old_kernel_tid, uint64_t time)
{
	(void)old_kernel_tid;
	if (task_is_selected(task) != NO)
		note_change(context, task, EVERY_FD, time);
}

static void on_fork(void *context, const struct task *parent, const struct task *task,
		    uint64_t time)
{
	struct snoop *snoop = context;

	if (!task->is_leader || task_is_selected(task) == NO)
		return;
	note_change(snoop, task, EVERY_FD, time);
	const struct reading *inherited = look_up(snoop, parent, AT_FDCWD, time);
	char *path =
		inherited->path && inherited->taken_at <= time ? text_copy(inherited->path) : NULL;

	set_reading(reading_of(snoop, task, AT_FDCWD), path, path ? time : 0, true);
}

static bool watch_change(struct snoop *snoop, const struct change *change, struct error *error)
{
	AUTO_FREE char *text = change->system_call
				       ? text_format("syscalls/sys_enter_%s", change->system_call)
			       : change->field ? text_format("%s fd=%s:s32", change->kprobe,
							     argument_register(change->argument))
					       : text_copy(change->kprobe);
	const char *event = change->kprobe ? hooks_define(snoop, "p", "change", text, error) : text;
	static struct change_hook hooks[LENGTH(changes)];
	struct change_hook *hook = &hooks[change - changes];
	const struct format *format =
		event ? session_subscribe(snoop->session, event, on_change, hook, NULL) : NULL;

	if (!format)
		return false;
	*hook = (struct change_hook){ snoop,
				      change->field ? format_field(format, change->field) : NULL,
				      change->argument };
	return instance_set_event(session_instance(snoop->session), event, "enable", "1", error);
}

/* All the kprobes are needed. Of the system calls, a kernel has those that it has. */
static bool watch_changes(struct snoop *snoop, struct error *error)
{
	bool by_kprobes = snoop->has_kprobes, by_tracepoints = false;

	FOR_EACH(const struct change *, change, changes, LENGTH(changes)) {
		if (change->kprobe)
			by_kprobes = by_kprobes && watch_change(snoop, change, error);
		else if (!by_kprobes &&
			 (snoop->options->session.reader == READER_RAW || snoop->path_from_syscall))
			by_tracepoints |= watch_change(snoop, change, error);
	}
	return (by_kprobes || by_tracepoints ||
		fail(error, "-F needs to trace chdir and close, which this kernel cannot do")) &&
	       !error->status;
}

bool absolute_start(struct snoop *snoop, struct error *error)
{
	const struct task_observer observer = { .context = snoop,
						.forked = on_fork,
						.execed = on_exec };
	size_t position = 0;

	snoop->directories = allocate(1, sizeof(*snoop->directories));
	if (!watch_changes(snoop, error) || !session_catch_up(snoop->session, error))
		return false;
	session_observe(snoop->session, &observer);
	for (const struct task *task; (task = session_next_task(snoop->session, &position));) {
		if (task->before_exec) {
			AUTO_FREE char *cwd = getcwd(NULL, 0);

			set_reading(reading_of(snoop, task, AT_FDCWD), cwd ? text_copy(cwd) : NULL,
				    session_now(snoop->session), true);
		} else if (task_is_selected(task) == YES && task->is_leader) {
			look_up(snoop, task, AT_FDCWD, session_now(snoop->session));
		}
	}
	return true;
}
