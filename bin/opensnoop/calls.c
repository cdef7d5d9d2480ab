#include "calls.h"
#include "base/dictionary.h"
#include "repair.h"

enum { MAX_ERRNO = 4095, RESOLVE_IN_ROOT = 0x10 };

struct calls {
	struct map threads;	      /* by kernel_tid */
	struct dictionary subscribed; /* roles with their event names */
	uint64_t open_caller; /* where the path's function returns to when it serves an open */
	bool tail_comes_first;
	char *reserve_entry; /* the entry event, while it is off */
	uint64_t misses_read_at;
	bool has_missed;
	char proof[96];
	bool saw_proof;
};

struct thread {
	struct call call;
	bool is_in_call, saw_entry, awaits_tail;
	bool saw_other_caller; /* of the path's function, since the last return */
	const char *next_name;
	uint64_t returned_at, tail_time;
	struct buffer tail; /* the latest, which may be of any path */
};

/* A hook, with the fields that its event has. */
struct listener {
	struct snoop *snoop;
	const struct system_call *system_call;
	const struct field *directory_fd, *flags, *mode, *address, *text, *caller, *result;
	const struct field *user_path, *resolve;
	size_t head_bytes;
};

static struct thread *thread_of(const struct snoop *snoop, const struct task *task)
{
	struct thread *thread = map_get(&snoop->calls->threads, task->kernel_tid);

	if (!thread) {
		thread = allocate(1, sizeof(*thread));
		map_put(&snoop->calls->threads, task->kernel_tid, thread);
	}
	return thread;
}

/* Before Linux 5.17, the kernel does not count the returns that it had no slot for. */
static void give_up_call(struct snoop *snoop, const struct task *task, struct thread *thread)
{
	if (thread->is_in_call && !thread->call.is_lookup && task->selected == YES &&
	    thread->call.began > session_last_loss(snoop->session))
		snoop->missed++;
	thread->is_in_call = thread->awaits_tail = false;
}

static struct call *begin_call(struct snoop *snoop, const struct task *task, struct thread *thread,
			       const struct system_call *system_call)
{
	struct call *call = &thread->call;
	const char *open_name = thread->next_name ? thread->next_name : "open";

	give_up_call(snoop, task, thread);
	*call = (struct call){ .name = system_call ? system_call->name : open_name,
			       .is_lookup = system_call && system_call->kind != OPEN,
			       .directory_fd = AT_FDCWD,
			       .path = call->path };
	call->path.length = 0;
	buffer_add(&call->path, "", 0);
	thread->is_in_call = true;
	thread->saw_entry = false;
	thread->next_name = NULL;
	return call;
}

static void take_flags(struct call *call, const struct listener *listener,
		       const struct event *event)
{
	/* creat has a mode and no flags. openat2's tracepoint has neither. */
	if (call->is_lookup || !listener->mode)
		return;
	call->has_flags = true;
	call->flags = listener->flags ? (uint32_t)event_number(event, listener->flags)
				      : O_WRONLY | O_CREAT | O_TRUNC;
	call->mode = event_number(event, listener->mode) & 07777;
}

static void on_name(void *context, const struct event *event)
{
	const struct listener *listener = context;
	const struct task *task = session_task(listener->snoop->session, event);

	thread_of(listener->snoop, task)->next_name = listener->system_call->name;
}

static void on_entry(void *context, const struct event *event)
{
	const struct listener *listener = context;
	struct snoop *snoop = listener->snoop;
	const struct task *task = session_task(snoop->session, event);
	struct thread *thread = thread_of(snoop, task);
	struct call *call = begin_call(snoop, task, thread, listener->system_call);
	size_t length;

	call->began = event->time;
	thread->saw_entry = true;
	call->is_in_root =
		listener->resolve && (event_number(event, listener->resolve) & RESOLVE_IN_ROOT);
	if (listener->directory_fd)
		call->directory_fd = (int32_t)event_number(event, listener->directory_fd);
	take_flags(call, listener, event);
	const char *whole =
		listener->user_path ? event_text(event, listener->user_path, &length) : NULL;

	if (whole) {
		call->has_path = true;
		buffer_add(&call->path, whole, length);
	}
	const char *path = snoop->path_limit && listener->text
				   ? event_text(event, listener->text, &length)
				   : NULL;

	if (!path)
		return;
	call->path_address = event_number(event, listener->address);
	call->has_path = call->unverified = true;
	call->cut = length > snoop->path_limit;
	buffer_add(&call->path, path, MIN(length, snoop->path_limit));
	repair_note_use(snoop, task, call);
}

