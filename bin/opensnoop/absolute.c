#include "absolute.h"
#include "changes.h"
#include "proc/root.h"
#include "renames.h"

enum { READINGS = 4096, MAX_FIRST_DESCRIPTORS = 256 };

/* These stand beside a descriptor and AT_FDCWD, for what a change is to. */
enum { EVERY_FD = -1, ROOT = -2 };

/* Renames by another machine are not traced, so readings are repeated this often. */
#define FRESH SECOND

/* A kernel function or a system call that changes where a process's relative paths start. */
struct changer {
	const char *name;
	int fd;		   /* what it changes, unless a field says so */
	const char *field; /* with the descriptor */
	const char *fetch; /* of that field, in a function */
	bool is_instant;   /* nobody can use the descriptor before the change is complete */
};

static const struct changer functions[] = {
	{ "set_fs_pwd", .fd = AT_FDCWD },
	{ "set_fs_root", .fd = ROOT },
	{ "chroot_fs_refs", .fd = ROOT },
	{ "do_dup2", .field = "fd", .fetch = "fd=%3:s32" },
	{ "fd_install", .field = "fd", .fetch = "fd=%1:s32", .is_instant = true },
};

static const struct changer system_calls[] = {
	{ "chdir", .fd = AT_FDCWD },  { "fchdir", .fd = AT_FDCWD },
	{ "chroot", .fd = ROOT },     { "setns", .fd = ROOT },
	{ "close", .field = "fd" },   { "dup2", .field = "newfd" },
	{ "dup3", .field = "newfd" }, { "close_range", .fd = EVERY_FD },
	{ "pivot_root", .fd = ROOT },
};

/* The path was right at some moment between `from` and `until`. */
struct reading {
	pid_t owner; /* a thread for a working directory, a process for a descriptor */
	int fd;
	uint64_t from, until, checked_at;
	char *path; /* NULL if it could not be read */

	/* The reading before, until an event explains why it differs. */
	char *former;
	uint64_t former_from;
};

struct directories {
	struct reading readings[READINGS]; /* a collision costs only a new reading */
	struct changes changes;
	struct renames *renames;
};

static uint64_t key_of(pid_t pid, int fd)
{
	return (uint64_t)pid << 32 | (uint32_t)fd;
}

/* Whether the events so far leave it certain that, since that time, `fd` has led to the path. */
static bool is_unchanged(const struct snoop *snoop, pid_t pid, int fd, const char *path,
			 uint64_t since)
{
	struct changes *changes = &snoop->directories->changes;

	changes_note_loss(changes, snoop->session->stream.last_loss);
	return !changed_since(changes, key_of(pid, fd), since) &&
	       !changed_since(changes, key_of(pid, ROOT), since) &&
	       (fd == AT_FDCWD || !changed_since(changes, key_of(pid, EVERY_FD), since)) &&
	       (!path || !renamed_since(snoop->directories->renames, path, since));
}

/* Empties the place if it was another's. */
static struct reading *reading_of(const struct snoop *snoop, const struct task *task, int fd)
{
	pid_t owner = fd == AT_FDCWD ? task->kernel_tid : task->pid;
	uint64_t key = key_of(owner, fd);
	struct reading *reading =
		&snoop->directories->readings[hash_bytes(0, &key, sizeof(key)) % READINGS];

	if (reading->owner != owner || reading->fd != fd) {
		free(reading->path);
		free(reading->former);
		*reading = (struct reading){ .owner = owner, .fd = fd };
	}
	return reading;
}

/* The reading takes the path. */
static void set_reading(struct reading *reading, char *path, uint64_t from, uint64_t until)
{
	free(reading->path);
	free(reading->former);
	*reading = (struct reading){ .owner = reading->owner,
				     .fd = reading->fd,
				     .from = from,
				     .until = until,
				     .checked_at = until,
				     .path = path };
}

