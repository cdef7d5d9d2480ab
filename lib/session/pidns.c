/*
 * /proc does not tell a task's outermost id from inside a namespace. But waiting for any task,
 * child or not, fires a tracepoint that records that id, and the task notices nothing.
 */
#include "session/pidns.h"

#include <sys/prctl.h>
#include <sys/wait.h>

#define WAIT_EVENT "sched/sched_process_wait"

/* Few enough for the smallest buffer. */
enum { BATCH = 64 };

struct translation {
	const struct field *comm, *pid;
	char token[COMM_SIZE]; /* our name meanwhile, by which we know our own records */
	struct ids *ids;
	size_t answered;
};

static void on_wait(void *context, const struct event *event)
{
	struct translation *translation = context;
	size_t length;
	const char *comm = event_text(event, translation->comm, &length);

	if (translation->ids && translation->answered < translation->ids->count &&
	    length == strlen(translation->token) && memcmp(comm, translation->token, length) == 0)
		translation->ids->items[translation->answered++] =
			(pid_t)event_number(event, translation->pid);
}

static bool ask(struct session *session, struct translation *translation, struct error *error)
{
	for (size_t asked = 0; asked < translation->ids->count;) {
		siginfo_t ignored;

		waitid(P_PID, translation->ids->items[asked++], &ignored,
		       WEXITED | WNOHANG | WNOWAIT);
		if (asked % BATCH && asked < translation->ids->count)
			continue;
		if (!session_catch_up(session, error) || translation->answered != asked)
			return fail(error, "cannot learn the kernel's ids for this PID namespace; "
					   "try a larger -b, or trace from the host");
	}
	return true;
}

bool pidns_translate(struct session *session, struct ids *ids, struct error *error)
{
	static struct translation translation;
	char name[COMM_SIZE];

	if (!translation.pid) {
		const struct format *format = stream_subscribe(&session->stream, WAIT_EVENT,
							       on_wait, &translation, error);

		if (!format || !(translation.comm = format_field(format, "comm")) ||
		    !(translation.pid = format_field(format, "pid")))
			return fail(error,
				    "this kernel cannot be traced from inside a PID namespace");
	}
	translation.ids = ids;
	translation.answered = 0;
	snprintf(translation.token, COMM_SIZE, "%014" PRIx64, random_number() >> 8);
	prctl(PR_GET_NAME, name);
	prctl(PR_SET_NAME, translation.token);
	bool done = instance_set_event(&session->instance, WAIT_EVENT, "enable", "1", error) &&
		    ask(session, &translation, error) &&
		    instance_set_event(&session->instance, WAIT_EVENT, "enable", "0", error);

	prctl(PR_SET_NAME, name);
	translation.ids = NULL;
	return done;
}

static void on_fork_return(void *context, const struct event *event)
{
	const struct syscall_watch *watch = context;
	struct tasks *tasks = &watch->session->tasks;
	struct task *parent = tasks_get(tasks, event_tid(event));
	struct task *child = map_get(&tasks->by_tid, parent->unnumbered_child);
	pid_t tid = (pid_t)event_number(event, watch->result);

	if (child && tid > 0 && !parent->numbers_differently &&
	    child->known_at >= tasks->stream->blind_until) {
		child->tid = tid;
		child->pid = child->is_leader ? tid : child->pid;
	}
	parent->unnumbered_child = 0;
}

bool pidns_follow_forks(struct session *session, struct error *error)
{
	static const char *const forks[] = { "clone", "clone3", "fork", "vfork" };

	for (size_t i = 0; i < LENGTH(forks); i++)
		session_watch_syscall(session, forks[i], on_fork_return, error);
	return !error->status;
}
