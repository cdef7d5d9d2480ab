/* The inside of a session, for the files of this folder only. */
#pragma once

#include "output/tally.h"
#include "session/command.h"
#include "session/session.h"
#include "tasks/tasks.h"

/* A descriptor of the tool's that wakes the loop. */
struct watch {
	int fd;
	void (*ready)(void *context);
	void *context;
};

struct session {
	const struct session_options *options;
	struct instance instance;
	struct stream stream;
	struct tasks tasks;
	struct command command;
	bool opened, running;
	int end_status;

	struct column *columns;
	struct cell *cells;
	struct table table;
	struct tally tally;
	struct buffer key;
	size_t measured; /* the column of a sum or a histogram */
	bool needs[COMMON_COLUMNS];

	struct watch *watches;
	size_t watch_count;
	bool hurried;
	uint64_t round;
	struct session_counts counts;
};
