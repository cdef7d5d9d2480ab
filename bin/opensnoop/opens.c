/* Joins the events of each thread into calls, and passes those on to held_add(). */
#include "opens.h"
#include "calls/calls.h"
#include "repair.h"

enum { MAX_ERRNO = 4095, RESOLVE_IN_ROOT = 0x10 };

/* The fields of an entry, and of a head. */
enum { DIRECTORY, FLAGS, MODE, RESOLVE, USER_PATH, PATH_ADDRESS, RECORDED_PATH };
enum { HEAD, CALLER, NAME };

struct opens {
	struct calls calls;
	struct state_slot threads;
	uint64_t open_caller; /* where the path's function returns to when it serves an open */
	bool tail_comes_first;
	uint64_t misses_read_at;
	bool has_missed;
	char proof[96];
};

struct thread {
	const struct task *task;
	struct call_owner owner; /* has at most one call, which the next member describes */
	struct open_call call;
	bool saw_entry, awaits_tail;
	bool saw_other_caller; /* of the path's function, since the last return */
	const char *next_name;
	uint64_t returned_at, tail_time;
	struct buffer tail; /* the latest, which may be of any path */
};

static struct thread *thread_of(const struct snoop *snoop, const struct task *task)
{
	struct thread *thread = task_state(task, &snoop->opens->threads);

	thread->task = task;
	return thread;
}

static struct thread *thread_behind(struct snoop *snoop, const struct event *event)
{
	return thread_of(snoop, session_task(snoop->session, event));
}

static bool is_in_call(const struct thread *thread)
{
	return calls_newest(&thread->owner, 0);
}

/* Before Linux 5.17, the kernel does not count the returns that it had no slot for. */
static void give_up_call(struct snoop *snoop, struct thread *thread)
{
	if (calls_end(&snoop->opens->calls, &thread->owner, 0, ABANDONED, NEVER))
		snoop->missed += !thread->call.is_lookup && thread->task->selected == YES;
}

/* A `time` of 0 is for a call whose beginning was not seen. */
static struct open_call *begin_call(struct snoop *snoop, struct thread *thread,
				    const struct system_call *system_call, uint64_t time)
{
	struct open_call *call = &thread->call;
	const char *open_name = thread->next_name ? thread->next_name : "open";

	give_up_call(snoop, thread);
	*call = (struct open_call){ .name = system_call ? system_call->name : open_name,
				    .began = time,
				    .is_lookup = system_call && system_call->kind != OPEN,
				    .directory_fd = AT_FDCWD,
				    .path = call->path };
	call->path.length = 0;
	buffer_add(&call->path, "", 0);
	thread->saw_entry = thread->awaits_tail = false;
	thread->next_name = NULL;
	if (time)
		calls_begin(&snoop->opens->calls, &thread->owner, 0, thread->task->kernel_tid, time,
			    0);
	return call;
}

static void on_name(const struct hook *hook, const struct event *event)
{
	const struct system_call *system_call = hook->detail;

	thread_behind(hook->owner, event)->next_name = system_call->name;
}

static void take_arguments(struct open_call *call, const struct hook *hook,
			   const struct event *event)
{
	call->is_in_root =
		hook->field[RESOLVE] && (hook_number(hook, event, RESOLVE) & RESOLVE_IN_ROOT);
	if (hook->field[DIRECTORY])
		call->directory_fd = (int32_t)hook_number(hook, event, DIRECTORY);
	/* creat has a mode and no flags. openat2's tracepoint has neither. */
	if (call->is_lookup || !hook->field[MODE])
		return;
	call->has_flags = true;
	call->flags = hook->field[FLAGS] ? (uint32_t)hook_number(hook, event, FLAGS)
					 : O_WRONLY | O_CREAT | O_TRUNC;
	call->mode = hook_number(hook, event, MODE) & 07777;
}

static void on_entry(const struct hook *hook, const struct event *event)
{
	struct snoop *snoop = hook->owner;
	struct thread *thread = thread_behind(snoop, event);
	struct open_call *call = begin_call(snoop, thread, hook->detail, event->time);
	size_t length;
	const char *path = hook_text(hook, event, USER_PATH, &length);

	thread->saw_entry = true;
	take_arguments(call, hook, event);
	if (path) {
		call->has_path = true;
		buffer_add(&call->path, path, length);
	} else if (snoop->path_limit && (path = hook_text(hook, event, RECORDED_PATH, &length))) {
		call->path_address = hook_number(hook, event, PATH_ADDRESS);
		call->has_path = call->unverified = true;
		call->cut = length > snoop->path_limit;
		buffer_add(&call->path, path, MIN(length, snoop->path_limit));
		repair_note_use(snoop, thread->task, call);
	}
}

