#include "session/options.h"
#include "base/shell.h"

enum { MAX_BUFFER_KB = 4 * 1024 * 1024 };

const struct flag session_flags[] = {
	{ 'p', "pid", "PID...", "these processes, with all their threads" },
	{ KEY_CHILDREN, "children", NULL, "its descendants too" },
	{ 'L', "tid", "TID", "this thread" },
	{ 'n', "name", "REGEX", "tasks whose name matches" },
	{ KEY_TARGET_NS, "target-ns", "PID", "every process in this one's mount namespace" },
	{ KEY_CONTAINER, "container", "ID", "the same, by container id or hostname" },
	{ 'd', "duration", "SECS", "stop after this time" },
	{ 'M', "max-rows", "N", "stop after this many rows" },
	{ 't', "time", NULL, "add a first column with the time" },
	{ 'c', "count", NULL, "count each distinct row instead of printing it" },
	{ KEY_SUM, "sum", "COLUMN", "as -c, and add up this column too" },
	{ KEY_HIST, "hist", "COLUMN",
	  "draw a histogram of this column, for each distinct row of -o" },
	{ KEY_TOP, "top", "N", "only the first rows of a count or sum" },
	{ 'i', "interval", "SECS", "print the counts afresh this often" },
	{ 'w', "write", "FILE", "write the rows to a file" },
	{ 'b', "buffer", "KB", "the kernel's buffer for each CPU" },
	{ KEY_READER, "reader", "raw|text", "which form of the trace pipe to read" },
	{ KEY_DRY_RUN, "dry-run", NULL, "print the probe definitions, and exit" },
	{ KEY_CLEANUP, "cleanup", NULL, "remove what dead sessions left, and exit" },
	{ 0 },
};

static const struct conflict conflicts[] = {
	{ { KEY_COMMAND },
	  { 'p', 'L' },
	  "give either a command or -p or -L: a new command is none of those" },
	{ { KEY_HIST },
	  { KEY_SUM, 'c' },
	  "--hist draws histograms, so it cannot go with --sum or -c" },
	{ { 0 }, { 0 }, NULL },
};

bool compile_regex(regex_t *regex, const char *pattern, struct error *error)
{
	int failure = regcomp(regex, pattern, REG_EXTENDED | REG_NOSUB);
	char reason[128];

	if (!failure)
		return true;
	regerror(failure, regex, reason, sizeof(reason));
	return fail_usage(error, "\"%s\" is not an extended regular expression: %s", pattern,
			  reason);
}

static bool is_program(const char *path)
{
	struct stat file;

	return stat(path, &file) == 0 && S_ISREG(file.st_mode) && access(path, X_OK) == 0;
}

static bool names_a_command(const char *word)
{
	const char *search_path = getenv("PATH");

	if (strchr(word, '/'))
		return is_program(word);
	AUTO_FREE char *folders = text_copy(search_path ? search_path : "");

	for (char *rest = folders; rest;) {
		AUTO_FREE char *path = text_format("%s/%s", strsep(&rest, ":"), word);

		if (is_program(path))
			return true;
	}
	return false;
}

bool compile_operand(regex_t *regex, const struct cli *cli, const char *tested, struct error *error)
{
	const char *pattern = cli->operands.items[0];

	if (cli->operands.count > 1)
		return fail_usage(
			error,
			"only one regex is taken, and \"%s\" is a second; a command goes after --",
			cli->operands.items[1]);
	if (!cli->command && !cli_given(cli, 'p') && names_a_command(pattern)) {
		AUTO_FREE char *command =
			SHELL_COMMAND(program_invocation_short_name, "--", pattern);

		notice("\"%s\" is taken as a regex on %s; to run it as a command, use: %s", pattern,
		       tested, command);
	}
	return compile_regex(regex, pattern, error);
}

static void set_reader(struct session_options *options, const char *value, struct error *error)
{
	options->reader = strcasecmp(value, "text") == 0 ? READER_TEXT : READER_RAW;
	if (options->reader == READER_RAW && strcasecmp(value, "raw") != 0)
		fail_usage(error, "--reader takes raw or text, not \"%s\"", value);
}

static void set_measure(struct session_options *options, enum measure measure, const char *column,
			struct error *error)
{
	if (options->measure == measure)
		fail_usage(error, "only one column can be measured; give --sum or --hist once");
	options->count = true;
	options->measure = measure;
	options->measured = column;
}

bool session_option(struct session_options *options, int key, const char *value,
		    struct error *error)
{
	struct selection *selection = &options->selection;

	switch (key) {
	case 'p': cli_ids("-p", value, &selection->pids, error); break;
	case 'L': cli_ids("-L", value, &selection->tids, error); break;
	case 'n':
		compile_regex(APPEND(selection->names, selection->name_count), value, error);
		selection->name = selection->name ? selection->name : value;
		break;
	case KEY_CHILDREN: selection->children = true; break;
	case KEY_TARGET_NS: cli_ids("--target-ns", value, &selection->containers, error); break;
	case KEY_CONTAINER: strings_take(&selection->container_names, text_copy(value)); break;
	case 'd':
		cli_seconds("-d", value, &options->duration, error);
		options->duration_text = value;
		break;
	case 'i': cli_seconds("-i", value, &options->interval, error); break;
	case 'M': cli_number("-M", value, 1, INT64_MAX, &options->most_rows, error); break;
	case 'b': cli_number("-b", value, 1, MAX_BUFFER_KB, &options->buffer_kb, error); break;
	case 't': options->timestamps = true; break;
	case 'c': options->count = true; break;
	case KEY_SUM: set_measure(options, MEASURE_SUM, value, error); break;
	case KEY_HIST: set_measure(options, MEASURE_HISTOGRAM, value, error); break;
	case KEY_TOP: cli_number("--top", value, 1, INT32_MAX, &options->top, error); break;
	case 'w': options->output_file = value; break;
	case KEY_READER: set_reader(options, value, error); break;
	case KEY_DRY_RUN: options->dry_run = true; break;
	case KEY_CLEANUP: options->cleanup = true; break;
	default: return table_option(&options->table, key, value);
	}
	return true;
}

static bool check_usage(const struct session_options *options, const struct cli *cli,
			struct error *error)
{
	const struct selection *selection = &options->selection;
	uint64_t number;

	for (size_t i = 0;
	     i < cli->operands.count && (selection->pids.count || selection->tids.count); i++)
		if (parse_number(cli->operands.items[i], 10, &number))
			return fail_usage(
				error,
				"\"%s\" looks like another PID; put all of them just after -p",
				cli->operands.items[i]);
	if ((options->interval || options->top) && !options->count)
		return fail_usage(error,
				  "%s needs -c, --sum or another summary, and not single rows",
				  options->top ? "--top" : "-i");
	if (selection->command && !*selection->command)
		return fail_usage(error, "no command follows --");
	if (selection->children && !selection->pids.count && !selection->command)
		return fail_usage(error, "--children needs -p");
	return cli_check_conflicts(cli, conflicts, error);
}

bool session_options_finish(struct session_options *options, const struct cli *cli,
			    struct error *error)
{
	struct selection *selection = &options->selection;

	selection->command = cli->command;
	return !error->status && check_usage(options, cli, error) &&
	       selection_resolve(selection, error);
}
