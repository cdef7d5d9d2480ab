/* Turning a scope into marks on the task table and a PID list in the kernel. */
#pragma once

#include "session/state.h"

/* Fills the task table, and starts following it. With `own_events`, ours are recorded too. */
bool selection_start(struct session *session, bool own_events, struct error *error);

/* Whether the task's events at that time are wanted. */
enum verdict selection_judge(const struct session *session, struct task *task, uint64_t time);

/* Whether any selected task still runs, as far as the table knows. */
bool selection_is_alive(struct session *session);
