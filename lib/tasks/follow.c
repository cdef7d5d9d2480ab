/* The kernel's events that change the task table, and what each of them does to it. */
#include "tasks/tasks.h"
#include "tracefs/probes.h"
#include "tracefs/sweep.h"
#include "tracefs/tracefs.h"

struct kind {
	const char *event;
	event_handler *handle, *preview; /* either may be NULL */
	const char *task_field; /* names the task, if that is not the one that caused the event */
	const char *field;
	enum fact fact;
};

/* The context of a kind's handlers. */
struct hook {
	struct tasks *tasks;
	struct task_table *table;
	const struct field *task_field, *field;
	enum fact fact;
};

/* For a few releases of Linux, task_rename did not say whose name it was. */
static pid_t subject_of(const struct hook *hook, const struct event *event)
{
	return hook->task_field ? (pid_t)event_number(event, hook->task_field) : event_tid(event);
}

static void on_fork(void *context, const struct event *event)
{
	const struct hook *hook = context;

	task_table_fork(hook->table, event_tid(event), subject_of(hook, event),
			event_number(event, hook->field), event->time);
}

static void on_rename(void *context, const struct event *event)
{
	const struct hook *hook = context;
	char name[COMM_SIZE] = "";
	size_t length;
	const char *text = event_text(event, hook->field, &length);

	if (text)
		memcpy(name, text, MIN(length, COMM_SIZE - 1));
	task_table_rename(hook->table, subject_of(hook, event), name, event->time);
}

static void on_exec(void *context, const struct event *event)
{
	const struct hook *hook = context;

	task_table_exec(hook->table, event_tid(event), (pid_t)event_number(event, hook->field),
			event->time);
}

static void on_task_exit(void *context, const struct event *event)
{
	const struct hook *hook = context;

	task_table_exit(hook->table, event_tid(event), event->time);
}

static void expect_exec(void *context, const struct event *event)
{
	const struct hook *hook = context;
	pid_t old_tid = (pid_t)event_number(event, hook->field);

	if (old_tid != event_tid(event))
		task_table_expect(hook->table, old_tid, CHANGE_OF_OWNER, event->time);
}

static void expect_exit(void *context, const struct event *event)
{
	const struct hook *hook = context;

	task_table_expect(hook->table, event_tid(event), CHANGE_OF_OWNER, event->time);
}

static void on_change(void *context, const struct event *event)
{
	const struct hook *hook = context;

	task_table_change(hook->table, subject_of(hook, event), hook->task_field, hook->fact,
			  event->time);
}

static void expect_change(void *context, const struct event *event)
{
	const struct hook *hook = context;

	task_table_expect(hook->table, subject_of(hook, event), hook->fact, event->time);
}

static void on_wide_change(void *context, const struct event *event)
{
	const struct hook *hook = context;

	task_table_change(hook->table, EVERY_TASK, false, hook->fact, event->time);
}

static void expect_wide_change(void *context, const struct event *event)
{
	const struct hook *hook = context;

	task_table_expect(hook->table, EVERY_TASK, hook->fact, event->time);
}

/* The namespace is read at once, because a task that has entered keeps the session alive. */
static void on_setns_return(void *context, const struct event *event)
{
	const struct hook *hook = context;

	if (event_number(event, hook->field) != 0)
		return;
	task_table_change(hook->table, event_tid(event), false, FACT_NAMESPACE, event->time);
	task_table_get(hook->table, event_tid(event), event->time + 1);
}

static void on_namespace_return(void *context, const struct event *event)
{
	const struct hook *hook = context;

	if (event_number(event, hook->field) == 0)
		task_table_get(hook->table, event_tid(event), event->time)->numbers_differently =
			true;
}

static void on_fork_return(void *context, const struct event *event)
{
	const struct hook *hook = context;

	pidns_number_child(hook->tasks, event_tid(event), (pid_t)event_number(event, hook->field),
			   event->time);
}

/* Each list ends with a zeroed entry. */
static const struct kind life[] = {
	{ "task/task_newtask", on_fork, .task_field = "pid", .field = "clone_flags" },
	{ "task/task_rename", on_rename, expect_change, "pid", "newcomm", FACT_NAME },
	{ "sched/sched_process_exec", on_exec, expect_exec, .field = "old_pid" },
	{ "sched/sched_process_exit", on_task_exit, .preview = expect_exit },
	{ 0 },
};

/* A call is previewed at its entry, because /proc may show its effect before it has returned. */
static const struct kind users[] = {
	{ "syscalls/sys_enter_setuid", on_change, expect_change, .fact = FACT_UID },
	{ "syscalls/sys_enter_setreuid", on_change, expect_change, .fact = FACT_UID },
	{ "syscalls/sys_enter_setresuid", on_change, expect_change, .fact = FACT_UID },
	{ 0 },
};

static const struct kind namespaces[] = {
	{ "syscalls/sys_exit_setns", on_setns_return, .field = "ret" },
	{ "syscalls/sys_enter_setns", NULL, expect_change, .fact = FACT_NAMESPACE },
	{ "syscalls/sys_enter_unshare", NULL, expect_change, .fact = FACT_NAMESPACE },
	{ 0 },
};

