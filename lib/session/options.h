/* The options that every tracer takes. */
#pragma once

#include "output/table.h"
#include "stream/stream.h"

#include <regex.h>

enum {
	KEY_CHILDREN = KEY_AFTER_TABLE,
	KEY_TARGET_NS,
	KEY_CONTAINER,
	KEY_READER,
	KEY_DRY_RUN,
	KEY_CLEANUP,
	KEY_COMPAT,
	KEY_AFTER_SESSION,
};

/* Which tasks to show. Repeats of one selector are ORed, different selectors ANDed. */
struct scope {
	struct ids pids, tids;
	bool children;
	regex_t *names;
	size_t name_count;
	const char *name;      /* the first, as typed */
	struct ids containers; /* one process of each */
	struct strings container_names;
	char **command;
};

struct session_options {
	struct scope scope;
	struct table_options table;
	const char *output_file, *duration_text;
	uint64_t duration, interval, most_rows, buffer_kb;
	enum reader reader;
	bool timestamps, count, dry_run, cleanup, compat;
};

extern const struct flag session_flags[];

/* False if the key is not one of session_flags or table_flags. */
bool session_option(struct session_options *options, int key, struct error *error);

/* After the last flag: checks the whole, and finds the processes and containers that it names. */
bool session_options_finish(struct session_options *options, const struct cli *cli,
			    struct error *error);

/* Whether anything narrows the trace to particular processes. */
bool scope_has_roots(const struct scope *scope);
bool compile_regex(regex_t *regex, const char *pattern, struct error *error);
