#include "uprobe.h"
#include "uprobes/persistent.h"

static const struct column name_column = { "FUNC", 20,
					   "the function; a return shows as FUNC%return" };

static const struct flag flags[] = {
	{ 'l', "list", NULL, "list a file's functions" },
	{ KEY_RETURNS, "returns", "HOW",
	  "instructions, or kernel: cheaper, but can kill a program" },
	{ KEY_SAVE, "save", NULL, "store the definitions in the cache, for use as %ALIAS" },
	{ 'v', "format", NULL, "print the kernel's format of the events, and exit" },
	{ KEY_COMPAT, "compat", NULL, "print as perf-tools' uprobe does" },
	{ 'H', NULL, NULL, "with --compat, print the column header" },
	{ 'F', NULL, NULL, "accepted and ignored" },
	{ 0 },
};

static const struct conflict conflicts[] = {
	{ { KEY_COMPAT },
	  { 'c', 'o', KEY_JSON, KEY_SUM, KEY_HIST },
	  "--compat has a fixed layout, so it cannot go with -c, -o, --json, --sum or --hist" },
	{ { KEY_COMPAT },
	  { KEY_LATENCY, KEY_SLOWER, KEY_FOLDED },
	  "--compat has a fixed layout, so it cannot go with --latency, --slower or --folded" },
	{ .message = NULL },
};

static void print_columns(void)
{
	trace_print_columns(&name_column);
}

static const struct cli cli = {
	.synopsis =
		"usage: uprobe [options] DEFINITION... [FILTER] [-- command...]\n"
		"       uprobe -l TARGET [GLOB]\n\n"
		"Trace calls to user-level functions.\n\n"
		"  DEFINITION = [{p|r}:[ALIAS ]][TARGET:]FUNCTION[%return] "
		"[[LABEL=]FETCH[:TYPE]]...\n"
		"  FUNCTION   = SYMBOL[@VERSION] | GLOB | 0xOFFSET\n"
		"  FETCH      = $argN | $retval | @VARIABLE | %REGISTER | $stackN | "
		"+OFFSET(FETCH)\n"
		"  TYPE       = u8..u64 | s8..s64 | x8..x64 | string | bytes[LENGTH] | TYPE[N]\n",
	.examples = "  uprobe 'getenv name=$arg1:string' -- ls\n"
		    "  uprobe 'bash:readline $retval:string'          what is typed into any bash\n"
		    "  uprobe -p 181 -c 'ngx_http_*'                  which functions run most\n"
		    "  uprobe -p 181 --slower 10ms 'fsync fd=$arg1:s32'\n"
		    "  uprobe -p 181 -s 'malloc size=$arg1:u64' 'size > 1000000'\n",
	.tables = { flags, probe_flags, uprobes_flags, session_flags, table_flags },
	.print_more_help = print_columns,
};

static void set_returns(struct options *options, const char *value, struct error *error)
{
	options->kernel_returns = strcasecmp(value, "kernel") == 0;
	if (!options->kernel_returns && strcasecmp(value, "instructions") != 0)
		fail_usage(error, "--returns takes instructions or kernel, not \"%s\"", value);
}

static bool parse_options(struct options *options, int argc, char **argv, struct error *error)
{
	struct uprobes_options *shared = &options->shared;
	struct cli *given = &shared->probes.cli;

	*given = cli;
	for (int key; (key = cli_next(given, argc, argv, error));) {
		switch (key) {
		case 'l':
		case KEY_SAVE: uprobes_set_mode(shared, key, error); break;
		case KEY_RETURNS: set_returns(options, optarg, error); break;
		case 'v': options->shows_format = true; break;
		case KEY_COMPAT: options->compat = true; break;
		case 'H': options->compat_header = true; break;
		case 'F': break;
		default: uprobes_option(shared, key, optarg, error);
		}
	}
	/* perf cannot pair our sites, so a persistent event has to be the kernel's return probe. */
	options->kernel_returns |= shared->mode == KEY_ADD;
	return cli_check_conflicts(given, conflicts, error) &&
	       uprobes_options_finish(shared, error) &&
	       (given->operands.count || shared->mode == KEY_CLEANUP ||
		fail_usage(error, "nothing to work on; give a definition such as libc:getenv, or "
				  "see --help"));
}

static bool find_matches(struct matches *matches, struct file_plan *plan,
			 const struct options *options, struct error *error)
{
	const struct probe_options *probes = &options->shared.probes;

	for (size_t i = 0; i < probes->cli.operands.count; i++)
		if (!matches_find(matches, probes->cli.operands.items[i], options, plan, error))
			return false;
	return !probe_is_timed(probes) || matches_join(matches, error);
}

static bool make_plan(struct file_plan *plan, struct matches *matches,
		      const struct options *options, struct error *error)
{
	*plan = file_plan_new();
	if (!find_matches(matches, plan, options, error))
		return false;
	for (size_t i = 0; i < matches->count; i++)
		if (!plan_match(plan, &matches->items[i], options, error))
			return false;
	return true;
}

static int save(const struct matches *matches, const struct options *options)
{
	struct error error = { 0 };

	saved_store(&options->shared, matches, &error);
	return error_report(&error);
}

static int carry_out(const struct file_plan *plan, const struct matches *matches,
		     const struct options *options)
{
	const struct site *first = plan->plan.sites[0];
	AUTO_FREE char *several = text_format("%zu functions", plan->function_count);
	AUTO_FREE struct row_printer *printer =
		options->compat ? compat_printer(options, matches->items, first) : NULL;
	const struct uprobes_style style = {
		.trace = { .name_column = &name_column,
			   .printer = printer,
			   .unfinished =
				   "still running, left by an exception or longjmp, or lost" },
		.subject = plan->function_count == 1 ? first->name : several,
		.silence = matches->items->is_bypassed ? "see the warning above"
						       : "there was no call during the trace, or "
							 "the compiler inlined the calls",
		.only_formats = options->shows_format,
	};

	if (options->shared.mode == KEY_SAVE && !uprobes_is_dry(&options->shared))
		return save(matches, options);
	return uprobes_carry_out(plan, &options->shared, &style);
}

int main(int argc, char **argv)
{
	static struct options options;
	static struct matches matches;
	static struct file_plan plan;
	struct error error = { 0 };

	/* Scripts wait for the "Tracing" line, so it must be the first on stderr. */
	notices_hold();
	if (!parse_options(&options, argc, argv, &error))
		return error_report(&error);
	switch (options.shared.mode) {
	case KEY_CLEANUP: session_cleanup(&error); break;
	case 'l': functions_list(&options.shared, &error); break;
	case KEY_DELETE: persistent_delete(&options.shared, &error); break;
	default:
		if (make_plan(&plan, &matches, &options, &error))
			return carry_out(&plan, &matches, &options);
	}
	return error_report(&error);
}
