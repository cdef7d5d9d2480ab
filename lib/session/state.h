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

enum { WALL_SIZE = 96 };

/* The report that is being gathered. */
struct report {
	uint64_t began; /* as TIME shows it */
	char wall[WALL_SIZE];
	uint64_t rows_before;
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
	struct report report;
	struct buffer key;
	size_t measured; /* the column of a sum or a histogram */
	bool needs[COMMON_COLUMNS];

	struct watch *watches;
	size_t watch_count;
	bool hurried;
	uint64_t round;
	struct session_counts counts;
};

/* rows.c: a time on the trace clock, as TIME and as WALL show it. */
uint64_t shown_time(const struct session *session, uint64_t time);
void format_wall(const struct session *session, uint64_t time, char text[static WALL_SIZE]);

/* report.c */
void report_begin(struct session *session, uint64_t time);
void report_print(struct session *session);