/* The tail repeats the last byte of the head. */
static void join_tail(struct thread *thread)
{
	thread->call.path.length--;
	buffer_add(&thread->call.path, thread->tail.data, thread->tail.length);
	thread->call.cut = thread->awaits_tail = false;
}

/* Our own open shows what the head of any open looks like, and on which side its tail is. */
static void learn_from_proof(const struct listener *listener, const struct thread *thread,
			     const struct event *event)
{
	struct calls *calls = listener->snoop->calls;

	if (memcmp(event->data + listener->text->offset, calls->proof, listener->head_bytes) != 0)
		return;
	calls->tail_comes_first = thread->tail.length && ends_with(calls->proof, thread->tail.data);
	if (listener->caller)
		calls->open_caller = event_number(event, listener->caller);
}

static bool is_error_pointer(const struct event *event, const struct field *field)
{
	return field &&
	       sign_extend(event_number(event, field), field->size * 8) >= (uint64_t)-MAX_ERRNO;
}

static void on_path_head(void *context, const struct event *event)
{
	const struct listener *listener = context;
	struct snoop *snoop = listener->snoop;
	const struct task *task = session_task(snoop->session, event);
	struct thread *thread = thread_of(snoop, task);
	const char *head = (const char *)event->data + listener->text->offset;
	struct call *call = &thread->call;

	thread->awaits_tail = false;
	if (task->ours)
		learn_from_proof(listener, thread, event);
	if (listener->caller && !(thread->is_in_call && thread->saw_entry)) {
		bool is_open = event_number(event, listener->caller) == snoop->calls->open_caller;

		thread->saw_other_caller = !is_open && snoop->route;
		if (!is_open)
			return;
		begin_call(snoop, task, thread, NULL)->began = event->time;
	}
	/* A second path is one that the kernel follows for itself, such as a script's interpreter.
	 */
	if (!thread->is_in_call || call->has_path || is_error_pointer(event, listener->address))
		return;
	buffer_add(&call->path, head, strnlen(head, listener->head_bytes));
	call->has_path = true;
	call->cut = call->path.length == listener->head_bytes;
	if (!snoop->calls->tail_comes_first)
		thread->awaits_tail = call->cut;
	else if (call->cut && thread->tail_time > session_last_loss(snoop->session))
		join_tail(thread);
	thread->tail_time = 0;
}

/* After a short path, the tail is whatever the kernel's buffer held before. */
static void on_path_tail(void *context, const struct event *event)
{
	const struct listener *listener = context;
	const struct task *task = session_task(listener->snoop->session, event);
	struct thread *thread = thread_of(listener->snoop, task);
	size_t length;
	const char *tail = event_text(event, listener->text, &length);

	if (!tail || !length)
		return;
	thread->tail.length = 0;
	buffer_add(&thread->tail, tail, length);
	thread->tail_time = event->time;
	if (thread->awaits_tail)
		join_tail(thread);
}

/*
 * fstat() is a stat of a descriptor and an empty path, and looks nothing up. If we have no path, it
 * may also be that the call failed before the kernel had read one.
 */
static bool is_about_a_descriptor(const struct call *call)
{
	return call->is_lookup && call->directory_fd != AT_FDCWD && !call->path.length &&
	       (call->has_path || !call->result || call->result == -EBADF) &&
	       !starts_with(call->name, "exec");
}

