/* The command line. */
#include "opensnoop.h"

#include <pwd.h>

enum { KEY_COMPAT = KEY_AFTER_SESSION, KEY_LOOKUPS };

static const struct flag flags[] = {
	{ 'f', "file", "TEXT", "paths that contain this text" },
	{ 'x', "failed", NULL, "failed opens only" },
	{ 'u', "uid", "UID", "opens by this user" },
	{ 'e', "extended", NULL, "add the columns ERR, FLAGS and MODE" },
	{ 'F', "full-path", NULL, "make relative paths absolute" },
	{ KEY_LOOKUPS, "lookups", NULL, "also show stat, access, readlink, chdir and exec" },
	{ KEY_COMPAT, "compat", NULL, "print as perf-tools' opensnoop does" },
	{ 0 },
};

static const struct conflict conflicts[] = {
	{ { KEY_COMPAT },
	  { 'c', 'o', KEY_JSON, KEY_SUM, KEY_HIST },
	  "--compat has a fixed layout, so it cannot go with -c, -o, --json, --sum or --hist" },
	{ { KEY_COMPAT },
	  { KEY_LOOKUPS },
	  "--compat has no column for the call, so it cannot go with --lookups" },
	{ { 0 }, { 0 }, NULL },
};

static const struct cli cli = {
	.synopsis =
		"usage: opensnoop [-txeF] [-d secs] [-f text] [-p PID] [-L TID] [-n name] [regex] "
		"[-- command...]\n\n"
		"Show files as they are opened. The operand is an extended regex on the path.\n",
	.examples = "  opensnoop -p 181 -f conf       which config files does process 181 read?\n"
		    "  opensnoop -xe -- make          what does make fail to open, and why?\n"
		    "  opensnoop --lookups -x -- app  where does app look in vain?\n"
		    "  opensnoop -c -d 10 '\\.log$'    the logs opened most in ten seconds\n"
		    "  opensnoop --container web -F   full paths, inside one container\n",
	.tables = { flags, session_flags, table_flags },
	.print_more_help = rows_print_help,
};

static bool add_user(struct options *options, const char *text, struct error *error)
{
	uint64_t uid;

	if (!parse_number(text, 10, &uid) || uid > UINT32_MAX) {
		const struct passwd *user = getpwnam(text);

		if (!user)
			return fail_usage(error, "-u takes a user id or name, not \"%s\"", text);
		uid = user->pw_uid;
	}
	*APPEND(options->uids, options->uid_count) = (uint32_t)uid;
	return true;
}

static bool take_regex(struct options *options, struct error *error)
{
	if (!options->cli.operands.count)
		return true;
	options->regex_text = options->cli.operands.items[0];
	return compile_operand(&options->regex, &options->cli, "the path", error);
}

bool options_parse(struct options *options, int argc, char **argv, struct error *error)
{
	options->cli = cli;
	for (int key; (key = cli_next(&options->cli, argc, argv, error));) {
		if (key == 'f')
			strings_take(&options->texts, text_copy(optarg));
		else if (key == 'u')
			add_user(options, optarg, error);
		else if (key == 'x')
			options->failures_only = true;
		else if (key == 'e')
			options->extended = true;
		else if (key == 'F')
			options->absolute = true;
		else if (key == KEY_LOOKUPS)
			options->lookups = true;
		else if (key == KEY_COMPAT)
			options->compat = true;
		else
			session_option(&options->session, key, optarg, error);
	}
	return cli_check_conflicts(&options->cli, conflicts, error) &&
	       session_options_finish(&options->session, &options->cli, error) &&
	       take_regex(options, error);
}