/* /proc also names a directory that was deleted, unmounted, covered or left outside a chroot. */
static bool leads_there(pid_t tid, const char *path, const char *link)
{
	AUTO_FREE char *from_root = text_format("%s%s", PROC_PATH(tid, "root"), path);
	struct stat named, real;

	return stat(link, &real) == 0 && S_ISDIR(real.st_mode) &&
	       fstatat(AT_FDCWD, from_root, &named, AT_NO_AUTOMOUNT) == 0 &&
	       same_inode(&named, &real);
}

static char *read_directory(const struct task *task, int fd)
{
	AUTO_FREE char *link = fd == AT_FDCWD
				       ? text_copy(PROC_PATH(task->tid, "cwd"))
				       : text_format("%s/%d", PROC_PATH(task->tid, "fd"), fd);
	AUTO_FREE char *shown = read_link(AT_FDCWD, link);
	AUTO_FREE char *root = shown ? read_link(AT_FDCWD, PROC_PATH(task->tid, "root")) : NULL;

	if (!root || *shown != '/')
		return NULL;
	const char *path =
		root[1] ? root_strip_prefix(&(struct root){ .prefix = root }, shown) : shown;

	return leads_there(task->tid, path, link) ? text_copy(path) : NULL;
}

/* Returns a reading that no event so far speaks against, and takes a new one if need be. */
static const struct reading *look_up(const struct snoop *snoop, const struct task *task, int fd,
				     uint64_t time)
{
	struct reading *reading = reading_of(snoop, task, fd);
	bool holds =
		reading->from && is_unchanged(snoop, task->pid, fd, reading->path, reading->from);

	/* A failure may have been due to a change, so it stands only for the calls before it. */
	if (reading->until > time || (holds && reading->path && reading->checked_at + FRESH > time))
		return reading;
	uint64_t from = stream_now(&snoop->session->stream);
	char *path = snoop->session->tasks.can_read_proc ? read_directory(task, fd) : NULL;
	uint64_t until = stream_now(&snoop->session->stream);

	/* Once the trace has stopped, no change that would rule a reading out is seen. */
	if (session_is_ending(snoop->session)) {
		free(path);
		path = NULL;
	}
	if (holds && reading->path && (!path || strcmp(path, reading->path) == 0)) {
		reading->checked_at = until;
		free(path);
		return reading;
	}
	char *former = holds && reading->path ? text_copy(reading->path) : NULL;
	uint64_t former_from = reading->from;

	set_reading(reading, path, from, until);
	reading->former = former;
	reading->former_from = former_from;
	return reading;
}

/* "/a" and "./b" make "/a/b", and "/a" and "." make "/a". */
static struct buffer join(const char *directory, const struct open_call *call)
{
	const char *rest = call->path.data;
	struct buffer path = { 0 };

	rest += strspn(rest, "/");
	while (!call->cut && skip(&rest, "./"))
		rest += strspn(rest, "/");
	buffer_add_text(&path, directory);
	if (*rest && strcmp(rest, ".") != 0)
		buffer_printf(&path, "%s%s", ends_with(directory, "/") ? "" : "/", rest);
	return path;
}

/* A descriptor that we saw being opened is known, however soon it is closed. */
static void learn_descriptor(struct snoop *snoop, const struct task *task,
			     const struct open_call *call, const char *directory, uint64_t time)
{
	if (call->is_lookup || call->result < 0 || call->cut || call->damaged || call->is_in_root ||
	    !(call->flags & (O_DIRECTORY | O_PATH)))
		return;
	AUTO_FREE char *path = directory ? join(directory, call).data : text_copy(call->path.data);

	if (!renamed_since(snoop->directories->renames, path, call->began))
		set_reading(reading_of(snoop, task, call->result), text_copy(path), time + 1, time);
}

