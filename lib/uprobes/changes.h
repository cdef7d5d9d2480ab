/* Keeps a history of mappings informed of what the selected tasks do to theirs. */
#pragma once

#include "session/session.h"
#include "space/history.h"

/* The session must be open. The history lasts as long as the program. */
struct history *changes_follow(struct session *session);
