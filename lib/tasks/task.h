/* One thread, as it was at the time of the event that is being handled. */
#pragma once

#include "containers/container.h"
#include "proc/process.h"

/*
 * The kernel's records number tasks as the initial PID namespace does, and we may run in another.
 * An id of 0 is unknown, but `kernel_tid` is always known, so it is the key for a tool's own map.
 */
struct task {
	pid_t kernel_tid, kernel_pid;
	pid_t tid, pid;	      /* as our PID namespace numbers them */
	pid_t parent_pid;     /* likewise, as of the last fork, exec or exit */
	char comm[COMM_SIZE]; /* empty if unknown */
	bool is_leader;	      /* the first thread of its process */
	bool ours;	      /* this tracer, or a helper of it */
	bool before_exec;     /* the user's command, while it still runs our code */
	bool shares_less;     /* its process has threads with their own directory or descriptors */

	/* Whether it belongs to the selected processes, whatever its name or its thread id. */
	enum verdict selected;
};

static inline enum verdict task_is_selected(const struct task *task)
{
	return task->selected;
}

/*
 * Hears of changes to any task in the table, selected or not, before the other subscribers of the
 * same event do. Any of the functions may be NULL.
 */
struct task_observer {
	void *context;

	/* The child is a new process if it `is_leader`, and else a new thread. */
	void (*forked)(void *context, const struct task *parent, const struct task *child,
		       uint64_t time);

	/*
	 * A thread that is not the leader takes the leader's id when it execs. `old_kernel_tid` is
	 * the id that it had before; if that differs, it is forgotten just after this call.
	 */
	void (*execed)(void *context, const struct task *task, pid_t old_kernel_tid, uint64_t time);

	/* The task stays in the table a little longer, for the events of its last moments. */
	void (*exited)(void *context, const struct task *task, uint64_t time);

	/* Free the task's state here. This comes before its id is reused, even after a lost exit.
	 */
	void (*forgotten)(void *context, const struct task *task);
};