/* The tail repeats the last byte of the head. */
static void join_tail(struct thread *thread)
{
	thread->call.path.length--;
	buffer_add(&thread->call.path, thread->tail.data, thread->tail.length);
	thread->call.cut = thread->awaits_tail = false;
}

static bool is_error_pointer(const struct event *event, const struct field *field)
{
	return field &&
	       sign_extend(event_number(event, field), field->size * 8) >= (uint64_t)-MAX_ERRNO;
}

static void on_path_head(const struct hook *hook, const struct event *event)
{
	struct snoop *snoop = hook->owner;
	struct opens *opens = snoop->opens;
	struct thread *thread = thread_behind(snoop, event);
	const char *head = (const char *)event->data + hook->field[HEAD]->offset;
	uint64_t caller = hook->field[CALLER] ? hook_number(hook, event, CALLER) : 0;
	struct open_call *call = &thread->call;

	thread->awaits_tail = false;
	/* Our own open shows what any open's head looks like, and where its tail is. */
	if (thread->task->ours && same_bytes(head, opens->proof, hook->number)) {
		opens->tail_comes_first =
			thread->tail.length && ends_with(opens->proof, thread->tail.data);
		opens->open_caller = caller;
	}
	if (hook->field[CALLER] && !(is_in_call(thread) && thread->saw_entry)) {
		thread->saw_other_caller = caller != opens->open_caller && snoop->route;
		if (caller != opens->open_caller)
			return;
		begin_call(snoop, thread, NULL, event->time);
	}
	/* The kernel follows a second path for itself, such as a script's interpreter. */
	if (!is_in_call(thread) || call->has_path || is_error_pointer(event, hook->field[NAME]))
		return;
	buffer_add(&call->path, head, strnlen(head, hook->number));
	call->has_path = true;
	call->cut = call->path.length == hook->number;
	if (!opens->tail_comes_first)
		thread->awaits_tail = call->cut;
	else if (call->cut && thread->tail_time > snoop->session->stream.last_loss)
		join_tail(thread);
	thread->tail_time = 0;
}

