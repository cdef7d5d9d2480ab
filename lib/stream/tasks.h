/*
 * Who is behind each event. A record names only a thread id, and /proc may be too late for a
 * short-lived task or too new after an exec. So this table follows the kernel's own fork,
 * rename, exec and exit events, in order with the rest.
 */
#pragma once

#include "proc/container.h"
#include "proc/process.h"
#include "stream/stream.h"

struct task {
	pid_t kernel_tid;
	pid_t tid, pid; /* in our PID namespace; 0 if unknown */
	char comm[COMM_SIZE];
	uint64_t named_from; /* `comm` holds for events from this time on */
	uint64_t known_at;   /* when all this was last sure; a later loss puts it in doubt */

	enum verdict selected, in_namespace;
	bool is_leader;
	bool ours;	  /* this tracer, or a helper of it */
	bool before_exec; /* the user's command, while it still runs our code */
	bool shares_less; /* has a thread with its own working directory or descriptors */

	/* Inside a PID namespace: the child whose id this task's fork will return. */
	pid_t unnumbered_child;
	bool numbers_differently;

	/* Worked out on demand, by the session. */
	enum verdict name_matches;
	uint64_t details_round;
	bool has_details, has_container;
	uint32_t uid;
	pid_t ns_pid;
	char container[CONTAINER_SIZE];

	struct buffer state; /* the tool's */
};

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

	/* A process began to run a program: forked from `parent`, or by exec if that is NULL. */
	void (*on_new_process)(void *context, const struct task *parent, const struct task *task,
			       uint64_t time);
	void *context;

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
