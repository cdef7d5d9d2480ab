#include "sdtprobe.h"

static const struct column name_column = { "MARKER", 25, "provider and name" };

static const struct flag flags[] = {
	{ 'l', "list", NULL, "list the markers of files, a process or the cache" },
	{ KEY_SITES, "sites", NULL, "with -l, one row for each site" },
	{ KEY_UNTIL, "until", "MARKER", "for --latency or --slower: where the time ends" },
	{ KEY_ALL, "all", NULL, "trace all that a pattern matches, defined or not" },
	{ KEY_SCAN, "scan", NULL, "import files or trees into the cache" },
	{ KEY_FORGET, "forget", NULL, "remove files or build ids from the cache" },
	{ 0 },
};

static void print_columns(void)
{
	tracer_print_help(&name_column);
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
	.tables = { flags, probe_flags, session_flags, table_flags },
	.print_more_help = print_columns,
};

static bool parse_options(struct options *options, int argc, char **argv, struct error *error)
{
	struct probe_options *probes = &options->probes;

	probes->cli = cli;
	for (int key; (key = cli_next(&probes->cli, argc, argv, error));) {
		if (key == 'l' || key == KEY_SITES || key == KEY_SCAN || key == KEY_FORGET)
			probe_set_mode(probes, key == KEY_SITES ? 'l' : key, error);
		else if (key == KEY_UNTIL)
			options->until = optarg;
		else if (key == KEY_ALL)
			options->all = true;
		else
			probe_option(probes, key, error);
		options->lists_sites |= key == KEY_SITES;
	}
	if (probe_is_timed(probes) != (options->until != NULL))
		fail_usage(error, "timing needs both its ends and a way to show it: A --until B, "
				  "with --latency or --slower");
	return probe_options_finish(probes, error) &&
	       (probes->cli.operands.count || probes->mode == 'l' || probes->session.cleanup ||
		fail_usage(error, "nothing to work on; give a marker such as python:gc__start, or "
				  "see --help"));
}

static bool plan_operand(struct sdtprobe *sdtprobe, const char *text, enum timing timing,
			 struct error *error)
{
	AUTO_WANTED struct wanted wanted;

	return wanted_parse(&wanted, text, error) && plan_marker(sdtprobe, &wanted, timing, error);
}

static bool make_plan(struct sdtprobe *sdtprobe, struct error *error)
{
	const struct strings *operands = &sdtprobe->options.probes.cli.operands;
	const char *until = sdtprobe->options.until;

	for (size_t i = 0; i < operands->count; i++)
		if (!plan_operand(sdtprobe, operands->items[i], until ? BEGINS : UNTIMED, error))
			return false;
	return !until || plan_operand(sdtprobe, until, ENDS, error);
}

static void describe_plan(const struct sdtprobe *sdtprobe, struct buffer *subject)
{
	const struct plan *plan = &sdtprobe->tracer.plan;
	size_t sites = 0, markers = 0;

	for (; sites < plan->count && plan->sites[sites].timing != ENDS; sites++)
		markers +=
			!sites || strcmp(plan->sites[sites].name, plan->sites[sites - 1].name) != 0;
	if (sites > 1)
		buffer_printf(subject, "%zu occurrences of ", sites);
	if (markers > 1)
		buffer_printf(subject, "%zu markers", markers);
	else
		buffer_add_text(subject, plan->sites[0].name);
	if (sites < plan->count)
		buffer_printf(subject, " until %s", plan->sites[sites].name);
	describe_bystanders(&sdtprobe->tracer, count_bystanders(&sdtprobe->tracer), subject);
}

static int probe(struct sdtprobe *sdtprobe, struct error *error)
{
	struct tracer *tracer = &sdtprobe->tracer;
	AUTO_BUFFER struct buffer subject = { 0 };

	if (!tracer_prepare(tracer, error))
		return error_report(error);
	if (tracer->options->session.dry_run) {
		plan_print(&tracer->plan, &session_output(tracer->session)->pending);
		return session_close(tracer->session, error);
	}
	describe_plan(sdtprobe, &subject);
	if (session_open(tracer->session, false, error) && tracer_install(tracer, true, error)) {
		semaphores_check(tracer);
		tracer_run(tracer, subject.data, NULL, error);
	}
	return session_close(tracer->session, error);
}

int main(int argc, char **argv)
{
	static struct sdtprobe sdtprobe = { .tracer = { .options = &sdtprobe.options.probes,
							.name_column = &name_column } };
	const struct probe_options *options = &sdtprobe.options.probes;
	struct error error = { 0 };

	if (!parse_options(&sdtprobe.options, argc, argv, &error))
		return error_report(&error);
	if (options->session.cleanup) {
		session_cleanup(&error);
		return error_report(&error);
	}
	if (options->mode == 'l' || options->mode == KEY_ADD || !options->mode)
		defined_read(&sdtprobe);

	if (options->mode == KEY_SCAN)
		scan(options, &error);
	else if (options->mode == KEY_FORGET)
		cache_forget(options, &error);
	else if (options->mode == KEY_DELETE)
		lasting_delete(options, &error);
	else if (options->mode == 'l')
		list(&sdtprobe, &error);
	else if (make_plan(&sdtprobe, &error) && options->mode == KEY_ADD)
		lasting_add(options, &sdtprobe.tracer.plan, &error);
	else if (!error.status)
		return probe(&sdtprobe, &error);
	return error_report(&error);
}
