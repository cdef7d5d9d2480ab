/* The execs that succeed. */
#include "execsnoop.h"

void program_free(struct program *program)
{
	free(program->arguments.area);
	free(program->file);
}

static void on_exec(void *context, const struct event *event)
{
	const struct hook *hook = context;
	struct snoop *snoop = hook->snoop;
	const struct task *task = session_task(snoop->session, event);
	struct program program = { 0 };
	size_t length;
	const char *file = event_text(event, hook->fields[0], &length);

	if (snoop->capture)
		program.arguments = capture_take(snoop->capture, task->kernel_tid);
	program.file = file ? text_slice(file, length) : NULL;
	bool is_wanted = session_admit(snoop->session, task, event, &program.origin);

	if (is_wanted && snoop->exits) {
		exits_add(snoop->exits, task->kernel_tid, program);
		return;
	}
	if (is_wanted)
		rows_print(snoop, &program, &(struct outcome){ NONE_CELL, NONE_CELL, NONE_CELL });
	program_free(&program);
}

bool programs_start(struct snoop *snoop, struct error *error)
{
	const struct hook hook = { snoop, .handle = on_exec, .names = { "filename" } };

	if (!hook_tracepoint("sched/sched_process_exec", hook, error))
		return fail(error, "this kernel lacks the tracepoint sched:sched_process_exec");
	if (rows_need_arguments(snoop)) {
		snoop->capture = capture_start(snoop, error);
		if (!snoop->capture && !error->status)
			notice("the arguments cannot be read without a kprobe on " LOADING_FUNCTION
			       " (CONFIG_KPROBE_EVENTS), so ARGS shows only the file");
	}
	if (rows_need_exits(snoop) && !error->status)
		snoop->exits = exits_start(snoop, error);
	return !error->status;
}
