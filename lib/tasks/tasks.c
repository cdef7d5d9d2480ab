#include "tasks/tasks.h"

#include <sched.h>

#define UNNAMED UINT64_MAX

enum { FIRST_PURGE = 4096 };

const char *const task_events[4] = {
	"task/task_newtask",
	"task/task_rename",
	"sched/sched_process_exec",
	"sched/sched_process_exit",
};

static void forget(struct tasks *tasks, pid_t kernel_tid)
{
	struct task *task = map_remove(&tasks->by_tid, kernel_tid);

	FOR_EACH(const struct task_observer *, observer, tasks->observers, tasks->observer_count)
		if (task && observer->forgotten)
			observer->forgotten(observer->context, task);
	if (tasks->exited == kernel_tid)
		tasks->exited = 0;
	free(task);
	tasks->latest = NULL;
}

struct task *tasks_add(struct tasks *tasks, pid_t kernel_tid)
{
	struct task *task = allocate(1, sizeof(*task));

	forget(tasks, kernel_tid);
	task->kernel_tid = kernel_tid;
	task->tid = tasks->same_numbers ? kernel_tid : 0;
	task->name_matches = UNSURE;
	map_put(&tasks->by_tid, kernel_tid, task);
	return task;
}

void task_check_namespace(const struct tasks *tasks, struct task *task)
{
	uint64_t namespace = tasks->namespace_count ? process_namespace(task->tid, "ns/mnt") : 0;

	task->in_namespace = !tasks->namespace_count ? YES : namespace ? NO : UNSURE;
	for (size_t i = 0; namespace && i < tasks->namespace_count; i++)
		if (namespace == tasks->mount_namespaces[i])
			task->in_namespace = YES;
}

/* For a task that is gone, the kernel may still remember its last name. */
static bool current_name(const struct tasks *tasks, const struct task *task,
			 char comm[static COMM_SIZE])
{
	struct process_stat stat;

	if (tasks->can_read_proc && process_stat(task->tid, &stat))
		return memcpy(comm, stat.comm, COMM_SIZE);
	AUTO_FREE char *saved = read_file(tasks->tracefs, "saved_cmdlines");
	AUTO_FREE char *key = text_format("%d ", task->kernel_tid);

	for (char *rest = saved, *line; (line = next_line(&rest));)
		if (starts_with(line, key))
			return snprintf(comm, COMM_SIZE, "%s", line + strlen(key));
	return false;
}

/* After a loss. A name that has changed meanwhile is known only from now on. */
static void verify(const struct tasks *tasks, struct task *task)
{
	struct process_status status;
	char comm[COMM_SIZE] = "";

	task->known_at = MAX(stream_now(tasks->stream), tasks->stream->blind_until);
	task->before_exec = false;
	task->name_matches = UNSURE;
	if (tasks->can_read_proc && process_status(task->tid, &status))
		task->pid = status.pid;
	if (tasks->same_numbers)
		task->kernel_pid = task->pid;
	if (!current_name(tasks, task, comm)) {
		task->named_from = UNNAMED;
	} else if (task->named_from == UNNAMED || strcmp(comm, task->comm) != 0) {
		memcpy(task->comm, comm, COMM_SIZE);
		task->named_from = task->known_at;
	}
}

static struct task *meet_stranger(struct tasks *tasks, pid_t kernel_tid)
{
	struct task *task = tasks_add(tasks, kernel_tid);

	task->named_from = UNNAMED;
	task->numbers_differently = true;
	verify(tasks, task);
	task_check_namespace(tasks, task);
	if (tasks->strangers_selected || ids_contain(tasks->roots, task->pid))
		task->selected = YES;
	else if (tasks->stream->blind_until && (tasks->follow_children || !task->pid))
		task->selected = UNSURE;
	return task;
}

/* Exits that were lost would otherwise fill the table for ever. */
static void purge(struct tasks *tasks)
{
	struct ids gone = { 0 };
	size_t position = 0;

	for (const struct task *task; (task = map_next(&tasks->by_tid, &position));)
		if (task->known_at < tasks->stream->blind_until &&
		    access(PROC_PATH(task->tid, ""), F_OK) != 0)
			*APPEND(gone.items, gone.count) = task->kernel_tid;
	for (size_t i = 0; i < gone.count; i++)
		forget(tasks, gone.items[i]);
	free(gone.items);
	tasks->purge_above = 2 * tasks->by_tid.count;
}

struct task *tasks_look_up(struct tasks *tasks, pid_t kernel_tid)
{
	struct task *task = map_get(&tasks->by_tid, kernel_tid);

	if (!task)
		task = meet_stranger(tasks, kernel_tid);
	else if (task->known_at < tasks->stream->blind_until)
		verify(tasks, task);
	return tasks->latest = task;
}

