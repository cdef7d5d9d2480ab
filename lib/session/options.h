/* The options that every tracer takes. */
#pragma once

#include "output/tally.h"
#include "stream/stream.h"
#include "tasks/selection.h"

enum {
	KEY_CHILDREN = KEY_AFTER_TABLE,
	KEY_TARGET_NS,
	KEY_CONTAINER,
	KEY_READER,
	KEY_DRY_RUN,
	KEY_CLEANUP,
	KEY_SUM,
	KEY_HIST,
	KEY_TOP,
	KEY_AFTER_SESSION,
};

struct session_options {
	struct selection selection;
	struct table_options table;
	const char *output_file;
	const char *duration_text; /* as typed */
	uint64_t duration, interval, most_rows, buffer_kb;
	enum reader reader;
	bool timestamps, dry_run, cleanup;

	/* With `count`, rows are tallied and not printed. A sum or a histogram is of `measured`. */
	bool count;
	bool folded; /* the tool makes the keys, and they are printed as flame graphs want them */
	enum measure measure;
	const char *measured;
	uint64_t top;
};

extern const struct flag session_flags[];

/* False if the key is not one of session_flags or table_flags. */
bool session_option(struct session_options *options, int key, const char *value,
		    struct error *error);

/* After the last flag: checks the whole, and finds the processes and containers that it names. */
bool session_options_finish(struct session_options *options, const struct cli *cli,
			    struct error *error);

bool compile_regex(regex_t *regex, const char *pattern, struct error *error);

/* The tool's operand, which must be the only one, is a regex on what `tested` names. */
bool compile_operand(regex_t *regex, const struct cli *cli, const char *tested,
		     struct error *error);
