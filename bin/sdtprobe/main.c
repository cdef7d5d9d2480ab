#include "sdtprobe.h"

static const struct column name_column = { "MARKER", 25, "provider and name" };

static const struct flag flags[] = {
	{ 'l', "list", NULL, "list the markers of files, a process or the cache" },
	{ KEY_SITES, "sites", NULL, "with -l, one row for each site" },
	{ KEY_UNTIL, "until", "MARKER", "for --latency, --slower or LAT: where the time ends" },
	{ KEY_NESTED, "nested", NULL, "with --until, time a span that has others inside it too" },
	{ KEY_ALL, "all", NULL, "trace all that a pattern matches, defined or not" },
	{ KEY_SCAN, "scan", NULL, "import files or trees into the cache" },
	{ KEY_FORGET, "forget", NULL, "remove files or build ids from the cache" },
	{ 0 },
};

static void print_columns(void)
{
	trace_print_columns(&name_column);
	list_print_help();
}

static const struct cli cli = {
	.synopsis = "usage: sdtprobe [options] MARKER... [FILTER] [-- command...]\n"
		    "       sdtprobe -l [--sites] [-p PID] [FILE | MARKER]...\n"
		    "       sdtprobe --scan FILE|DIR... | --forget FILE|BUILDID... | --add "
		    "MARKER... | --del NAME...\n\n"
		    "List and trace the static markers (SDT, USDT) in programs.\n\n"
		    "  MARKER = [%][sdt_]PROVIDER:NAME[@FILE|@BUILDID] [[LABEL=]argN[:TYPE]]...\n",
	.examples = "  sdtprobe -l -p 181                             the markers of a process\n"
		    "  sdtprobe -p 181 --children 'postgresql:query__start sql=arg1:string'\n"
		    "  sdtprobe -p 181 python:gc__start --until python:gc__done --latency\n"
		    "  sdtprobe -s libstdcxx:throw -- ./server        who throws exceptions\n",
	.tables = { flags, probe_flags, uprobes_flags, session_flags, table_flags },
	.print_more_help = print_columns,
};

static bool parse_options(struct options *options, int argc, char **argv, struct error *error)
{
	struct uprobes_options *shared = &options->shared;
	struct cli *given = &shared->probes.cli;

	*given = cli;
	for (int key; (key = cli_next(given, argc, argv, error));) {
		switch (key) {
		case KEY_SITES:
			options->lists_sites = true;
			uprobes_set_mode(shared, 'l', error);
			break;
		case 'l':
		case KEY_SCAN:
		case KEY_FORGET: uprobes_set_mode(shared, key, error); break;
		case KEY_UNTIL: options->until = optarg; break;
		case KEY_NESTED: options->nested = true; break;
		case KEY_ALL: options->all = true; break;
		default: uprobes_option(shared, key, optarg, error);
		}
	}
	if (probe_is_timed(&shared->probes) != (options->until != NULL))
		fail_usage(error, "timing needs both its ends and a way to show it: A --until B, "
				  "with --latency, --slower, --sum LAT or --hist LAT");
	if (options->nested && !options->until)
		fail_usage(error, "--nested is for A --until B");
	return uprobes_options_finish(shared, error) &&
	       (given->operands.count || shared->mode == 'l' || shared->mode == KEY_CLEANUP ||
		fail_usage(error, "nothing to work on; give a marker such as python:gc__start, or "
				  "see --help"));
}

static bool plan_operand(struct sdtprobe *sdtprobe, const char *text, enum role role,
			 struct error *error)
{
	AUTO_PATTERN struct marker_pattern pattern;

	return pattern_parse(&pattern, text, error) && plan_marker(sdtprobe, &pattern, role, error);
}

static bool has_arguments(const char *text)
{
	AUTO_PATTERN struct marker_pattern pattern;

	return pattern_parse(&pattern, text, &(struct error){ 0 }) && *pattern.arguments;
}

static bool has_marker(const struct plan *plan, const char *name)
{
	for (size_t i = 0; i < plan->count; i++)
		if (strcmp(plan->sites[i]->name, name) == 0)
			return true;
	return false;
}

static bool make_plan(struct sdtprobe *sdtprobe, struct error *error)
{
	const struct strings *operands = &sdtprobe->options.shared.probes.cli.operands;
	const char *until = sdtprobe->options.until;
	struct plan *plan = &sdtprobe->plan.plan;

	sdtprobe->plan = file_plan_new();
	existing_read(sdtprobe);
	/* A site goes to the first operand that names it, so those with arguments come first. */
	for (int round = 0; round < 2; round++)
		FOR_EACH(char **, text, operands->items, operands->count)
			if (has_arguments(*text) == !round &&
			    !plan_operand(sdtprobe, *text, until ? ROLE_BEGINS : ROLE_SHOWS, error))
				return false;
	if (has_marker(plan, "python:function__entry") && !has_marker(plan, "python:line"))
		plan_warn(plan, "Python 3.11 fires function__entry only now and then, unless "
				"python:line is traced too");
	return !until || plan_operand(sdtprobe, until, ROLE_ENDS, error);
}

static char *describe_plan(const struct plan *plan)
{
	struct buffer subject = { 0 };
	size_t sites = 0, markers = 0;

	for (; sites < plan->count && plan->sites[sites]->roles != ROLE_ENDS; sites++)
		markers += !sites ||
			   strcmp(plan->sites[sites]->name, plan->sites[sites - 1]->name) != 0;
	if (sites > 1)
		buffer_printf(&subject, "%zu occurrences of ", sites);
	if (markers > 1)
		buffer_printf(&subject, "%zu markers", markers);
	else
		buffer_add_text(&subject, plan->sites[0]->name);
	if (sites < plan->count)
		buffer_printf(&subject, " until %s", plan->sites[sites]->name);
	return subject.data;
}

static int carry_out(const struct sdtprobe *sdtprobe)
{
	AUTO_FREE char *subject = describe_plan(&sdtprobe->plan.plan);
	const struct uprobes_style style = {
		.trace = { .name_column = &name_column,
			   .nests = sdtprobe->options.nested,
			   .unfinished = "still running, begun again, or lost" },
		.subject = subject,
		.silence = "the program did not pass the marker during the trace",
		.check = semaphores_check,
	};

	return uprobes_carry_out(&sdtprobe->plan, &sdtprobe->options.shared, &style);
}

int main(int argc, char **argv)
{
	static struct sdtprobe sdtprobe;
	const struct uprobes_options *shared = &sdtprobe.options.shared;
	struct error error = { 0 };

	/* Scripts wait for the "Tracing" line, so it must be the first on stderr. */
	notices_hold();
	if (!parse_options(&sdtprobe.options, argc, argv, &error))
		return error_report(&error);
	switch (shared->mode) {
	case KEY_CLEANUP: session_cleanup(&error); break;
	case KEY_SCAN: scan(shared, &error); break;
	case KEY_FORGET: cache_forget(shared, &error); break;
	case KEY_DELETE: persistent_delete(shared, &error); break;
	case 'l': list(&sdtprobe, &error); break;
	default:
		if (make_plan(&sdtprobe, &error))
			return carry_out(&sdtprobe);
		plan_print_warnings(&sdtprobe.plan.plan);
	}
	return error_report(&error);
}