/* After a short path, the tail is whatever the kernel's buffer held before. */
static void on_path_tail(const struct hook *hook, const struct event *event)
{
	struct thread *thread = thread_behind(hook->owner, event);
	size_t length;
	const char *tail = hook_text(hook, event, 0, &length);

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
static bool is_about_a_descriptor(const struct open_call *call)
{
	return call->is_lookup && call->directory_fd != AT_FDCWD && !call->path.length &&
	       (call->has_path || !call->result || call->result == -EBADF) &&
	       !starts_with(call->name, "exec");
}

static void end_call(struct snoop *snoop, struct thread *thread, const struct event *event)
{
	struct session *session = snoop->session;
	struct open_call *call = &thread->call;
	struct origin origin;
	/* An unseen beginning counts only if events were lost since the last call. */
	bool is_whole = call->began ? calls_end(&snoop->opens->calls, &thread->owner, 0, RETURNED,
						event->time) != NULL
				    : thread->returned_at >= session->stream.last_loss;

	thread->awaits_tail = false;
	thread->returned_at = event->time;
	if (call->result == -EFAULT && !call->path.length)
		call->has_path = false;
	if (thread->task->ours && strcmp(call->path.data, snoop->opens->proof) == 0)
		session->hooks.saw_proof = call->result < 0;
	if (is_about_a_descriptor(call) || !session_admit(session, thread->task, event, &origin))
		return;
	if (is_whole)
		held_add(snoop, thread->task, &origin, call);
	else
		session->counts.unpaired++;
}

/* An open can end with these before it has reached the function at which we read the path. */
static bool can_fail_early(int32_t result)
{
	return result == -ENOENT || result == -EFAULT || result == -EINVAL || result == -EMFILE ||
	       result == -ENAMETOOLONG || result == -ENOMEM || result == -E2BIG ||
	       result == -EAGAIN;
}

/* Whether the kernel had run out of slots by then. One reading serves all earlier events. */
static bool has_missed_returns(struct snoop *snoop, uint64_t time)
{
	struct opens *opens = snoop->opens;

	if (snoop->lacks_entry && time > opens->misses_read_at) {
		opens->misses_read_at = stream_now(&snoop->session->stream);
		opens->has_missed = hooks_count_misses(&snoop->session->hooks);
	}
	return opens->has_missed;
}

/*
 * To spare the traced program an entry event, we take a path for an open's by its caller, and for
 * that of the next return. Once either is in doubt, we pay for the event.
 */
static void check_pairing(struct snoop *snoop, struct thread *thread, int32_t result, uint64_t time)
{
	if (!is_in_call(thread) && thread->saw_other_caller && snoop->lacks_entry &&
	    (result == -ENOENT || !can_fail_early(result))) {
		notice("the path of an open was hidden, as happens when another tracer puts a "
		       "return probe on the kernel's open function; from now on an extra kprobe "
		       "prevents that");
		routes_add_entry(snoop);
	}
	if (is_in_call(thread) && !thread->saw_entry && can_fail_early(result) && snoop->route &&
	    has_missed_returns(snoop, time)) {
		calls_abandon(&snoop->opens->calls, &thread->owner, 0);
		routes_add_entry(snoop);
	}
	thread->saw_other_caller = false;
}

static void on_return(const struct hook *hook, const struct event *event)
{
	const struct system_call *system_call = hook->detail;
	struct snoop *snoop = hook->owner;
	struct thread *thread = thread_behind(snoop, event);
	int32_t result = (int32_t)hook_number(hook, event, 0);

	if (system_call && system_call->kind == EXEC && result >= 0)
		return; /* on_exec_event() has ended it */
	check_pairing(snoop, thread, result, event->time);
	if (!is_in_call(thread))
		begin_call(snoop, thread, system_call, 0);
	thread->call.result = thread->call.is_lookup ? MIN(result, 0) : result;
	end_call(snoop, thread, event);
}

/*
 * An exec that succeeds has no return event on some machines, nor if the new program is 32-bit.
 * Some have no entry event either, and then the path is the one that this event names.
 */
static void on_exec_event(const struct hook *hook, const struct event *event)
{
	static const struct system_call exec = { "execve", NULL, EXEC };
	struct thread *thread = thread_behind(hook->owner, event);
	size_t length;
	const char *path = hook_text(hook, event, 0, &length);

	if (!is_in_call(thread) || !starts_with(thread->call.name, "exec")) {
		if (!path)
			return;
		begin_call(hook->owner, thread, &exec, 0)->has_path = true;
		buffer_add(&thread->call.path, path, length);
		thread->returned_at = NEVER; /* this event is whole, whatever was lost */
	}
	end_call(hook->owner, thread, event);
}

const struct hook return_hook = { .handle = on_return, .fields = "ret" };
const struct hook head_hook = { .handle = on_path_head, .fields = "at0 caller? name?" };
const struct hook tail_hook = { .handle = on_path_tail, .fields = "tail" };
const struct hook name_hook = { .handle = on_name };
const struct hook entry_hook = {
	.handle = on_entry,
	.fields = "dfd|fd? flags? mode? resolve? user_path? filename|pathname|path? "
		  "__filename_val|__pathname_val|__path_val?",
};

static void release_thread(void *context, void *state)
{
	struct opens *opens = context;
	struct thread *thread = state;

	calls_abandon_all(&opens->calls, &thread->owner);
	buffer_free(&thread->call.path);
	buffer_free(&thread->tail);
}

static void on_exited(void *context, const struct task *task, uint64_t time)
{
	(void)time;
	give_up_call(context, thread_of(context, task));
}

static void on_execed(void *context, const struct task *task, uint64_t time)
{
	(void)time;
	thread_of(context, task)->saw_other_caller = false;
}

bool opens_start(struct snoop *snoop, struct error *error)
{
	static const struct hook exec = { TRACEPOINT, "sched/sched_process_exec", on_exec_event,
					  .fields = "filename" };
	struct task_table *table = &snoop->session->tasks.table;
	struct opens *opens = snoop->opens = allocate(1, sizeof(*opens));

	opens->calls.last_loss = table->last_loss;
	opens->threads = (struct state_slot){ sizeof(struct thread), .release = release_thread,
					      .context = opens };
	task_table_add_slot(table, &opens->threads);
	task_table_observe(
		table, (struct task_observer){ snoop, .execed = on_execed, .exited = on_exited });
	if (snoop->needs.lookups)
		hooks_add(&snoop->session->hooks, &exec, 1, snoop, error);
	return !error->status;
}

/* The head and the tail each get a random part. */
const char *opens_new_proof(struct snoop *snoop)
{
	struct opens *opens = snoop->opens;

	snprintf(opens->proof, sizeof(opens->proof), "/proc/self/%016" PRIx64 "%064" PRIx64,
		 random_number(), random_number());
	return opens->proof;
}