struct prefix absolute_propose(struct snoop *snoop, const struct task *task,
			       const struct open_call *call, uint64_t time)
{
	struct prefix prefix = { .pid = task->pid, .fd = call->directory_fd };

	if (!snoop->directories || !call->path.length || !task->pid || task->shares_less ||
	    call->result == -EBADF)
		return prefix;
	/* By its return, chdir has itself changed the directory that its path started from. */
	if (strcmp(call->name, "chdir") == 0)
		return prefix;
	renames_advance(snoop->directories->renames, time);
	/* Under RESOLVE_IN_ROOT, ".." stops at the directory. Unknown flags may include it. */
	if ((call->is_in_root || !(call->is_lookup || call->has_flags)) &&
	    strstr(call->path.data, ".."))
		return prefix;
	if (*call->path.data == '/' && !call->is_in_root) {
		learn_descriptor(snoop, task, call, NULL, time);
		return prefix;
	}
	const struct reading *reading = look_up(snoop, task, prefix.fd, call->began);
	uint64_t from = MIN(reading->from, call->began);

	if (!reading->path || !is_unchanged(snoop, task->pid, prefix.fd, reading->path, from))
		return prefix;
	prefix.path = text_copy(reading->path);
	if (reading->until > time) {
		prefix.from = from;
		prefix.confirm_at = reading->until;
		if (reading->former && is_unchanged(snoop, task->pid, prefix.fd, reading->former,
						    MIN(reading->former_from, call->began)))
			prefix.former = text_copy(reading->former);
	} else {
		learn_descriptor(snoop, task, call, prefix.path, time);
	}
	return prefix;
}

void absolute_apply(struct snoop *snoop, struct prefix *prefix, struct open_call *call)
{
	AUTO_FREE char *latest = prefix->path;
	AUTO_FREE char *former = prefix->former;
	const char *directory = latest;

	if (prefix->confirm_at) {
		renames_advance(snoop->directories->renames, prefix->confirm_at);
		if (!is_unchanged(snoop, prefix->pid, prefix->fd, latest, prefix->from))
			directory = former;
	}
	if (!directory)
		return;
	const struct buffer path = join(directory, call);

	buffer_free(&call->path);
	call->path = path;
}

/* Rows that are due must not be judged by a change that came later. */
static struct changes *changes_at(struct snoop *snoop, uint64_t time)
{
	held_release(snoop, time);
	renames_advance(snoop->directories->renames, time);
	return &snoop->directories->changes;
}

static void on_change(const struct hook *hook, const struct event *event)
{
	const struct changer *changer = hook->detail;
	struct snoop *snoop = hook->owner;
	const struct task *task = session_task(snoop->session, event);
	int fd = changer->field ? (int)hook_number(hook, event, 0) : changer->fd;
	const uint64_t keys[KEYS_PER_CHANGE] = { key_of(task->pid, fd), key_of(task->pid, fd) };

	if (task->selected == NO || !task->pid)
		return;
	struct changes *changes = changes_at(snoop, event->time);

	if (changer->is_instant)
		changes_note(changes, keys[0], event->time);
	else
		changes_begin(changes, task->kernel_tid, keys, event->time);
}

static void on_change_end(const struct hook *hook, const struct event *event)
{
	const struct changer *changer = hook->detail;
	struct snoop *snoop = hook->owner;
	const struct task *task = session_task(snoop->session, event);

	if (task->selected == NO || !task->pid)
		return;
	struct changes *changes = changes_at(snoop, event->time);

	/* Only close can fail and still take effect. */
	if (!changer->field && hook->field[0] && (int32_t)hook_number(hook, event, 0) < 0)
		changes_cancel(changes, task->kernel_tid);
	else if (!changes_end(changes, task->kernel_tid, event->time))
		changes_note(changes, key_of(task->pid, ROOT), event->time);
	/* The new directory is read at once, for children that may end before we can ask them. */
	if (changer->fd == AT_FDCWD || changer->fd == ROOT)
		look_up(snoop, task, AT_FDCWD, event->time);
}

static void on_exec(void *context, const struct task *task, uint64_t time)
{
	if (task->selected != NO)
		changes_note(changes_at(context, time), key_of(task->pid, EVERY_FD), time);
}

