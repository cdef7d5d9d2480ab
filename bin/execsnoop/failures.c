/*
 * -x: joins the path at an exec's entry with the error at its return. Kprobes give both, also for
 * 32-bit programs. The system call tracepoints stand in for either one that the kernel refuses.
 */
#include "base/errnos.h"
#include "execsnoop.h"
#include "tracefs/tracefs.h"

/* An exec of a directory always fails. */
#define SAMPLE_PATH "/."

struct failures {
	struct map attempts; /* by kernel_tid */
	size_t longest_path; /* that a tracepoint records whole; 0 with kprobes */
	bool saw_path, saw_result;
};

struct attempt {
	uint64_t began;
	struct program program;
};

static void forget(void *context, const struct task *task)
{
	struct failures *failures = context;
	AUTO_FREE struct attempt *attempt = map_remove(&failures->attempts, task->kernel_tid);

	if (attempt)
		program_free(&attempt->program);
}

static void on_exec(void *context, const struct task *task, pid_t old_kernel_tid, uint64_t time)
{
	(void)old_kernel_tid;
	(void)time;
	forget(context, task);
}

static void on_entry(void *context, const struct event *event)
{
	const struct hook *hook = context;
	struct failures *failures = hook->owner;
	const struct task *task = session_task(hook->snoop->session, event);
	size_t length;
	const char *path = event_text(event, hook->fields[0], &length);

	forget(failures, task);
	if (!path)
		return;
	struct attempt *attempt = allocate(1, sizeof(*attempt));
	bool is_cut = failures->longest_path && length > failures->longest_path;

	attempt->began = event->time;
	attempt->program.file = text_slice(path, is_cut ? failures->longest_path : length);
	attempt->program.is_file_cut = is_cut;
	map_put(&failures->attempts, task->kernel_tid, attempt);
	failures->saw_path |= task->ours && strcmp(attempt->program.file, SAMPLE_PATH) == 0;
}

static void on_failure(void *context, const struct event *event)
{
	const struct hook *hook = context;
	struct failures *failures = hook->owner;
	struct session *session = hook->snoop->session;
	const struct task *task = session_task(session, event);
	const struct attempt *attempt = map_get(&failures->attempts, task->kernel_tid);
	int number = -(int32_t)event_number(event, hook->fields[0]);
	const char *name = errno_name(number);
	struct cell cause = name ? text_cell(name) : number_cell(CELL_SIGNED, number);
	struct program program = { 0 };

	failures->saw_result |= task->ours;
	/* For a path that cannot be read, trace_pipe prints an empty one. */
	if (attempt && number == EFAULT && !*attempt->program.file)
		attempt = NULL;
	if (attempt && attempt->began >= session_last_loss(session))
		program = attempt->program;
	if (number > 0 && session_admit(session, task, event, &program.origin))
		rows_print(hook->snoop, &program, &(struct outcome){ cause, NONE_CELL, NONE_CELL });
	forget(failures, task);
}

static void fail_to_exec(void)
{
	char name[] = SAMPLE_PATH;

	execv(name, (char *[]){ name, NULL });
}

/* Each exec passes the first of these that exists. A compiler's clone keeps two arguments in place.
 */
static char *find_exec_function(void)
{
	AUTO_FREE char *symbols = read_file(AT_FDCWD, "/proc/kallsyms");
	char *function = kernel_function(symbols ? symbols : "", "__do_execve_file");

	return function ? function : kernel_function(symbols ? symbols : "", "do_execveat_common");
}

static bool try_kprobe(const struct kprobe *probe, struct hook hook, const bool *proven,
		       struct error *error)
{
	const struct hook *enabled = probe->function ? hook_kprobe(probe, hook, error) : NULL;

	if (enabled && hooks_prove(hook.snoop, fail_to_exec, proven, error))
		return true;
	hook_disable(enabled, error);
	return false;
}

static bool follow_results(struct snoop *snoop, struct failures *failures, const char *function,
			   struct error *error)
{
	const struct kprobe probe = { "result", function, "ret=$retval:s32", true };
	const struct hook hook = { snoop, failures, 0, on_failure, "ret < 0", .names = { "ret" } };

	if (try_kprobe(&probe, hook, &failures->saw_result, error))
		return true;
	if (!hook_tracepoint("syscalls/sys_exit_execve", hook, error))
		return fail(error,
			    "-x needs a return kprobe on the kernel's exec function, or the "
			    "tracepoint syscalls:sys_exit_execve, and this kernel has neither");
	hook_tracepoint("syscalls/sys_exit_execveat", hook, error);
	notice("without a return kprobe, the failures of 32-bit programs are not seen");
	return true;
}

/* The kernel lowers what we ask for to its own limit. Returns 0 before Linux 6.19. */
static size_t record_paths_in_tracepoints(const struct snoop *snoop)
{
	int directory = session_instance(snoop->session)->directory;

	if (!tracefs_write(directory, "syscall_user_buf_size", "4000") || !hooks_name_fields(snoop))
		return 0;
	AUTO_FREE char *limit = read_file(directory, "syscall_user_buf_size");

	return limit ? strtoul(limit, NULL, 10) : 0;
}

/* The function's second argument is a struct filename, which starts with a pointer to the path. */
static void follow_paths(struct snoop *snoop, struct failures *failures, const char *function,
			 struct error *error)
{
	AUTO_FREE char *fetch = text_format("path=+0(+0(%%%s)):string", argument_register(2));
	struct hook hook = { snoop, failures, .handle = on_entry, .names = { "path" } };

	if (try_kprobe(&(struct kprobe){ "path", function, fetch, false }, hook,
		       &failures->saw_path, error))
		return;
	if (!snoop->options->session.dry_run) {
		failures->longest_path = record_paths_in_tracepoints(snoop);
		if (!failures->longest_path) {
			notice("without kprobes or Linux 6.19, FILE is unknown");
			return;
		}
		notice("without kprobes, FILE is cut at %zu bytes, and some of its bytes may show "
		       "as dots",
		       failures->longest_path);
	}
	hook.names[0] = "__filename_val";
	hook_tracepoint("syscalls/sys_enter_execve", hook, error);
	hook_tracepoint("syscalls/sys_enter_execveat", hook, error);
}

bool failures_start(struct snoop *snoop, struct error *error)
{
	static struct failures failures;
	const struct task_observer observer = { .context = &failures,
						.execed = on_exec,
						.forgotten = forget };
	AUTO_FREE char *function = find_exec_function();

	session_observe(snoop->session, &observer);
	if (follow_results(snoop, &failures, function, error))
		follow_paths(snoop, &failures, function, error);
	return !error->status;
}

void failures_report(const struct snoop *snoop)
{
	uint64_t missed = kprobes_missed(session_instance(snoop->session), &snoop->kprobes);

	if (missed)
		notice("may have missed %" PRIu64
		       " exec%s, by any process: the kernel follows only so many at once",
		       missed, PLURAL(missed));
}