static void on_fork(void *context, const struct event *event)
{
	const struct task_event *fields = context;
	struct tasks *tasks = fields->tasks;
	pid_t kernel_tid = (pid_t)event_number(event, fields->pid);
	uint64_t flags = event_number(event, fields->other);
	bool is_thread = flags & CLONE_THREAD;

	if (tasks->stream->blind_until &&
	    tasks->by_tid.count > MAX(tasks->purge_above, FIRST_PURGE))
		purge(tasks);
	if (kernel_tid == event_tid(event))
		return;
	struct task *parent = tasks_get(tasks, event_tid(event));
	const struct task *scanned = map_get(&tasks->by_tid, kernel_tid);
	pid_t known_tid = scanned && scanned->known_at > event->time ? scanned->tid : 0;
	struct task *child = tasks_add(tasks, kernel_tid);

	child->tid = known_tid ? known_tid : child->tid;
	child->pid = is_thread ? parent->pid : child->tid;
	memcpy(child->comm, parent->comm, COMM_SIZE);
	child->named_from = parent->named_from <= event->time ? 0 : UNNAMED;
	child->known_at = event->time;
	child->is_leader = !is_thread;
	child->ours = parent->ours;
	child->selected = is_thread || tasks->follow_children ? parent->selected : NO;
	child->in_namespace = parent->in_namespace;
	if (child->in_namespace == UNSURE)
		task_check_namespace(tasks, child);
	if (!(flags & CLONE_FS) == is_thread || !(flags & CLONE_FILES) == is_thread)
		child->shares_less = parent->shares_less = true;
	child->numbers_differently = parent->numbers_differently || (flags & CLONE_NEWPID);
	parent->unnumbered_child = kernel_tid;
	if (parent->has_container && !(flags & (CLONE_NEWUTS | CLONE_NEWNS))) {
		memcpy(child->container, parent->container, CONTAINER_SIZE);
		child->has_container = true;
	}
	tasks->births += child->selected == YES && child->in_namespace == YES;
	tasks->left_child_out |= parent->selected == YES && child->selected == NO;
	child->kernel_pid = is_thread ? parent->kernel_pid : kernel_tid;
	child->parent_pid = is_thread || (flags & CLONE_PARENT) ? parent->parent_pid : parent->pid;
	FOR_EACH(const struct task_observer *, observer, tasks->observers, tasks->observer_count)
		if (observer->forked)
			observer->forked(observer->context, parent, child, event->time);
}

static void on_rename(void *context, const struct event *event)
{
	const struct task_event *fields = context;
	/* For a few releases the event did not say whose name it was. */
	pid_t kernel_tid = fields->pid ? (pid_t)event_number(event, fields->pid) : event_tid(event);
	struct task *task = tasks_get(fields->tasks, kernel_tid);
	size_t length;
	const char *name = event_text(event, fields->other, &length);

	snprintf(task->comm, COMM_SIZE, "%.*s", (int)length, name ? name : "");
	task->named_from = 0;
	task->name_matches = UNSURE;
}

/* A thread that execs takes over its leader's id, under which it has just been renamed. */
static void on_exec(void *context, const struct event *event)
{
	const struct task_event *fields = context;
	struct tasks *tasks = fields->tasks;
	struct task *task = tasks_get(tasks, event_tid(event));
	pid_t old_tid = (pid_t)event_number(event, fields->other);
	const struct task *old = map_get(&tasks->by_tid, old_tid);

	if (old && old != task) {
		task->tid = task->pid = old->pid;
		task->selected = old->selected;
		task->in_namespace = old->in_namespace;
	}
	task->before_exec = false;
	task->kernel_pid = task->kernel_tid;
	if (tasks->exited == task->kernel_tid)
		tasks->exited = 0;
	tasks->births += task->selected == YES && task->in_namespace == YES;
	FOR_EACH(const struct task_observer *, observer, tasks->observers, tasks->observer_count)
		if (observer->execed)
			observer->execed(observer->context, task, old_tid, event->time);
	if (old_tid != task->kernel_tid)
		forget(tasks, old_tid);
}

static void on_exit_event(void *context, const struct event *event)
{
	struct tasks *tasks = context;

	forget(tasks, tasks->exited);
	const struct task *task = tasks_get(tasks, event_tid(event));

	tasks->exited = task->kernel_tid;
	FOR_EACH(const struct task_observer *, observer, tasks->observers, tasks->observer_count)
		if (observer->exited)
			observer->exited(observer->context, task, event->time);
}

enum verdict task_is_selected(const struct task *task)
{
	if (task->selected == NO || task->in_namespace == NO || task->ours)
		return NO;
	return task->selected == YES && task->in_namespace == YES ? YES : UNSURE;
}

static bool follow(struct tasks *tasks, const char *event, event_handler *handle,
		   struct task_event *fields, const char *other, struct error *error)
{
	const struct format *format = stream_subscribe(tasks->stream, event, handle, fields, error);

	if (!format)
		return false;
	*fields = (struct task_event){ tasks, format_field(format, "pid"),
				       format_field(format, other) };
	return (fields->other && (fields->pid || fields != &tasks->fork)) ||
	       fail(error, "this kernel's event %s lacks a field that we need", event);
}

bool tasks_follow(struct tasks *tasks, struct error *error)
{
	return follow(tasks, task_events[0], on_fork, &tasks->fork, "clone_flags", error) &&
	       follow(tasks, task_events[1], on_rename, &tasks->rename, "newcomm", error) &&
	       follow(tasks, task_events[2], on_exec, &tasks->exec, "old_pid", error) &&
	       stream_subscribe(tasks->stream, task_events[3], on_exit_event, tasks, error);
}
