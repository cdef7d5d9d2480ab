/* Filling the table with the tasks that already run. */
#include "tasks/tasks.h"

struct process {
	pid_t pid, parent_pid;
	bool is_selected;
};

struct thread {
	struct process process;
	pid_t tid;
};

struct scan {
	struct thread *threads; /* each process's leader comes before its other threads */
	struct ids ids;		/* the threads' ids, first ours and then the kernel's */
};

static int by_pid(const void *a, const void *b)
{
	return COMPARE(((const struct process *)a)->pid, ((const struct process *)b)->pid);
}

/* Selects the children of selected processes, if asked. Returns whether there were any. */
static bool select_children(struct task_table *table, struct process *processes, size_t count)
{
	bool found = false;

	FOR_EACH(struct process *, child, processes, count) {
		const struct process key = { .pid = child->parent_pid };
		const struct process *parent = bsearch(&key, processes, count, sizeof(key), by_pid);

		if (!parent || !parent->is_selected || child->is_selected || child->pid == getpid())
			continue;
		if (table->follows_children)
			child->is_selected = found = true;
		else
			table->left_child_out = true;
	}
	return found;
}

static struct process *list_processes(struct task_table *table, size_t *count)
{
	struct ids all = process_list();
	struct process *processes = allocate(all.count, sizeof(*processes));

	for (size_t i = 0; i < all.count; i++) {
		struct process_stat stat = { 0 };
		pid_t pid = all.items[i];

		process_stat(pid, &stat);
		processes[i] =
			(struct process){ pid, stat.parent,
					  !table->roots.count || ids_contain(&table->roots, pid) };
	}
	*count = all.count;
	free(all.items);
	sort(processes, *count, sizeof(*processes), by_pid);
	while (select_children(table, processes, *count))
		continue;
	return processes;
}

static void add_thread(struct scan *scan, struct process process, pid_t tid)
{
	size_t count = scan->ids.count;

	*APPEND(scan->threads, count) = (struct thread){ process, tid };
	*APPEND(scan->ids.items, scan->ids.count) = tid;
}

static void add_process(struct scan *scan, struct process process)
{
	struct ids threads = process_threads(process.pid);

	for (size_t i = 0; i < threads.count; i++)
		add_thread(scan, process, threads.items[i]);
	free(threads.items);
}

/* The tracer itself comes first. */
static void list_threads(struct tasks *tasks, struct scan *scan)
{
	const struct process self = { getpid(), getppid(), false };
	const struct process command = { tasks->command_pid, tasks->table.adopter, true };
	bool only_selected = tasks->pid_list.in_use;
	size_t count;

	add_thread(scan, self, self.pid);
	if (command.pid)
		add_thread(scan, command, command.pid);
	if (!tasks->can_read_proc || (command.pid && only_selected))
		return;
	AUTO_FREE struct process *processes = list_processes(&tasks->table, &count);

	FOR_EACH(const struct process *, process, processes, count)
		if (process->pid != self.pid && (process->is_selected || !only_selected))
			add_process(scan, *process);
}

/* Returns NULL for a thread that has ended since it was listed. */
static const struct task *enter(struct tasks *tasks, const struct thread *thread, pid_t kernel_tid,
				pid_t kernel_pid)
{
	const struct process *process = &thread->process;
	const struct task task = {
		.kernel_tid = kernel_tid,
		.kernel_pid = kernel_pid,
		.tid = thread->tid,
		.pid = process->pid,
		.parent_pid = process->parent_pid,
		.is_leader = thread->tid == process->pid,
		.ours = process->pid == getpid() || process->pid == tasks->instance->watcher.pid,
		.before_exec = process->pid == tasks->command_pid,
	};

	if (!kernel_tid)
		return NULL;
	struct task_entry *entry =
		task_table_add(&tasks->table, &task, process->is_selected ? YES : NO);

	if (tasks->can_read_proc && !task_fact(entry, FACT_NAME)) {
		task_table_forget(&tasks->table, kernel_tid);
		return NULL;
	}
	entry->numbers_differently =
		!tasks->table.same_numbers && tasks->can_read_proc &&
		process_namespace(task.tid, "ns/pid") != process_namespace(getpid(), "ns/pid");
	return &entry->task;
}

static bool has_spare_descriptor(void)
{
	AUTO_CLOSE int fd = open("/", O_PATH | O_CLOEXEC);

	return fd >= 0;
}

bool scan_tasks(struct tasks *tasks, struct map *listed, struct buffer *unlisted,
		struct error *error)
{
	/* Inside a PID namespace, we learn the kernel's ids from events of our own. */
	bool lists_us = tasks->own_events || !tasks->table.same_numbers;
	struct scan scan = { 0 };
	pid_t kernel_pid = 0;

	/* Without a free descriptor, every task would seem to have ended. */
	if (!has_spare_descriptor())
		return fail_errno(error, "cannot read /proc");
	list_threads(tasks, &scan);
	bool translated = tasks->table.same_numbers || pidns_translate(tasks, &scan.ids, error);

	for (size_t i = 0; translated && i < scan.ids.count; i++) {
		if (scan.threads[i].tid == scan.threads[i].process.pid)
			kernel_pid = scan.ids.items[i];
		const struct task *task =
			enter(tasks, &scan.threads[i], scan.ids.items[i], kernel_pid);

		if (!task || (task->ours && !(i == 0 && lists_us)))
			continue;
		if (set_add(listed, task->kernel_tid))
			buffer_printf(unlisted, "%d ", task->kernel_tid);
	}
	tasks->own_kernel_tid = scan.ids.items[0];
	free(scan.threads);
	free(scan.ids.items);
	return translated;
}
