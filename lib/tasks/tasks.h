/*
 * Who is behind each event. A record names only a thread id, and /proc may be too late for a
 * short-lived task or too new after an exec. So this table follows the kernel's own fork,
 * rename, exec and exit events, in order with the rest.
 */
#pragma once

#include "stream/stream.h"
#include "tasks/task.h"

/* The fields that one of the kernel's task events has. */
struct task_event {
	struct tasks *tasks;
	const struct field *pid, *other;
};

struct tasks {
	struct map by_tid;
	struct task *latest;
	struct stream *stream;
	int tracefs;
	bool can_read_proc;
	bool same_numbers; /* as the kernel: we are in the initial PID namespace */

	/* Selection passes to threads, and to child processes if asked. */
	bool follow_children;
	const struct ids *roots;
	bool strangers_selected; /* tasks outside the roots whose birth we did not see */
	uint64_t *mount_namespaces;
	size_t namespace_count;
	uint64_t births; /* of selected tasks, by fork or exec */
	bool left_child_out;

	struct task_observer *observers;
	size_t observer_count;
	pid_t exited;

	struct task_event fork, rename, exec;
	size_t purge_above;
};

extern const char *const task_events[4];

/* Subscribes to task_events, which the caller then enables. */
bool tasks_follow(struct tasks *tasks, struct error *error);

struct task *tasks_add(struct tasks *tasks, pid_t kernel_tid);
struct task *tasks_look_up(struct tasks *tasks, pid_t kernel_tid);

/* Never NULL. What cannot be learned is left unknown. */
static inline struct task *tasks_get(struct tasks *tasks, pid_t kernel_tid)
{
	struct task *task = tasks->latest;

	if (task && task->kernel_tid == kernel_tid && task->known_at >= tasks->stream->blind_until)
		return task;
	return tasks_look_up(tasks, kernel_tid);
}

void task_check_namespace(const struct tasks *tasks, struct task *task);
