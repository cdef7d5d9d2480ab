#include "uprobe.h"
#include "uprobes/lasting.h"

enum { MAX_SHARED_SITES = 100 };

static const struct column name_column = { "FUNC", 20,
					   "the function; a return shows as FUNC%return" };

static const struct flag flags[] = {
	{ 'l', "list", NULL, "list a file's functions" },
	{ KEY_SAVE, "save", NULL, "store the definitions in the cache, for use as %ALIAS" },
	{ 'v', "format", NULL, "print the kernel's format of the events, and exit" },
	{ KEY_COMPAT, "compat", NULL, "print as perf-tools' uprobe does" },
	{ 'H', NULL, NULL, "with --compat, print the column header" },
	{ 'F', NULL, NULL, "accepted and ignored" },
	{ 0 },
};

static void print_columns(void)
{
	tracer_print_help(&name_column);
}

static const struct cli cli = {
	.synopsis =
		"usage: uprobe [options] DEFINITION... [FILTER] [-- command...]\n"
		"       uprobe -l TARGET [GLOB]\n\n"
		"Trace calls to user-level functions.\n\n"
		"  DEFINITION = {p|r}:[ALIAS ]TARGET:{SYMBOL[@VERSION]|GLOB|0xOFFSET} "
		"[[NAME=]FETCH[:TYPE]]...\n"
		"  FETCH      = $argN | $retval | %REGISTER | $stackN | +OFFSET(FETCH) | @+OFFSET\n"
		"  TYPE       = u8..u64 | s8..s64 | x8..x64 | string | TYPE[N]\n",
	.examples = "  uprobe 'p:libc:getenv name=+0($arg1):string' -- ls\n"
		    "  uprobe 'r:bash:readline +0($retval):string'    what is typed into any bash\n"
		    "  uprobe -p 181 -c 'p:nginx:ngx_http_*'          which functions run most\n"
		    "  uprobe -p 181 --slower 10ms 'p:libc:fsync fd=$arg1:s32'\n"
		    "  uprobe -p 181 -s 'p:libc:malloc size=$arg1:u64' 'size > 1000000'\n",
	.tables = { flags, probe_flags, session_flags, table_flags },
	.print_more_help = print_columns,
};

static bool parse_options(struct options *options, int argc, char **argv, struct error *error)
{
	struct probe_options *probes = &options->probes;

	probes->cli = cli;
	for (int key; (key = cli_next(&probes->cli, argc, argv, error));) {
		if (key == 'l' || key == KEY_SAVE)
			probe_set_mode(probes, key, error);
		else if (key == 'v')
			options->shows_format = true;
		else if (key == 'H')
			options->compat_header = true;
		else if (key != 'F')
			probe_option(probes, key, error);
	}
	return probe_options_finish(probes, error) &&
	       (probes->cli.operands.count || probes->session.cleanup ||
		fail_usage(error, "nothing to work on; give a definition such as p:libc:getenv, or "
				  "see --help"));
}

static bool make_plan(struct uprobe *uprobe, struct error *error)
{
	const struct probe_options *options = &uprobe->options.probes;
	const struct strings *operands = &options->cli.operands;

	uprobe->definitions = allocate(operands->count, sizeof(*uprobe->definitions));
	for (size_t i = 0; i < operands->count; i++)
		if (!definition_parse(&uprobe->definitions[i], operands->items[i], error))
			return false;
	for (size_t i = 0; i < operands->count; i++) {
		size_t first = uprobe->tracer.plan.count;

		if (!plan_definition(uprobe, &uprobe->definitions[i], error) ||
		    (options->mode == KEY_SAVE && !options->session.dry_run &&
		     !saved_store(uprobe, &uprobe->definitions[i], first, error)))
			return false;
	}
	return true;
}

/* A probe traps in every process that maps the file, whoever is being traced. */
static bool spares_bystanders(const struct tracer *tracer, size_t bystanders, struct error *error)
{
	const struct probe_options *options = tracer->options;
	size_t sites = tracer->plan.count / (probe_is_timed(options) ? 2 : 1);
	bool has_target = selection_has_roots(&options->session.selection) ||
			  options->session.selection.containers.count;

	return sites <= MAX_SHARED_SITES || bystanders <= !has_target || options->unsafe ||
	       fail(error,
		    "refusing %zu sites, above %d, in a file that %zu other process%s: each would "
		    "pay for every hit; use a narrower glob, or --unsafe",
		    sites, MAX_SHARED_SITES, bystanders, bystanders == 1 ? " maps" : "es map");
}

static void trace(struct uprobe *uprobe, struct error *error)
{
	struct tracer *tracer = &uprobe->tracer;
	const struct plan *plan = &tracer->plan;
	size_t bystanders = count_bystanders(tracer),
	       sites = plan->count / (probe_is_timed(tracer->options) ? 2 : 1);
	bool shows_format = uprobe->options.shows_format;
	AUTO_FREE char *compat = NULL;
	AUTO_BUFFER struct buffer subject = { 0 };

	if (!spares_bystanders(tracer, bystanders, error) ||
	    !session_open(tracer->session, false, error) ||
	    !tracer_install(tracer, !shows_format, error))
		return;
	if (shows_format) {
		print_formats(uprobe);
		return;
	}
	if (sites == 1)
		buffer_add_text(&subject, plan->sites[0].name);
	else
		buffer_printf(&subject, "%zu functions", sites);
	describe_bystanders(tracer, bystanders, &subject);
	if (tracer->options->compat)
		compat = compat_start(uprobe);
	tracer_run(tracer, subject.data, compat, error);
}

static int probe(struct uprobe *uprobe, struct error *error)
{
	struct tracer *tracer = &uprobe->tracer;

	if (!tracer_prepare(tracer, error))
		return error_report(error);
	warn_of_return_probes(&tracer->plan);
	if (tracer->options->session.dry_run)
		plan_print(&tracer->plan, &session_output(tracer->session)->pending);
	else
		trace(uprobe, error);
	return session_close(tracer->session, error);
}

int main(int argc, char **argv)
{
	static struct uprobe uprobe = { .tracer = { .options = &uprobe.options.probes,
						    .name_column = &name_column,
						    .nests = true } };
	const struct probe_options *options = &uprobe.options.probes;
	struct error error = { 0 };

	if (!parse_options(&uprobe.options, argc, argv, &error))
		return error_report(&error);
	if (options->session.cleanup)
		session_cleanup(&error);
	else if (options->mode == 'l')
		functions_list(options, &error);
	else if (options->mode == KEY_DELETE)
		lasting_delete(options, &error);
	else if (make_plan(&uprobe, &error) && options->mode == KEY_ADD)
		lasting_add(options, &uprobe.tracer.plan, &error);
	else if (!error.status && (!options->mode || options->session.dry_run))
		return probe(&uprobe, &error);
	return error_report(&error);
}
