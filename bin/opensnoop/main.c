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
		else
			session_option(&options->session, key, error);
	}
	if (options->session.interval && !options->session.count)
		fail_usage(error, "-i needs -c");
	if (!session_options_finish(&options->session, &options->cli, error))
		return false;
	if (operands->count > 1)
		return fail_usage(
			error,
			"only one regex is taken, and \"%s\" is a second; a command goes after --",
			operands->items[1]);
	options->regex_text = operands->count ? operands->items[0] : NULL;
	return !options->regex_text || compile_regex(&options->regex, options->regex_text, error);
}

static char *compat_subject(const struct options *options)
{
	const struct scope *scope = &options->session.scope;
	struct buffer text = { 0 };

	buffer_add_text(&text, "open()s");
	if (scope->pids.count)
		buffer_printf(&text, " issued by PID %d", scope->pids.items[0]);
	else if (scope->tids.count)
		buffer_printf(&text, " issued by TID %d", scope->tids.items[0]);
	else if (scope->name)
		buffer_printf(&text, " issued by process name \"%s\"", scope->name);
	if (options->regex_text)
		buffer_printf(&text, " for filenames containing \"%s\"", options->regex_text);
	return text.data;
}

static void after_round(void *context, uint64_t horizon)
{
	absolute_release(context, horizon);
}

static void trace(struct snoop *snoop, struct error *error)
{
	AUTO_FREE char *compat = compat_subject(snoop->options);
	const struct tool tool = { .subject = snoop->subject,
				   .compat_subject = compat,
				   .context = snoop,
				   .after_round = snoop->directories ? after_round : NULL };

	if (!session_run(&snoop->session, &tool, error))
		return;
	hooks_report_misses(snoop);
	if (snoop->damaged)
		notice("%" PRIu64 " name%s could not be repaired: a dot after a \\xNN may stand "
		       "for another byte",
		       snoop->damaged, PLURAL(snoop->damaged));
	if (!snoop->session.rows)
		notice("no opens were seen; note that stat and access are not opens, and that a "
		       "daemon may read its files only when it starts or reloads");
}

int main(int argc, char **argv)
{
	static struct options options;
	static struct snoop snoop = { .options = &options };
	struct error error = { 0 };

	if (!parse_options(&options, argc, argv, &error) || !rows_prepare(&snoop, &error))
		return error_report(&error);
	if (options.session.cleanup)
		return session_cleanup();
	if (options.session.dry_run)
		hooks_print(&snoop.session.table.out);
	else if (session_open(&snoop.session, true, &error) && hooks_attach(&snoop, &error) &&
		 (!options.absolute || absolute_start(&snoop, &error)))
		trace(&snoop, &error);
	return session_close(&snoop.session, &error);
}
