#include "opensnoop.h"

#include <pwd.h>

static const struct flag flags[] = {
	{ 'f', "file", "TEXT", "paths that contain this text" },
	{ 'x', "failed", NULL, "failed opens only" },
	{ 'u', "uid", "UID", "opens by this user" },
	{ 'e', "extended", NULL, "add the columns ERR, FLAGS and MODE" },
	{ 'F', "full-path", NULL, "make relative paths absolute" },
	{ KEY_COMPAT, "compat", NULL, "print as perf-tools' opensnoop does" },
	{ 0 },
};

static const struct conflict conflicts[] = {
	{ { KEY_COMPAT },
	  { 'c', 'o', KEY_JSON },
	  "--compat has a fixed layout, so it cannot go with -c, -o or --json" },
	{ { 0 }, { 0 }, NULL },
};

static const struct cli cli = {
	.synopsis =
		"usage: opensnoop [-txeF] [-d secs] [-f text] [-p PID] [-L TID] [-n name] [regex] "
		"[-- command...]\n\n"
		"Show files as they are opened. The operand is an extended regex on the path.\n",
	.examples = "  opensnoop -p 181 -f conf       which config files does process 181 read?\n"
		    "  opensnoop -xe -- make          what does make fail to open, and why?\n"
		    "  opensnoop -c -d 10 '\\.log$'    the logs opened most in ten seconds\n"
		    "  opensnoop --container web -F   full paths, inside one container\n",
	.tables = { flags, session_flags, table_flags },
	.print_more_help = rows_print_help,
};

static void add_user(struct options *options, struct error *error)
{
	uint64_t uid;

	if (!parse_number(optarg, 10, &uid) || uid > UINT32_MAX) {
		const struct passwd *user = getpwnam(optarg);

		uid = user ? user->pw_uid
			   : fail_usage(error, "-u takes a user id or name, not \"%s\"", optarg);
	}
	*APPEND(options->uids, options->uid_count) = (uint32_t)uid;
}

static bool parse_options(struct options *options, int argc, char **argv, struct error *error)
{
	const struct strings *operands = &options->cli.operands;

	options->cli = cli;
	for (int key; (key = cli_next(&options->cli, argc, argv, error));) {
		if (key == 'f')
			strings_take(&options->texts, text_copy(optarg));
		else if (key == 'u')
			add_user(options, error);
		else if (key == 'x')
			options->failures_only = true;
		else if (key == 'e')
			options->extended = true;
		else if (key == 'F')
			options->absolute = true;
		else if (key == KEY_COMPAT)
			options->compat = true;
		else
			session_option(&options->session, key, optarg, error);
	}
	if (options->session.interval && !options->session.count)
		fail_usage(error, "-i needs -c");
	if (!cli_check_conflicts(&options->cli, conflicts, error) ||
	    !session_options_finish(&options->session, &options->cli, error))
		return false;
	if (operands->count > 1)
		return fail_usage(
			error,
			"only one regex is taken, and \"%s\" is a second; a command goes after --",
			operands->items[1]);
	options->regex_text = operands->count ? operands->items[0] : NULL;
	return !options->regex_text || compile_regex(&options->regex, options->regex_text, error);
}

static void after_round(void *context, uint64_t horizon)
{
	absolute_release(context, horizon);
}

static bool attach(struct snoop *snoop, struct error *error)
{
	if (!session_open(snoop->session, true, error))
		return false;
	calls_start(snoop);
	return hooks_attach(snoop, error) &&
	       (!snoop->options->absolute || absolute_start(snoop, error));
}

static void trace(struct snoop *snoop, struct error *error)
{
	bool compat = snoop->options->compat;
	const struct tool tool = {
		.subject = snoop->subject,
		.context = snoop,
		.begin = compat ? compat_begin : NULL,
		.end = compat ? compat_end : NULL,
		.has_banner = compat,
		.after_round = snoop->directories ? after_round : NULL,
	};

	if (!session_run(snoop->session, &tool, error))
		return;
	hooks_report_misses(snoop);
	if (snoop->damaged)
		notice("%" PRIu64 " name%s could not be repaired: a dot after a \\xNN may stand "
		       "for another byte",
		       snoop->damaged, PLURAL(snoop->damaged));
	if (!session_counts(snoop->session).rows)
		notice("no opens were seen; note that stat and access are not opens, and that a "
		       "daemon may read its files only when it starts or reloads");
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
		hooks_print(session_output(snoop.session));
	else if (attach(&snoop, &error))
		trace(&snoop, &error);
	return session_close(snoop.session, &error);
}
