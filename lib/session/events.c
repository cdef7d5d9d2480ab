/* What a tool may ask of an open session, about its events and its tasks. */
#include "session/selection.h"

const struct instance *session_instance(const struct session *session)
{
	return &session->instance;
}

const struct format *session_subscribe(struct session *session, const char *event,
				       event_handler *handle, void *context, struct error *error)
{
	return stream_subscribe(&session->stream, event, handle, context, error);
}

uint64_t session_last_loss(const struct session *session)
{
	return session->stream.blind_until;
}

uint64_t session_now(const struct session *session)
{
	return stream_now(&session->stream);
}

uint64_t session_to_monotonic(const struct session *session, uint64_t time)
{
	return time + session->stream.clock_offset;
}

const struct task *session_task(struct session *session, const struct event *event)
{
	return tasks_get(&session->tasks, event_tid(event));
}

const struct task *session_next_task(const struct session *session, size_t *position)
{
	return map_next(&session->tasks.by_tid, position);
}

void session_observe(struct session *session, const struct task_observer *observer)
{
	*APPEND(session->tasks.observers, session->tasks.observer_count) = *observer;
}

enum verdict session_judge(struct session *session, const struct task *task, uint64_t time)
{
	return selection_judge(session, tasks_get(&session->tasks, task->kernel_tid), time);
}

const struct ids *session_roots(const struct session *session)
{
	return &session->roots;
}

pid_t session_command_pid(const struct session *session)
{
	return session->command.pid;
}

bool session_can_read_proc(const struct session *session)
{
	return session->tasks.can_read_proc;
}
