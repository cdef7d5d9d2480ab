#include "uprobes/options.h"
#include "uprobes/filter.h"
#include "uprobes/recipe.h"

enum { DEFAULT_STRING_SIZE = 256, MAX_STRING_SIZE = 3000 };

const struct flag probe_flags[] = {
	{ KEY_FILTER, "filter", "EXPR", "hits whose arguments pass this test" },
	{ KEY_STRING_SIZE, "string-size", "N", "cut strings after this many bytes (256)" },
	{ 's', "stacks", NULL, "add the column STACK" },
	{ KEY_FOLDED, "folded", NULL, "count the stacks, as input for a flame graph" },
	{ KEY_LATENCY, "latency", NULL, "draw a histogram of the time taken" },
	{ KEY_SLOWER, "slower", "TIME", "show what took longer than this, such as 10ms" },
	{ KEY_UNSAFE, "unsafe", NULL, "override a refusal that protects the traced program" },
	{ KEY_ADD, "add", NULL, "define lasting events, for perf or trace-cmd" },
	{ KEY_GROUP, "group", "NAME", "the group to add them to" },
	{ KEY_DELETE, "del", NULL, "delete lasting events" },
	{ KEY_CACHE_DIR, "cache-dir", "DIR", "where the cache is" },
	{ 0 },
};

void probe_set_mode(struct probe_options *options, int key, struct error *error)
{
	if (options->mode && options->mode != key)
		fail_usage(error, "listing, adding, deleting and the cache's options exclude each "
				  "other; give one");
	options->mode = key;
}

void probe_option(struct probe_options *options, int key, struct error *error)
{
	switch (key) {
	case KEY_FILTER:
		if (options->filter)
			fail_usage(error, "only one filter is taken; join the tests with && or ||");
		options->filter = optarg;
		break;
	case KEY_STRING_SIZE:
		cli_number("--string-size", optarg, 1, MAX_STRING_SIZE, &options->string_size,
			   error);
		break;
	case KEY_SLOWER:
		options->slower = parse_duration(optarg, 0, &options->threshold) ||
				  fail_usage(error,
					     "--slower takes a time with its unit (ns, us, ms or "
					     "s), such as 10ms, not \"%s\"",
					     optarg);
		break;
	case 's': options->stacks = true; break;
	case KEY_FOLDED: options->folded = true; break;
	case KEY_LATENCY: options->latency = true; break;
	case KEY_UNSAFE: options->unsafe = true; break;
	case KEY_GROUP: options->group = optarg; break;
	case KEY_CACHE_DIR: options->cache_directory = optarg; break;
	case KEY_ADD:
	case KEY_DELETE: probe_set_mode(options, key, error); break;
	case KEY_COMPAT: options->compat = true; break;
	default: session_option(&options->session, key, optarg, error);
	}
}

static bool check_usage(const struct probe_options *options, struct error *error)
{
	const struct session_options *session = &options->session;
	bool summarizes = options->latency || options->folded;

	if (options->latency && (options->slower || options->folded || options->stacks))
		return fail_usage(
			error,
			"--latency prints no rows, so it cannot go with --slower, --folded or -s");
	if (summarizes && (session->count || session->table.columns.data || session->timestamps))
		return fail_usage(error, "--latency and --folded have no columns, so they cannot "
					 "go with -c, -o or -t");
	if (options->folded && session->table.json)
		return fail_usage(
			error,
			"--folded is a format of its own; for JSON, use -c -o COMM,STACK --json");
	if (options->compat &&
	    (session->count || session->table.json || session->table.columns.data))
		return fail_usage(
			error,
			"--compat has a fixed layout, so it cannot go with -c, -o or --json");
	if (options->compat && (summarizes || options->slower))
		return fail_usage(error, "--compat has a fixed layout, so it cannot go with "
					 "--latency, --slower or --folded");
	if (session->interval && !summarizes && !session->count)
		return fail_usage(error, "-i needs -c, --latency or --folded");
	if (options->group && options->mode != KEY_ADD && options->mode != KEY_DELETE)
		return fail_usage(error, "--group is for --add and --del");
	if (options->mode &&
	    (options->filter || summarizes || options->slower || options->stacks || session->count))
		return fail_usage(error, "filters, stacks, counts and times are for tracing only");
	return true;
}

static bool open_views(struct probe_options *options, struct error *error)
{
	const struct selection *selection = &options->session.selection;
	const struct ids *pids = selection->pids.count ? &selection->pids : &selection->tids;
	bool by_container = selection->containers.count;

	if (by_container)
		pids = &selection->containers;
	for (size_t i = 0; i < MAX(pids->count, 1); i++)
		if (!file_search_open(APPEND(options->views, options->view_count),
				      pids->count ? pids->items[i] : 0, by_container,
				      selection->command, error))
			return false;
	return true;
}

bool probe_options_finish(struct probe_options *options, struct error *error)
{
	struct strings *operands = &options->cli.operands;

	notices_hold();
	if (!options->string_size)
		options->string_size = DEFAULT_STRING_SIZE;
	if (!options->mode && operands->count > 1 &&
	    looks_like_filter(operands->items[operands->count - 1])) {
		optarg = operands->items[--operands->count];
		probe_option(options, KEY_FILTER, error);
	}
	return !error->status && check_usage(options, error) &&
	       session_options_finish(&options->session, &options->cli, error) &&
	       open_views(options, error);
}

/* Among several processes, it is enough that one has the file. */
bool probe_locate(const struct probe_options *options, const char *name, struct binaries *found,
		  struct error *error)
{
	struct error first = { 0 };

	for (size_t i = 0; i < options->view_count; i++)
		file_search_locate(&options->views[i], name, found, &first);
	return found->count || error_adopt(error, &first);
}

char *take_name(const char **cursor, size_t length, bool *quoted, struct error *error)
{
	const char *start = *cursor;

	if ((*quoted = skip(&start, "\"")))
		length = strcspn(start, "\"");
	if (*quoted && !start[length])
		fail_usage(error, "a quote is not closed in: %s", *cursor);
	*cursor = start + length + (*quoted && start[length]);
	return text_slice(start, length);
}
