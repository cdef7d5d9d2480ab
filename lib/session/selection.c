#include "session/selection.h"
#include "session/pidns.h"
#include "tracefs/tracefs.h"

/* A process that keeps forking would otherwise keep us scanning; event-fork covers the rest. */
enum { MAX_SCANS = 4 };

struct candidate {
	pid_t pid, parent;
	bool selected;
};

static int by_pid(const void *a, const void *b)
{
	return COMPARE(((const struct candidate *)a)->pid, ((const struct candidate *)b)->pid);
}

/* Every process, with the roots selected, and their descendants if asked. */
static struct candidate *list_family(struct session *session, size_t *count)
{
	struct ids all = process_list();
	struct candidate *processes = allocate(all.count, sizeof(*processes));
	/* Without --children, parents matter only for a hint, so the first scan's will do. */
	bool by_parent = session->options->selection.pids.count &&
			 (session->tasks.follow_children || !session->own_kernel_tid);

	for (size_t i = 0; i < all.count; i++) {
		struct process_stat stat = { 0 };

		if (by_parent)
			process_stat(all.items[i], &stat);
		processes[i] =
			(struct candidate){ all.items[i], stat.parent,
					    !session->roots.count ||
						    ids_contain(&session->roots, all.items[i]) };
	}
	*count = all.count;
	free(all.items);
	sort(processes, *count, sizeof(*processes), by_pid);
	for (bool changed = by_parent; changed;) {
		changed = false;
		for (struct candidate *child = processes; child < processes + *count; child++) {
			const struct candidate key = { .pid = child->parent };
			const struct candidate *parent =
				bsearch(&key, processes, *count, sizeof(key), by_pid);

			if (!parent || !parent->selected || child->selected ||
			    child->pid == getpid())
				continue;
			if (session->tasks.follow_children)
				child->selected = changed = true;
			else
				session->tasks.left_child_out = true;
		}
	}
	return processes;
}

struct scan {
	struct task *tasks;
	struct ids ids;
};

static void scan_thread(struct session *session, struct scan *scan, const struct candidate *process,
			pid_t tid)
{
	AUTO_FREE char *comm = session->tasks.can_read_proc
				       ? read_file(AT_FDCWD, PROC_PATH(tid, "comm"))
				       : text_copy("\n");
	size_t count = scan->ids.count;

	if (!comm || !*comm)
		return;
	struct task *task = APPEND(scan->tasks, count);

	*APPEND(scan->ids.items, scan->ids.count) = tid;
	memcpy(task->comm, comm, MIN(strlen(comm), COMM_SIZE) - 1);
	task->tid = tid;
	task->pid = process->pid;
	task->is_leader = tid == process->pid;
	task->selected = process->selected ? YES : NO;
	task->ours = task->pid == getpid() || task->pid == session->instance.watcher.pid;
	task->before_exec = task->pid == session->command.pid;
	task->known_at = stream_now(&session->stream);
	task->name_matches = UNSURE;
	task->numbers_differently =
		!session->tasks.same_numbers && session->tasks.can_read_proc &&
		process_namespace(tid, "ns/pid") != process_namespace(getpid(), "ns/pid");
	task_check_namespace(&session->tasks, task);
}

static void scan_processes(struct session *session, struct scan *scan)
{
	const struct selection *selection = &session->options->selection;
	const struct candidate self = { .pid = getpid() },
			       command = { session->command.pid, 0, true };
	AUTO_FREE struct candidate *processes = NULL;
	size_t count = 0;

	scan_thread(session, scan, &self, self.pid);
	if (selection->command)
		scan_thread(session, scan, &command, command.pid);
	if (session->tasks.can_read_proc && !(selection->command && session->kernel_filters))
		processes = list_family(session, &count);
	for (const struct candidate *process = processes; count--; process++) {
		if ((session->kernel_filters && !process->selected) || process->pid == self.pid)
			continue;
		struct ids threads = process_threads(process->pid);

		for (size_t i = 0; i < threads.count; i++)
			scan_thread(session, scan, process, threads.items[i]);
		free(threads.items);
	}
}

/* Adds the tasks that exist now. `unlisted` gets those that the kernel's list still lacks. */
static bool scan_tasks(struct session *session, bool own_events, struct buffer *unlisted,
		       struct error *error)
{
	struct scan scan = { 0 };

	scan_processes(session, &scan);
	bool translated = session->tasks.same_numbers || pidns_translate(session, &scan.ids, error);

	for (size_t i = 0; translated && i < scan.ids.count; i++) {
		pid_t kernel_tid = scan.ids.items[i];

		if (!kernel_tid)
			continue;
		if (!map_get(&session->tasks.by_tid, kernel_tid) &&
		    (!scan.tasks[i].ours || (i == 0 && own_events)))
			buffer_printf(unlisted, "%d ", kernel_tid);
		scan.tasks[i].kernel_tid = kernel_tid;
		for (size_t j = i + 1; j-- && scan.tasks[j].pid == scan.tasks[i].pid;)
			if (scan.tasks[j].is_leader)
				scan.tasks[i].kernel_pid = scan.ids.items[j];
		*tasks_add(&session->tasks, kernel_tid) = scan.tasks[i];
	}
	session->own_kernel_tid = scan.ids.count ? scan.ids.items[0] : 0;
	free(scan.tasks);
	free(scan.ids.items);
	return translated;
}

