/*
 * Joins the events of one open. A task's state holds its struct open_call while that is under way.
 */
#include "opensnoop.h"

/* The fields that one event has. */
struct hook {
	struct snoop *snoop;
	const struct field *directory_fd, *flags, *mode, *address, *text, *result;
};

static struct buffer *state_of(const struct hook *hook, const struct event *event)
{
	const struct task *task = session_task(hook->snoop->session, event);
	struct buffer *state = map_get(&hook->snoop->calls, task->kernel_tid);

	if (!state) {
		state = allocate(1, sizeof(*state));
		map_put(&hook->snoop->calls, task->kernel_tid, state);
	}
	return state;
}

static void forget_call(void *context, const struct task *task)
{
	struct buffer *state = map_remove(context, task->kernel_tid);

	if (state)
		buffer_free(state);
	free(state);
}

static void on_exec(void *context, const struct task *task, pid_t old_kernel_tid, uint64_t time)
{
	(void)old_kernel_tid;
	(void)time;
	forget_call(context, task);
}

void calls_start(struct snoop *snoop)
{
	const struct task_observer observer = { .context = &snoop->calls,
						.execed = on_exec,
						.forgotten = forget_call };

	session_observe(snoop->session, &observer);
}

static struct open_call *call_of(const struct buffer *state)
{
	return state->length ? (struct open_call *)(void *)state->data : NULL;
}

static struct open_call *begin_call(struct buffer *state)
{
	state->length = 0;
	buffer_reserve(state, sizeof(struct open_call) + HEAD_BYTES);
	state->length = offsetof(struct open_call, path);
	struct open_call *call = call_of(state);

	*call = (struct open_call){ .directory_fd = AT_FDCWD };
	call->path[0] = call->path[HEAD_BYTES] = '\0';
	return call;
}

static void on_entry(void *context, const struct event *event)
{
	const struct hook *hook = context;
	struct buffer *state = state_of(hook, event);
	struct open_call *call = begin_call(state);
	size_t length, limit = hook->snoop->syscall_path_limit;

	call->began = event->time;
	if (hook->directory_fd)
		call->directory_fd = (int32_t)event_number(event, hook->directory_fd);
	/* creat has a mode and no flags; openat2's tracepoint has neither. */
	if (hook->mode) {
		call->has_flags = true;
		call->flags = hook->flags ? (uint32_t)event_number(event, hook->flags)
					  : O_WRONLY | O_CREAT | O_TRUNC;
		call->mode = event_number(event, hook->mode) & 07777;
	}
	const char *path = hook->text && hook->snoop->path_from_syscall
				   ? event_text(event, hook->text, &length)
				   : NULL;

	if (path) {
		call->path_address = event_number(event, hook->address);
		call->has_path = call->unverified = true;
		call->cut = length > limit;
		call->length = (uint32_t)MIN(length, limit);
		buffer_add(state, path, call->length);
	}
}

/* The head and the tail come in either order. Each has its place, and on_return() joins them. */
static void on_path_head(void *context, const struct event *event)
{
	const struct hook *hook = context;
	struct open_call *call = call_of(state_of(hook, event));
	/* Newer kernels pass the error from copying the name in place of the name. */
	bool is_error = event_number(event, hook->address) >= (uint64_t)-4095;

	/* A second path is an open that the kernel makes for itself on the way. */
	if (!call || call->has_path || is_error)
		return;
	memcpy(call->path, event->data + hook->text->offset, HEAD_BYTES);
	call->has_path = true;
}

/* After a short path, the tail is whatever the kernel's buffer held before. */
static void on_path_tail(void *context, const struct event *event)
{
	const struct hook *hook = context;
	struct buffer *state = state_of(hook, event);
	size_t length;
	const char *tail = event_text(event, hook->text, &length);

	if (!tail || !call_of(state) || call_of(state)->has_tail)
		return;
	state->length += HEAD_BYTES;
	buffer_add(state, tail, length);
	call_of(state)->has_tail = true;
}

static void on_return(void *context, const struct event *event)
{
	const struct hook *hook = context;
	struct snoop *snoop = hook->snoop;
	struct session *session = snoop->session;
	const struct task *task = session_task(session, event);
	struct buffer *state = state_of(hook, event);
	struct open_call *call = call_of(state);
	struct origin origin;

	if (!call || call->began > event->time)
		call = begin_call(state);
	state->length = 0;
	call->result = (int32_t)event_number(event, hook->result);
	if (!snoop->path_from_syscall) {
		call->length = (uint32_t)strlen(call->path);
		call->cut = call->length == HEAD_BYTES && !call->has_tail;
	}
	if (call->result == -EFAULT && !call->length)
		call->has_path = false;
	if (task->ours && strcmp(call->path, snoop->proof) == 0)
		snoop->proven = call->result < 0;
	if (!session_admit(session, task, event, &origin))
		return;
	if (call->began < session_last_loss(session)) {
		session_count_unpaired(session);
		return;
	}
	if (call->unverified)
		repair_path(snoop, task, call);
	if (snoop->directories)
		absolute_add(snoop, task, &origin, call);
	else
		rows_print(snoop, &origin, call);
}

static const struct field *any_field(const struct format *format, const char *a, const char *b,
				     const char *c)
{
	const struct field *field = format_field(format, a);

	if (!field)
		field = format_field(format, b);
	return field ? field : format_field(format, c);
}

bool calls_subscribe(struct snoop *snoop, const char *event, enum role role, struct error *error)
{
	static event_handler *const handlers[] = { on_entry, on_path_head, on_path_tail,
						   on_return };
	struct hook *hook = allocate(1, sizeof(*hook));
	const struct format *format =
		session_subscribe(snoop->session, event, handlers[role], hook, error);

	if (!format) {
		free(hook);
		return false;
	}
	*hook = (struct hook){
		.snoop = snoop,
		.directory_fd = format_field(format, "dfd"),
		.flags = format_field(format, "flags"),
		.mode = format_field(format, "mode"),
		.address = any_field(format, "filename", "pathname", "name"),
		.text = role == PATH_HEAD
				? format_field(format, "at0")
				: any_field(format, "__filename_val", "__pathname_val", "tail"),
		.result = format_field(format, "ret"),
	};
	return true;
}