static const struct kind containers[] = {
	{ "syscalls/sys_enter_setns", on_change, expect_change, .fact = FACT_CONTAINER },
	{ "syscalls/sys_enter_unshare", on_change, expect_change, .fact = FACT_CONTAINER },
	{ "syscalls/sys_enter_sethostname", NULL, expect_wide_change, .fact = FACT_CONTAINER },
	{ "syscalls/sys_exit_sethostname", on_wide_change, expect_wide_change,
	  .fact = FACT_CONTAINER },
	{ "cgroup/cgroup_attach_task", on_change, expect_wide_change, "pid",
	  .fact = FACT_CONTAINER },
	{ 0 },
};

/* After one of these, what fork returns to the task may not be our id for the child. */
static const struct kind renumberings[] = {
	{ "syscalls/sys_exit_unshare", on_namespace_return, .field = "ret" },
	{ "syscalls/sys_exit_setns", on_namespace_return, .field = "ret" },
	{ 0 },
};

static const struct kind fork_returns[] = {
	{ "syscalls/sys_exit_clone", on_fork_return, .field = "ret" },
	{ "syscalls/sys_exit_clone3", on_fork_return, .field = "ret" },
	{ "syscalls/sys_exit_fork", on_fork_return, .field = "ret" },
	{ "syscalls/sys_exit_vfork", on_fork_return, .field = "ret" },
	{ 0 },
};

static bool follow(struct tasks *tasks, const struct kind *kind, struct error *error)
{
	/* The stream keeps the hook for as long as the program runs. */
	struct hook *hook = allocate(1, sizeof(*hook));
	const struct format *format =
		kind->handle
			? stream_subscribe(tasks->stream, kind->event, kind->handle, hook, error)
			: stream_preview(tasks->stream, kind->event, kind->preview, hook, error);

	if (!format) {
		free(hook);
		return false;
	}
	*hook = (struct hook){
		.tasks = tasks,
		.table = &tasks->table,
		.task_field = kind->task_field ? format_field(format, kind->task_field) : NULL,
		.field = kind->field ? format_field(format, kind->field) : NULL,
		.fact = kind->fact,
	};
	if (kind->field && !hook->field)
		return fail(error, "this kernel's event %s lacks the field %s", kind->event,
			    kind->field);
	if (kind->handle && kind->preview &&
	    !stream_preview(tasks->stream, kind->event, kind->preview, hook, error))
		return false;
	return instance_set_event(tasks->instance, kind->event, "enable", "1", error);
}

/* Follows those of the events that this kernel has, and returns whether it has the first. */
static bool follow_some(struct tasks *tasks, const struct kind *kinds, struct error *error)
{
	bool has_first = false;

	for (const struct kind *kind = kinds; kind->event && !error->status; kind++) {
		AUTO_FREE char *path = text_format("events/%s", kind->event);

		if (tracefs_has(tasks->instance->directory, path) && follow(tasks, kind, error))
			has_first |= kind == kinds;
	}
	return has_first;
}

/*
 * Every call that sets the real user passes this function first. Unlike the tracepoints of those
 * calls, it sees 32-bit programs, and does not slow every other system call.
 */
static bool follow_users_by_kprobe(struct tasks *tasks, struct error *error)
{
	const struct instance *instance = tasks->instance;
	AUTO_FREE char *event = text_format("%s/setuid_%s", instance->name,
					    instance->name + strlen(SESSION_PREFIX));
	AUTO_FREE char *definition = text_format("p:%s cap_task_fix_setuid", event);

	tasks->pid_list.is_stale = true;
	return probe_define(instance->tracefs, KPROBES, definition, NULL) &&
	       follow(tasks, &(struct kind){ event, on_change, expect_change, .fact = FACT_UID },
		      error);
}

bool follow_tasks(struct tasks *tasks, struct error *error)
{
	bool *needs = tasks->table.needs;

	for (const struct kind *kind = life; kind->event; kind++)
		if (!follow(tasks, kind, error))
			return false;
	if (needs[FACT_UID] && !follow_users_by_kprobe(tasks, error) &&
	    !follow_some(tasks, users, error) && !error->status) {
		needs[FACT_UID] = false;
		notice("this kernel cannot trace setuid, so the user is unknown");
	}
	if (needs[FACT_NAMESPACE] && !follow_some(tasks, namespaces, error) && !error->status)
		notice("this kernel cannot trace setns, so tasks that enter the container later "
		       "are not shown");
	if (needs[FACT_CONTAINER] && !follow_some(tasks, containers, error) && !error->status)
		notice("this kernel cannot trace setns, so CONTAINER may be wrong for a second "
		       "after a task enters one");
	tasks->sees_renumberings = (needs[FACT_NS_PID] || !tasks->table.same_numbers) &&
				   follow_some(tasks, renumberings, error);
	if (!tasks->table.same_numbers && tasks->sees_renumberings)
		follow_some(tasks, fork_returns, error);
	return !error->status;
}