/* `since` is the time from which no event may be missing for the call to be right. */
static void end_call(struct snoop *snoop, const struct task *task, struct thread *thread,
		     const struct event *event, uint64_t since)
{
	struct call *call = &thread->call;
	struct origin origin;

	thread->is_in_call = thread->awaits_tail = false;
	thread->returned_at = event->time;
	if (call->result == -EFAULT && !call->path.length)
		call->has_path = false;
	if (task->ours && strcmp(call->path.data, snoop->calls->proof) == 0)
		snoop->calls->saw_proof = call->result < 0;
	if (is_about_a_descriptor(call) || !session_admit(snoop->session, task, event, &origin))
		return;
	if (since < session_last_loss(snoop->session))
		session_count_unpaired(snoop->session);
	else
		held_add(snoop, task, &origin, call);
}

/* An open can end with these before it has reached the function at which we read the path. */
static bool can_fail_early(int32_t result)
{
	return result == -ENOENT || result == -EFAULT || result == -EINVAL || result == -EMFILE ||
	       result == -ENAMETOOLONG || result == -ENOMEM || result == -E2BIG ||
	       result == -EAGAIN;
}

static void enable_reserve_entry(struct snoop *snoop)
{
	AUTO_FREE char *event = snoop->calls->reserve_entry;

	snoop->calls->reserve_entry = NULL;
	if (event)
		session_enable(snoop->session, event, NULL, NULL);
}

/* Whether the kernel had run out of slots by then. One reading serves all earlier events. */
static bool has_missed_returns(struct snoop *snoop, uint64_t time)
{
	struct calls *calls = snoop->calls;

	if (calls->reserve_entry && time > calls->misses_read_at) {
		calls->misses_read_at = session_now(snoop->session);
		calls->has_missed =
			kprobes_missed(session_instance(snoop->session), &snoop->kprobes);
	}
	return calls->has_missed;
}

/*
 * To spare the traced program an entry event, we take a path for an open's by its caller, and for
 * that of the next return. Once either is in doubt, we pay for the event.
 */
static void check_pairing(struct snoop *snoop, struct thread *thread, int32_t result, uint64_t time)
{
	if (!thread->is_in_call && thread->saw_other_caller && snoop->calls->reserve_entry &&
	    (result == -ENOENT || !can_fail_early(result))) {
		notice("the path of an open was hidden, as happens when another tracer puts a "
		       "return probe on the kernel's open function; from now on an extra kprobe "
		       "prevents that");
		enable_reserve_entry(snoop);
	}
	if (thread->is_in_call && !thread->saw_entry && can_fail_early(result) &&
	    has_missed_returns(snoop, time)) {
		thread->is_in_call = false;
		enable_reserve_entry(snoop);
	}
	thread->saw_other_caller = false;
}

static void on_return(void *context, const struct event *event)
{
	const struct listener *listener = context;
	struct snoop *snoop = listener->snoop;
	const struct task *task = session_task(snoop->session, event);
	struct thread *thread = thread_of(snoop, task);
	struct call *call = &thread->call;
	int32_t result = (int32_t)event_number(event, listener->result);

	if (listener->system_call && listener->system_call->kind == EXEC && result >= 0)
		return; /* on_exec_event() has ended it */
	check_pairing(snoop, thread, result, event->time);
	if (!thread->is_in_call || call->began > event->time)
		begin_call(snoop, task, thread, listener->system_call);
	call->result = call->is_lookup ? MIN(result, 0) : result;
	end_call(snoop, task, thread, event, call->began ? call->began : thread->returned_at);
}

/*
 * An exec that succeeds has no return event on some machines, nor if the new program is 32-bit.
 * Some have no entry event either, and then the path is the one that this event names.
 */
static void on_exec_event(void *context, const struct event *event)
{
	static const struct system_call exec = { "execve", NULL, EXEC };
	const struct listener *listener = context;
	struct snoop *snoop = listener->snoop;
	const struct task *task = session_task(snoop->session, event);
	struct thread *thread = thread_of(snoop, task);
	size_t length;
	const char *path = event_text(event, listener->address, &length);

	if (thread->is_in_call && starts_with(thread->call.name, "exec")) {
		end_call(snoop, task, thread, event, thread->call.began);
	} else if (path) {
		struct call *call = begin_call(snoop, task, thread, &exec);

		call->has_path = true;
		buffer_add(&call->path, path, length);
		end_call(snoop, task, thread, event, event->time);
	}
}

