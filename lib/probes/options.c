#include "probes/options.h"
#include "fetch/filter.h"

enum { DEFAULT_STRING_SIZE = 256, MAX_STRING_SIZE = 3000 };

const struct flag probe_flags[] = {
	{ KEY_FILTER, "filter", "EXPR", "hits whose arguments pass this test" },
	{ KEY_STRING_SIZE, "string-size", "N", "cut strings after this many bytes (256)" },
	{ 's', "stacks", NULL, "add the column STACK" },
	{ KEY_FOLDED, "folded", NULL, "count the stacks, as input for a flame graph" },
	{ KEY_LATENCY, "latency", NULL, "draw a histogram of the time taken" },
	{ KEY_SLOWER, "slower", "TIME", "show what took longer than this, such as 10ms" },
	{ KEY_UNSAFE, "unsafe", NULL, "override a refusal that protects the traced program" },
	{ 0 },
};

static const struct conflict conflicts[] = {
	{ { KEY_LATENCY },
	  { KEY_SLOWER, KEY_FOLDED, 's' },
	  "--latency prints no rows, so it cannot go with --slower, --folded or -s" },
	{ { KEY_LATENCY, KEY_FOLDED },
	  { 'c', 'o', 't' },
	  "--latency and --folded have no columns, so they cannot go with -c, -o or -t" },
	{ { KEY_LATENCY, KEY_FOLDED },
	  { KEY_HIST },
	  "--hist cannot go with --latency or --folded" },
	{ { KEY_LATENCY }, { KEY_SUM }, "--latency draws histograms, so it cannot go with --sum" },
	{ { KEY_FOLDED },
	  { KEY_JSON },
	  "--folded is a format of its own; for JSON, use -c -o COMM,STACK --json" },
	{ .message = NULL },
};

static void set_filter(struct probe_options *options, const char *text, struct error *error)
{
	if (options->filter)
		fail_usage(error, "only one filter is taken; join the tests with && or ||");
	options->filter = text;
}

void probe_option(struct probe_options *options, int key, const char *value, struct error *error)
{
	switch (key) {
	case KEY_FILTER: set_filter(options, value, error); break;
	case KEY_STRING_SIZE:
		cli_number("--string-size", value, 1, MAX_STRING_SIZE, &options->string_size,
			   error);
		break;
	case KEY_SLOWER:
		options->slower = true;
		if (!parse_duration(value, strcmp(value, "0") == 0 ? SECOND : 0,
				    &options->threshold))
			fail_usage(error,
				   "--slower takes a time with its unit (ns, us, ms or s), such as "
				   "10ms, not \"%s\"",
				   value);
		break;
	case 's': options->stacks = true; break;
	case KEY_FOLDED: options->folded = true; break;
	case KEY_LATENCY: options->latency = true; break;
	case KEY_UNSAFE: options->unsafe = true; break;
	default: session_option(&options->session, key, value, error);
	}
}

bool probe_options_finish(struct probe_options *options, bool takes_filter, struct error *error)
{
	struct strings *operands = &options->cli.operands;
	struct session_options *session = &options->session;

	if (!options->string_size)
		options->string_size = DEFAULT_STRING_SIZE;
	if (takes_filter && operands->count > 1 &&
	    looks_like_filter(operands->items[operands->count - 1]))
		set_filter(options, operands->items[--operands->count], error);
	session->folded = options->folded;
	session->count |= options->folded || options->latency;
	if (options->latency) {
		session->measure = MEASURE_HISTOGRAM;
		session->measured = "LAT";
		buffer_add_text(&session->table.columns, "+");
	}
	return !error->status && cli_check_conflicts(&options->cli, conflicts, error) &&
	       session_options_finish(&options->session, &options->cli, error);
}

bool probe_is_timed(const struct probe_options *options)
{
	const char *measured = options->session.measured;

	return options->latency || options->slower ||
	       (measured && strcasecmp(measured, "LAT") == 0);
}

bool probe_wants_stack(const struct probe_options *options)
{
	const char *columns = options->session.table.columns.data;
	AUTO_FREE char *list = text_copy(columns ? columns : "");

	for (char *rest = list, *name; (name = strsep(&rest, COLUMN_SEPARATORS));)
		if (strcasecmp(name, "STACK") == 0)
			return true;
	return options->stacks || options->folded;
}
