#include "execsnoop.h"

enum { KEY_EXITS = KEY_AFTER_SESSION, KEY_ARGS_SIZE };
enum { LEAST_ARGS_SIZE = 256, DEFAULT_ARGS_SIZE = 1000, MOST_ARGS_SIZE = 16000 };

static const struct flag flags[] = {
	{ 'x', "failed", NULL, "show failed execs instead, with ERR and FILE" },
	{ KEY_EXITS, "exits", NULL, "print a row when its program ends, with STATUS and LAT" },
	{ KEY_ARGS_SIZE, "args-size", "BYTES", "cut a program's arguments here (default 1000)" },
	{ 0 },
};

static const struct conflict conflicts[] = {
	{ { 'x' },
	  { KEY_EXITS, KEY_ARGS_SIZE },
	  "a failed exec starts no program, so -x cannot go with --exits or --args-size" },
	{ { 0 }, { 0 }, NULL },
};

static const struct cli cli = {
	.synopsis = "usage: execsnoop [-tx] [--exits] [-d secs] [-p PID] [-n name] [regex] "
		    "[-- command...]\n\n"
		    "Show programs as they start. The operand is an extended regex on ARGS.\n",
	.examples = "  execsnoop --container web      what runs in this container?\n"
		    "  execsnoop --exits -- make      each step's status and time\n"
		    "  execsnoop -x -- ./deploy.sh    what does the script fail to run?\n"
		    "  execsnoop -c -d 60             the programs started most in a minute\n"
		    "  execsnoop --sum LAT -- make    the programs that take longest in all\n",
	.tables = { flags, session_flags, table_flags },
	.print_more_help = rows_print_help,
};

static bool parse_options(struct options *options, int argc, char **argv, struct error *error)
{
	const struct strings *operands = &options->cli.operands;

	options->cli = cli;
	options->args_size = DEFAULT_ARGS_SIZE;
	for (int key; (key = cli_next(&options->cli, argc, argv, error));) {
		if (key == 'x')
			options->failures = true;
		else if (key == KEY_EXITS)
			options->exits = true;
		else if (key == KEY_ARGS_SIZE)
			cli_number("--args-size", optarg, LEAST_ARGS_SIZE, MOST_ARGS_SIZE,
				   &options->args_size, error);
		else
			session_option(&options->session, key, optarg, error);
	}
	if (!cli_check_conflicts(&options->cli, conflicts, error) ||
	    !session_options_finish(&options->session, &options->cli, error))
		return false;
	options->has_regex = operands->count;
	return !options->has_regex || compile_operand(&options->regex, &options->cli,
						      options->failures ? "FILE" : "ARGS", error);
}

static bool start(struct snoop *snoop, struct error *error)
{
	return snoop->options->failures ? failures_start(snoop, error)
					: programs_start(snoop, error);
}

static void trace(struct snoop *snoop, struct error *error)
{
	const struct tool tool = { .subject = snoop->options->failures ? "failed execs" : "execs" };

	if (!session_run(snoop->session, &tool, error))
		return;
	if (snoop->options->failures)
		failures_report(snoop);
	if (snoop->capture)
		capture_report(snoop->capture);
	if (snoop->exits)
		exits_report(snoop->exits);
}

int main(int argc, char **argv)
{
	static struct options options;
	static struct snoop snoop = { .options = &options };
	struct error error = { 0 };

	/* Scripts wait for the "Tracing" line, so it must be the first on stderr. */
	notices_hold();
	if (!parse_options(&options, argc, argv, &error) || !rows_prepare(&snoop, &error))
		return error_report(&error);
	if (options.session.cleanup)
		session_cleanup(&error);
	else if (options.session.dry_run)
		start(&snoop, &error);
	else if (session_open(snoop.session, true, &error) && start(&snoop, &error))
		trace(&snoop, &error);
	return session_close(snoop.session, &error);
}