static void on_fork(void *context, const struct task *parent, const struct task *child,
		    uint64_t time)
{
	struct snoop *snoop = context;

	if (child->selected == NO)
		return;
	struct changes *changes = changes_at(snoop, time);

	/* What we read of an earlier process with this PID is not the child's. */
	if (child->is_leader)
		changes_note(changes, key_of(child->pid, ROOT), time);
	const struct reading *inherited = look_up(snoop, parent, AT_FDCWD, time);
	bool is_known =
		inherited->path && inherited->until <= time && !parent->shares_less &&
		is_unchanged(snoop, parent->pid, AT_FDCWD, inherited->path, inherited->from);
	char *path = is_known ? text_copy(inherited->path) : NULL;

	set_reading(reading_of(snoop, child, AT_FDCWD), path, time + 1, time);
}

/* Every thread of a process counts, whichever one -L names. */
static bool follow(struct snoop *snoop, const struct changer *changer, bool is_function,
		   struct error *error)
{
	AUTO_FREE char *enter = text_format("syscalls/sys_enter_%s", changer->name),
		       *exit = text_format("syscalls/sys_exit_%s", changer->name);
	const struct hook rows[] = {
		{ is_function ? KRETPROBE : TRACEPOINT, is_function ? changer->name : exit,
		  on_change_end, "ret?", .is_for_all_tasks = true, .detail = changer },
		{ is_function ? KPROBE : TRACEPOINT, is_function ? changer->name : enter, on_change,
		  changer->field, changer->fetch, .is_for_all_tasks = true, .detail = changer },
	};

	return hooks_add(&snoop->session->hooks, rows + changer->is_instant,
			 LENGTH(rows) - changer->is_instant, snoop, error);
}

/* All of the functions are needed. Of the system calls, a kernel has those that it has. */
static bool follow_changes(struct snoop *snoop, struct error *error)
{
	bool by_kprobes = snoop->has_kprobes, by_tracepoints = false;

	for (size_t i = 0; by_kprobes && i < LENGTH(functions); i++)
		by_kprobes = follow(snoop, &functions[i], true, error);
	for (size_t i = 0; !by_kprobes && i < LENGTH(system_calls); i++)
		by_tracepoints |= follow(snoop, &system_calls[i], false, error);
	if (!by_kprobes && !by_tracepoints)
		fail(error, "-F needs to trace chdir and close, which this kernel cannot do");
	return !error->status;
}

/* A reading from before a call needs no waiting, and holds even if the process ends at once. */
static void read_ahead(struct snoop *snoop, const struct task *task)
{
	uint64_t now = stream_now(&snoop->session->stream), fd;

	look_up(snoop, task, AT_FDCWD, now);
	if (!ids_contain(&snoop->session->tasks.table.roots, task->pid))
		return;
	AUTO_STRINGS struct strings names = list_directory(AT_FDCWD, PROC_PATH(task->tid, "fd"));

	for (size_t i = 0; i < MIN(names.count, MAX_FIRST_DESCRIPTORS); i++)
		if (parse_number(names.items[i], 10, &fd))
			look_up(snoop, task, (int)fd, now);
}

bool absolute_start(struct snoop *snoop, struct error *error)
{
	struct renames *renames = renames_open(snoop, error);
	size_t position = 0;

	snoop->directories = allocate(1, sizeof(*snoop->directories));
	snoop->directories->renames = renames;
	if (error->status || !follow_changes(snoop, error) ||
	    !stream_catch_up(&snoop->session->stream, error))
		return false;
	task_table_observe(&snoop->session->tasks.table,
			   (struct task_observer){ snoop, on_fork, .execed = on_exec });
	for (const struct task *task;
	     (task = task_table_next(&snoop->session->tasks.table, &position));) {
		uint64_t now = stream_now(&snoop->session->stream);

		/* The command is in our own directory, which we can name even without /proc. */
		if (task->before_exec)
			set_reading(reading_of(snoop, task, AT_FDCWD), getcwd(NULL, 0), now,
				    stream_now(&snoop->session->stream));
		else if (task->selected == YES && task->is_leader)
			read_ahead(snoop, task);
	}
	return true;
}
