/* Command lines. One table of flags drives getopt_long() and --help. */
#pragma once

#include "base/base.h"

/* Keys of flags that have no letter start here. */
enum { KEY_LONG_ONLY = 256 };

/* For cli_given() and in conflicts, this key stands for a command after "--". */
enum { KEY_COMMAND = -1 };

/*
 * A table ends with a zeroed entry. If a flag's argument ends in "...", each operand of digits that
 * follows it is another value for it. A long flag's argument such as "[=KB]" may be left out.
 */
struct flag {
	int key;
	const char *name, *argument, *help;
};

struct cli {
	const char *synopsis, *examples;
	const struct flag *tables[5];
	void (*print_more_help)(void);

	/* Filled while parsing. `command` is what follows "--", or NULL. */
	struct strings operands;
	char **command;
	int *given; /* the key of each flag, in order */
	size_t given_count;
	int list_key; /* of the flag just before, if that takes a list */
	struct option *long_options;
	struct buffer letters;
};

/*
 * Returns the key of the next flag, with its value in optarg; 0 at the end or after an error.
 * Answers --help and --version itself, and exits. As every tool starts here, the first call also
 * does reserve_standard_descriptors().
 */
int cli_next(struct cli *cli, int argc, char **argv, struct error *error);

bool cli_given(const struct cli *cli, int key);

/* No flag of `these` may go with another flag of `those`. A table ends with a zeroed entry. */
struct conflict {
	int these[8], those[8];
	const char *message;
};

bool cli_check_conflicts(const struct cli *cli, const struct conflict *conflicts,
			 struct error *error);

/* These check a flag's value; `flag` names it in the message. */
bool cli_number(const char *flag, const char *text, uint64_t least, uint64_t most, uint64_t *value,
		struct error *error);
bool cli_seconds(const char *flag, const char *text, uint64_t *nanoseconds, struct error *error);

struct ids {
	pid_t *items;
	size_t count;
};

/* Adds a list such as "1,2 3". */
bool cli_ids(const char *flag, const char *text, struct ids *ids, struct error *error);
bool ids_contain(const struct ids *ids, pid_t id);
