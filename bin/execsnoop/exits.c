/*
 * --exits: holds each program until the last thread of its process has ended, or until the
 * process runs another. No tracepoint carries an exit status, so several events give evidence.
 */
#include "execsnoop.h"
#include "types/names.h"

#include <signal.h>
#include <sys/wait.h>

/* Stronger evidence replaces weaker. */
enum evidence {
	NO_EVIDENCE,
	THREAD_EXIT, /* which is the process's status only if that thread is the last */
	KILLED,	     /* which also happens to the other threads when one ends the process */
	FATAL_SIGNAL,
	PROCESS_EXIT,
};

enum { UNKNOWN_STATUS = -1 };

/* The record of a program's run, which is a call of its process. */
struct run {
	struct program program;
	enum evidence evidence;
	int status;  /* as wait() gives it */
	pid_t ender; /* the first thread that set out to end the whole process */
	int sent_signal;
	uint64_t sent_at;
	char texts[]; /* that the program points to */
};

struct exits {
	struct snoop *snoop;
	struct calls runs;
	uint64_t finished;
};

void exits_add(struct exits *exits, const struct task *task, const struct program *program)
{
	size_t area = program->arguments.size, file = program->file.length;
	struct run *run = call_record(calls_begin(&exits->runs, calls_owner(&exits->runs, task), 0,
						  task->kernel_tid, program->origin.time,
						  sizeof(*run) + area + file));

	if (!run)
		return;
	*run = (struct run){ *program, .status = UNKNOWN_STATUS };
	if (area)
		run->program.arguments.area = memcpy(run->texts, program->arguments.area, area);
	if (file)
		run->program.file.text = memcpy(run->texts + area, program->file.text, file);
}

static struct run *run_of(const struct exits *exits, const struct task *task)
{
	return call_record(calls_newest(calls_owner(&exits->runs, task), 0));
}

static void finish(struct exits *exits, const struct task *task, struct cell status, uint64_t time)
{
	if (!run_of(exits, task))
		return;
	struct run *run = call_record(
		calls_end(&exits->runs, calls_owner(&exits->runs, task), 0, RETURNED, time));

	exits->finished++;
	if (!run) {
		exits->snoop->session->counts.unpaired++;
		return;
	}
	const struct cell latency = number_cell(CELL_MICROSECONDS, time - run->program.origin.time);

	run->program.origin.time = time;
	rows_print(exits->snoop, &run->program, &(struct outcome){ NONE_CELL, status, latency });
}

static void on_exec(void *context, const struct task *task, uint64_t time)
{
	finish(context, task, NONE_CELL, time);
}

static void on_process_end(void *context, const struct task *task, uint64_t time)
{
	const struct run *run = run_of(context, task);
	struct cell status = UNKNOWN_CELL;
	char name[NAME_SIZE];

	if (run && run->status != UNKNOWN_STATUS)
		status = WIFEXITED(run->status)
				 ? number_cell(CELL_UNSIGNED, WEXITSTATUS(run->status))
				 : signal_cell(WTERMSIG(run->status), name);
	finish(context, task, status, time);
}

static struct run *run_behind(const struct hook *hook, const struct event *event)
{
	const struct exits *exits = hook->owner;

	return run_of(exits, session_task(exits->snoop->session, event));
}

static void weigh(struct run *run, enum evidence evidence, int status)
{
	if (run && (evidence > run->evidence || run->evidence == THREAD_EXIT)) {
		run->evidence = evidence;
		run->status = status;
	}
}

/* The argument of do_group_exit() is SIGKILL for most signals, but do_exit() gets the true one. */
static void on_do_group_exit(const struct hook *hook, const struct event *event)
{
	struct run *run = run_behind(hook, event);

	if (run && !run->ender)
		run->ender = event_tid(event);
}

static void on_do_exit(const struct hook *hook, const struct event *event)
{
	struct run *run = run_behind(hook, event);

	weigh(run, run && run->ender == event_tid(event) ? PROCESS_EXIT : THREAD_EXIT,
	      (int)hook_number(hook, event, 0));
}

