/*
 * --exits: holds each program until the last thread of its process has ended, or until the
 * process runs another. No tracepoint carries an exit status, so several events give evidence.
 */
#include "arch/arch.h"
#include "execsnoop.h"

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

struct process {
	struct program program;
	size_t threads;
	enum evidence evidence;
	int status;  /* as wait() gives it */
	pid_t ender; /* the first thread that set out to end the whole process */
	int sent_signal;
	uint64_t sent_at;
};

struct exits {
	struct snoop *snoop;
	struct map processes; /* by kernel_pid */
};

#define NAMED(signal) [signal] = #signal

static const char *const signal_names[] = {
	NAMED(SIGHUP),	  NAMED(SIGINT),  NAMED(SIGQUIT), NAMED(SIGILL),    NAMED(SIGTRAP),
	NAMED(SIGABRT),	  NAMED(SIGBUS),  NAMED(SIGFPE),  NAMED(SIGKILL),   NAMED(SIGUSR1),
	NAMED(SIGSEGV),	  NAMED(SIGUSR2), NAMED(SIGPIPE), NAMED(SIGALRM),   NAMED(SIGTERM),
	NAMED(SIGSTKFLT), NAMED(SIGXCPU), NAMED(SIGXFSZ), NAMED(SIGVTALRM), NAMED(SIGPROF),
	NAMED(SIGIO),	  NAMED(SIGPWR),  NAMED(SIGSYS),
};

/* The signals without a name here are harmless by default, except for the real-time ones. */
static bool is_fatal(size_t signal)
{
	return signal >= LENGTH(signal_names) || signal_names[signal];
}

static void finish(struct exits *exits, pid_t kernel_pid, struct cell status, uint64_t time)
{
	struct session *session = exits->snoop->session;
	AUTO_FREE struct process *process = map_remove(&exits->processes, kernel_pid);

	if (!process)
		return;
	uint64_t began = process->program.origin.time;
	struct cell latency = number_cell(CELL_MICROSECONDS, time - began);

	process->program.origin.time = time;
	if (began < session_last_loss(session))
		session_count_unpaired(session);
	else
		rows_print(exits->snoop, &process->program,
			   &(struct outcome){ NONE_CELL, status, latency });
	program_free(&process->program);
}

void exits_add(struct exits *exits, pid_t kernel_pid, struct program program)
{
	struct process *process = allocate(1, sizeof(*process));

	*process = (struct process){ .program = program, .threads = 1, .status = UNKNOWN_STATUS };
	map_put(&exits->processes, kernel_pid, process);
}

static void on_fork(void *context, const struct task *parent, const struct task *child,
		    uint64_t time)
{
	struct exits *exits = context;
	struct process *process = map_get(&exits->processes, parent->kernel_pid);

	(void)time;
	if (process && !child->is_leader)
		process->threads++;
}

static void on_exec(void *context, const struct task *task, pid_t old_kernel_tid, uint64_t time)
{
	(void)old_kernel_tid;
	finish(context, task->kernel_pid, NONE_CELL, time);
}

static void on_task_exit(void *context, const struct task *task, uint64_t time)
{
	struct exits *exits = context;
	struct process *process = map_get(&exits->processes, task->kernel_pid);
	char name[16];

	if (!process)
		return;
	process->threads--;
	if (process->threads)
		return;
	size_t signal = WTERMSIG(process->status);
	struct cell status;

	snprintf(name, sizeof(name), "SIG%zu", signal);
	if (process->status == UNKNOWN_STATUS)
		status = UNKNOWN_CELL;
	else if (WIFEXITED(process->status))
		status = number_cell(CELL_UNSIGNED, WEXITSTATUS(process->status));
	else if (signal < LENGTH(signal_names) && signal_names[signal])
		status = text_cell(signal_names[signal]);
	else
		status = text_cell(name);
	finish(exits, task->kernel_pid, status, time);
}

static struct process *process_of(const struct hook *hook, const struct event *event)
{
	const struct exits *exits = hook->owner;

	return map_get(&exits->processes, session_task(hook->snoop->session, event)->kernel_pid);
}

static void weigh(struct process *process, enum evidence evidence, int status)
{
	if (process && (evidence > process->evidence || process->evidence == THREAD_EXIT)) {
		process->evidence = evidence;
		process->status = status;
	}
}

static int first_number(const struct hook *hook, const struct event *event)
{
	return (int)event_number(event, hook->fields[0]);
}

