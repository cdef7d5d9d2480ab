/* Finds the names that a user may have meant by one that does not exist. */
#pragma once

#include "base/base.h"

enum likeness { UNLIKE, CONTAINS, TWO_EDITS, ONE_EDIT, CLONE };

/* Start with only `asked` set. */
struct near_names {
	const char *asked;
	enum likeness best;
	struct strings names;
};

void near_names_consider(struct near_names *near, const char *name);

/* Adds the nearest names to a message, if there are any, and frees them. */
void near_names_finish(struct near_names *near, struct buffer *message);