static void on_exit_call(const struct hook *hook, const struct event *event)
{
	weigh(run_behind(hook, event), (enum evidence)hook->number,
	      (uint8_t)hook_number(hook, event, 0) << 8);
}

/* The others are harmless by default. */
static bool is_fatal(int signal)
{
	return signal != SIGCHLD && signal != SIGURG && signal != SIGWINCH &&
	       (signal < SIGCONT || signal > SIGTTOU);
}

static void on_signal_sent(const struct hook *hook, const struct event *event)
{
	const struct exits *exits = hook->owner;
	const struct process_entry *target =
		map_get(&exits->snoop->session->tasks.table.processes, hook_number(hook, event, 1));
	const struct call_owner *owner = target ? target->states[exits->runs.slot.index] : NULL;
	struct run *run = owner ? call_record(calls_newest(owner, 0)) : NULL;
	int signal = (int)hook_number(hook, event, 0);

	if (run && is_fatal(signal)) {
		run->sent_signal = signal;
		run->sent_at = event->time;
	}
}

/*
 * A fatal signal that dumps no core is delivered as SIGKILL, so only its sending tells which it
 * was. That is not seen if the sender is not traced, and an older signal must not stand in for it.
 */
static void on_signal_delivered(const struct hook *hook, const struct event *event)
{
	struct run *run = run_behind(hook, event);
	int signal = (int)hook_number(hook, event, 0);
	bool has_handler = hook_number(hook, event, 1);

	if (!run)
		return;
	bool was_seen = run->sent_signal && event->time < run->sent_at + SECOND;

	if (signal == SIGKILL)
		weigh(run, KILLED, was_seen ? run->sent_signal : UNKNOWN_STATUS);
	else if (!has_handler && is_fatal(signal))
		weigh(run, FATAL_SIGNAL, signal);
	else if (signal == run->sent_signal)
		run->sent_signal = 0;
}

static const struct hook kprobes[] = {
	{ KPROBE, "do_group_exit", .handle = on_do_group_exit },
	{ KPROBE, "do_exit", on_do_exit, "code", .fetches = "code=%1:u16" },
};

static const struct hook tracepoints[] = {
	{ TRACEPOINT, "syscalls/sys_enter_exit", on_exit_call, "error_code", .is_optional = true,
	  .number = THREAD_EXIT },
	{ TRACEPOINT, "syscalls/sys_enter_exit_group", on_exit_call, "error_code",
	  .is_optional = true, .number = PROCESS_EXIT },
	{ TRACEPOINT, "signal/signal_deliver", on_signal_delivered, "sig sa_handler",
	  .is_optional = true },
};

static const struct hook sending = { TRACEPOINT, "signal/signal_generate", on_signal_sent,
				     "sig pid", .filter = "result == 0" };

static void report(void *context)
{
	const struct exits *exits = context;
	uint64_t count = exits->runs.begun - exits->finished;

	if (count)
		notice("left out %" PRIu64 " program%s whose end was not seen", count,
		       PLURAL(count));
}

struct exits *exits_start(struct snoop *snoop, struct error *error)
{
	struct exits *exits = allocate(1, sizeof(*exits));
	struct session *session = snoop->session;

	exits->snoop = snoop;
	calls_attach(&exits->runs, &session->tasks.table, true);
	task_table_observe(
		&session->tasks.table,
		(struct task_observer){ exits, .execed = on_exec, .ended = on_process_end });
	session_observe(session, (struct session_observer){ exits, .end = report });
	if (hooks_add(&session->hooks, kprobes, LENGTH(kprobes), exits, error) || error->status)
		return exits;
	hooks_add(&session->hooks, tracepoints, LENGTH(tracepoints), exits, error);
	if (hooks_name_fields(&session->hooks))
		hooks_add(&session->hooks, &sending, 1, exits, error);
	notice("without kprobes, STATUS is unknown when a 32-bit program exits, and for most "
	       "signals from a process that is not traced");
	return exits;
}
