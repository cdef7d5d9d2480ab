/* What a tool may ask of an open session, about its events and its tasks. */
#include "session/state.h"

const struct instance *session_instance(const struct session *session)
{
	return &session->instance;
}

const struct format *session_subscribe(struct session *session, const char *event,
				       event_handler *handle, void *context, struct error *error)
{
	return stream_subscribe(&session->stream, event, handle, context, error);
}

bool session_enable(struct session *session, const char *event, const char *filter,
		    struct error *error)
{
	return tasks_enable(&session->tasks, event, filter, error);
}

void session_expect_events_after_exit(struct session *session)
{
	session->tasks.table.events_follow_exit = true;
}

bool session_catch_up(struct session *session, struct error *error)
{
	/* trace_pipe rounds times to the nearest microsecond. */
	return stream_drain(&session->stream, stream_now(&session->stream) + MICROSECOND, error);
}

uint64_t session_look_ahead(struct session *session)
{
	return stream_look_ahead(&session->stream);
}

const struct format *session_preview(struct session *session, const char *event,
				     event_handler *handle, void *context, struct error *error)
{
	return stream_preview(&session->stream, event, handle, context, error);
}

size_t session_kernel_word(const struct session *session)
{
	return session->stream.word_size;
}

uint64_t session_last_loss(const struct session *session)
{
	return session->stream.last_loss;
}

uint64_t session_now(const struct session *session)
{
	return stream_now(&session->stream);
}

uint64_t session_to_monotonic(const struct session *session, uint64_t time)
{
	return time + session->stream.clock.ahead;
}

const struct task *session_task(struct session *session, const struct event *event)
{
	return &task_table_get(&session->tasks.table, event_tid(event), event->time)->task;
}

const struct task *session_next_task(const struct session *session, size_t *position)
{
	const struct task_entry *entry;

	do
		entry = map_next(&session->tasks.table.entries, position);
	while (entry && entry->exited_at != NEVER);
	return entry ? &entry->task : NULL;
}

void session_observe(struct session *session, const struct task_observer *observer)
{
	*APPEND(session->tasks.table.observers, session->tasks.table.observer_count) = *observer;
}

enum verdict session_judge(struct session *session, const struct task *task, uint64_t time)
{
	return tasks_judge(&session->tasks,
			   task_table_get(&session->tasks.table, task->kernel_tid, time));
}

const struct ids *session_roots(const struct session *session)
{
	return &session->tasks.table.roots;
}

pid_t session_command_pid(const struct session *session)
{
	return session->command.pid;
}

bool session_can_read_proc(const struct session *session)
{
	return session->tasks.can_read_proc;
}