/* The argument of do_group_exit() is SIGKILL for most signals, but do_exit() gets the true one. */
static void on_do_group_exit(void *context, const struct event *event)
{
	struct process *process = process_of(context, event);

	if (process && !process->ender)
		process->ender = event_tid(event);
}

static void on_do_exit(void *context, const struct event *event)
{
	struct process *process = process_of(context, event);
	bool ends_process = process && process->ender == event_tid(event);

	weigh(process, ends_process ? PROCESS_EXIT : THREAD_EXIT, first_number(context, event));
}

static void on_exit_call(void *context, const struct event *event)
{
	weigh(process_of(context, event), THREAD_EXIT, (uint8_t)first_number(context, event) << 8);
}

static void on_exit_group_call(void *context, const struct event *event)
{
	weigh(process_of(context, event), PROCESS_EXIT, (uint8_t)first_number(context, event) << 8);
}

static void on_signal_sent(void *context, const struct event *event)
{
	const struct hook *hook = context;
	const struct exits *exits = hook->owner;
	struct process *process = map_get(&exits->processes, event_number(event, hook->fields[1]));

	if (process && is_fatal(first_number(hook, event))) {
		process->sent_signal = first_number(hook, event);
		process->sent_at = event->time;
	}
}

/*
 * A fatal signal that dumps no core is delivered as SIGKILL, so only its sending tells which it
 * was. That is not seen if the sender is not traced, and an older signal must not stand in for it.
 */
static void on_signal_delivered(void *context, const struct event *event)
{
	const struct hook *hook = context;
	struct process *process = process_of(hook, event);
	int signal = first_number(hook, event);
	bool has_handler = event_number(event, hook->fields[1]);

	if (!process)
		return;
	bool was_seen = process->sent_signal && event->time < process->sent_at + SECOND;

	if (signal == SIGKILL)
		weigh(process, KILLED, was_seen ? process->sent_signal : UNKNOWN_STATUS);
	else if (!has_handler && is_fatal(signal))
		weigh(process, FATAL_SIGNAL, signal);
	else if (signal == process->sent_signal)
		process->sent_signal = 0;
}

static bool follow_kprobes(struct exits *exits, struct error *error)
{
	AUTO_FREE char *code = text_format("code=%%%s:u16", argument_register(1));
	struct hook hook = { exits->snoop, exits, .handle = on_do_group_exit };

	if (OWN_MACHINE->may_drop_kprobes ||
	    !hook_kprobe(&(struct kprobe){ "end", "do_group_exit", "", false }, hook, error))
		return false;
	hook = (struct hook){ exits->snoop, exits, .handle = on_do_exit, .names = { "code" } };
	return hook_kprobe(&(struct kprobe){ "exit", "do_exit", code, false }, hook, error);
}

static void follow_tracepoints(struct exits *exits, struct error *error)
{
	struct hook hook = { exits->snoop, exits, .handle = on_exit_call,
			     .names = { "error_code" } };

	hook_tracepoint("syscalls/sys_enter_exit", hook, error);
	hook.handle = on_exit_group_call;
	hook_tracepoint("syscalls/sys_enter_exit_group", hook, error);
	hook = (struct hook){ exits->snoop, exits, .handle = on_signal_delivered,
			      .names = { "sig", "sa_handler" } };
	hook_tracepoint("signal/signal_deliver", hook, error);
	hook = (struct hook){ exits->snoop, exits, .handle = on_signal_sent,
			      .filter = "result == 0", .names = { "sig", "pid" } };
	if (hooks_name_fields(exits->snoop))
		hook_tracepoint("signal/signal_generate", hook, error);
	notice("without kprobes, STATUS is unknown when a 32-bit program exits, and for most "
	       "signals from a process that is not traced");
}

struct exits *exits_start(struct snoop *snoop, struct error *error)
{
	struct exits *exits = allocate(1, sizeof(*exits));
	const struct task_observer observer = {
		.context = exits, .forked = on_fork, .execed = on_exec, .exited = on_task_exit
	};

	exits->snoop = snoop;
	session_observe(snoop->session, &observer);
	if (!follow_kprobes(exits, error) && !error->status)
		follow_tracepoints(exits, error);
	return exits;
}

void exits_report(const struct exits *exits)
{
	size_t count = exits->processes.count;

	if (count)
		notice("left out %zu program%s whose end was not seen", count, PLURAL(count));
}