static void on_namespace_change(void *context, const struct event *event)
{
	const struct syscall_watch *watch = context;
	struct task *task = tasks_get(&watch->session->tasks, event_tid(event));

	if (event_number(event, watch->result) != 0)
		return;
	task->numbers_differently = true;
	task->has_container = false;
	if (strcmp(watch->name, "setns") == 0)
		task_check_namespace(&watch->session->tasks, task);
}

static bool follow_tasks(struct session *session, struct error *error)
{
	bool numbered = session->tasks.same_numbers;

	for (size_t i = 0; i < LENGTH(task_events); i++)
		instance_set_event(&session->instance, task_events[i], "enable", "1", error);
	if ((session->tasks.mount_namespaces || !numbered) &&
	    !session_watch_syscall(session, "setns", on_namespace_change, error) && numbered)
		notice("this kernel cannot trace setns, so tasks that enter the container later "
		       "are not shown");
	/* Without the first of these, the second could number a task wrongly. */
	if (!numbered && session_watch_syscall(session, "unshare", on_namespace_change, error))
		pidns_follow_forks(session, error);
	return !error->status;
}

static void choose_roots(struct session *session)
{
	const struct selection *selection = &session->options->selection;
	const struct ids *named = selection->pids.count ? &selection->pids : &selection->tids;
	struct tasks *tasks = &session->tasks;
	struct process_status status;

	if (selection->command)
		*APPEND(session->roots.items, session->roots.count) = session->command.pid;
	for (size_t i = 0; i < named->count; i++)
		*APPEND(session->roots.items, session->roots.count) =
			process_status(named->items[i], &status) ? status.pid : named->items[i];
	for (size_t i = 0; i < selection->containers.count; i++)
		*APPEND(tasks->mount_namespaces, tasks->namespace_count) =
			process_namespace(selection->containers.items[i], "ns/mnt");

	/* Without event-fork the kernel's list would miss new threads, so we filter alone. */
	session->kernel_filters = session->roots.count &&
				  tracefs_has(session->instance.directory, "options/event-fork");
	tasks->roots = &session->roots;
	tasks->follow_children = !session->roots.count || selection->children || selection->command;
	tasks->strangers_selected =
		!session->roots.count || (session->kernel_filters && tasks->follow_children);
}

/*
 * The table is filled after the kernel has begun to report forks and renames, so nothing falls
 * between. The kernel's list is written before that, so no other process is ever recorded.
 */
bool selection_start(struct session *session, bool own_events, struct error *error)
{
	const struct instance *instance = &session->instance;
	bool following = false;

	session->witness = -1;
	choose_roots(session);
	own_events |= !session->tasks.same_numbers;
	if (!tasks_follow(&session->tasks, error))
		return false;
	if (!session->kernel_filters)
		following = follow_tasks(session, error);
	else
		instance_set(instance, "options/event-fork", "1", error);

	for (int scans = 0; scans < MAX_SCANS && !error->status; scans++) {
		AUTO_BUFFER struct buffer unlisted = { 0 };

		if (!scan_tasks(session, own_events, &unlisted, error) ||
		    !session->kernel_filters || (following && !unlisted.length))
			break;
		if (!unlisted.length)
			return fail(error, "the process has already exited");
		if (instance_set(instance, "set_event_pid", unlisted.data, error) && !following)
			following = follow_tasks(session, error);
	}
	return !error->status;
}

static bool matches_a_name(const struct selection *selection, const char *comm)
{
	for (size_t i = 0; i < selection->name_count; i++)
		if (regexec(&selection->names[i], comm, 0, NULL, 0) == 0)
			return true;
	return false;
}

enum verdict selection_judge(const struct session *session, struct task *task, uint64_t time)
{
	const struct selection *selection = &session->options->selection;
	bool unsure = task->selected == UNSURE || task->in_namespace == UNSURE;

	if (task->selected == NO || task->in_namespace == NO || task->ours || task->before_exec ||
	    (selection->tids.count && !ids_contain(&selection->tids, task->tid)))
		return NO;
	if (selection->name_count && task->named_from > time)
		return UNSURE;
	if (selection->name_count && task->name_matches == UNSURE)
		task->name_matches = matches_a_name(selection, task->comm) ? YES : NO;
	if (selection->name_count && task->name_matches == NO)
		return NO;
	return unsure ? UNSURE : YES;
}

/*
 * One running task is proof enough, so we keep to one until it ends. Opening a file to ask would
 * be an event, and keep us from ever being idle.
 */
bool selection_is_alive(struct session *session)
{
	const struct ids *tids = &session->options->selection.tids;
	size_t position = 0;

	if (process_still_runs(session->witness))
		return true;
	for (const struct task *task; (task = map_next(&session->tasks.by_tid, &position));) {
		if (task->selected != YES || task->in_namespace != YES || task->ours ||
		    (tids->count && !ids_contain(tids, task->tid)))
			continue;
		if (!task->tid)
			return true;
		close_variable(&session->witness);
		session->witness = process_open(task->tid);
		if (process_still_runs(session->witness))
			return true;
	}
	return false;
}