static void on_forgotten(void *context, const struct task *task)
{
	struct snoop *snoop = context;
	struct thread *thread = map_remove(&snoop->calls->threads, task->kernel_tid);

	if (!thread)
		return;
	buffer_free(&thread->call.path);
	buffer_free(&thread->tail);
	free(thread);
}

static void on_exited(void *context, const struct task *task, uint64_t time)
{
	(void)time;
	give_up_call(context, task, thread_of(context, task));
}

/* A thread that execs takes its call along to its leader's id. */
static void on_execed(void *context, const struct task *task, pid_t old_kernel_tid, uint64_t time)
{
	struct snoop *snoop = context;
	struct thread *thread = map_remove(&snoop->calls->threads, old_kernel_tid);

	(void)time;
	on_forgotten(snoop, task);
	if (!thread)
		return;
	thread->saw_other_caller = false;
	map_put(&snoop->calls->threads, task->kernel_tid, thread);
}

/* The first field that has one of the names, which are separated by spaces. */
static const struct field *any_field(const struct format *format, const char *names)
{
	AUTO_FREE char *copy = text_copy(names);
	const struct field *field = NULL;

	for (char *rest = copy; rest && !field;)
		field = format_field(format, strsep(&rest, " "));
	return field;
}

static struct listener find_fields(const struct format *format)
{
	const struct field *head = format_field(format, "at0");
	const struct field *last = &format->fields[format->count - 1];

	return (struct listener){
		.directory_fd = any_field(format, "dfd fd"),
		.flags = format_field(format, "flags"),
		.mode = format_field(format, "mode"),
		.address = any_field(format, "filename pathname path name"),
		.text = any_field(format, "__filename_val __pathname_val __path_val at0 tail"),
		.user_path = format_field(format, "user_path"),
		.resolve = format_field(format, "resolve"),
		.caller = format_field(format, "caller"),
		.result = format_field(format, "ret"),
		.head_bytes = head ? last->offset + last->size - head->offset : 0,
	};
}

static bool listen_to(struct snoop *snoop, const char *event, event_handler *handle,
		      const struct system_call *system_call, struct error *error)
{
	struct listener *listener = allocate(1, sizeof(*listener));
	const struct format *format =
		session_subscribe(snoop->session, event, handle, listener, error);

	if (!format) {
		free(listener);
		return false;
	}
	*listener = find_fields(format);
	listener->snoop = snoop;
	listener->system_call = system_call;
	return true;
}

bool calls_start(struct snoop *snoop, struct error *error)
{
	const struct task_observer observer = { .context = snoop,
						.execed = on_execed,
						.exited = on_exited,
						.forgotten = on_forgotten };

	snoop->calls = allocate(1, sizeof(*snoop->calls));
	session_observe(snoop->session, &observer);
	return !snoop->needs.lookups ||
	       listen_to(snoop, "sched/sched_process_exec", on_exec_event, NULL, error);
}

bool calls_subscribe(struct snoop *snoop, const struct hook *hook, struct error *error)
{
	static event_handler *const handlers[] = {
		[CALL_RETURN] = on_return, [PATH_HEAD] = on_path_head, [PATH_TAIL] = on_path_tail,
		[CALL_ENTRY] = on_entry,   [CALL_NAME] = on_name,
	};

	if (hook->role == CALL_ENTRY) {
		free(snoop->calls->reserve_entry);
		snoop->calls->reserve_entry = hook->is_reserve ? text_copy(hook->event) : NULL;
	}
	/* Several routes use the same tracepoints, and a second handler would double every row. */
	if (!dictionary_add(&snoop->calls->subscribed,
			    (struct key){ { hook->role }, hook->event, strlen(hook->event) }))
		return true;
	return listen_to(snoop, hook->event, handlers[hook->role], hook->system_call, error);
}

/* The head and the tail each get a random part. */
const char *calls_new_proof(struct snoop *snoop)
{
	struct calls *calls = snoop->calls;

	snprintf(calls->proof, sizeof(calls->proof), "/proc/self/%016" PRIx64 "%064" PRIx64,
		 random_number(), random_number());
	calls->saw_proof = false;
	return calls->proof;
}

bool calls_saw_proof(const struct snoop *snoop)
{
	return snoop->calls->saw_proof;
}
