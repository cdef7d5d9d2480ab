/* Running inside a PID namespace, where the kernel's records number tasks otherwise than we do. */
#pragma once

#include "session/state.h"

/* Replaces each of our ids with the kernel's, or with 0 if the task is gone. */
bool pidns_translate(struct session *session, struct ids *ids, struct error *error);

/* Learns our ids for new tasks, from what fork returns to their parents. */
bool pidns_follow_forks(struct session *session, struct error *error);
