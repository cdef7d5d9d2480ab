#include "uprobes/options.h"

enum { DEFAULT_UNWIND_KB = 8, MAX_UNWIND_KB = 64 };

const struct flag uprobes_flags[] = {
	{ KEY_UNWIND, "unwind", "[=KB]", "walk this much stack (8) without frame pointers" },
	{ 'C', "demangle", NULL, "show C++ and Rust names as in the source" },
	{ KEY_ADD, "add", NULL, "define persistent events, for perf or trace-cmd" },
	{ KEY_GROUP, "group", "NAME", "the group to add them to" },
	{ KEY_DELETE, "del", NULL, "delete persistent events" },
	{ KEY_CACHE_DIR, "cache-dir", "DIR", "where the cache is" },
	{ 0 },
};

void uprobes_set_mode(struct uprobes_options *options, int key, struct error *error)
{
	if (options->mode && options->mode != key)
		fail_usage(error, "listing, adding, deleting and the cache's options exclude each "
				  "other; give one");
	options->mode = key;
}

void uprobes_option(struct uprobes_options *options, int key, const char *value,
		    struct error *error)
{
	switch (key) {
	case 'C': options->demangle = true; break;
	case KEY_UNWIND:
		options->unwind_kb = DEFAULT_UNWIND_KB;
		if (value)
			cli_number("--unwind", value, 1, MAX_UNWIND_KB, &options->unwind_kb, error);
		break;
	case KEY_GROUP: options->group = value; break;
	case KEY_CACHE_DIR: options->cache_directory = value; break;
	case KEY_ADD:
	case KEY_DELETE: uprobes_set_mode(options, key, error); break;
	default: probe_option(&options->probes, key, value, error);
	}
}

static bool check_mode(const struct uprobes_options *options, struct error *error)
{
	const struct probe_options *probes = &options->probes;

	if (options->group && options->mode != KEY_ADD && options->mode != KEY_DELETE)
		return fail_usage(error, "--group is for --add and --del");
	if (options->mode && (options->unwind_kb || probes->filter || probe_is_timed(probes) ||
			      probes->folded || probes->stacks || probes->session.count))
		return fail_usage(error, "filters, stacks, counts and times are for tracing only");
	return true;
}

static bool open_searches(struct uprobes_options *options, struct error *error)
{
	const struct selection *selection = &options->probes.session.selection;
	const struct ids *pids = selection->pids.count ? &selection->pids : &selection->tids;
	bool by_container = selection->containers.count;

	if (by_container)
		pids = &selection->containers;
	for (size_t i = 0; i < MAX(pids->count, 1); i++)
		if (!file_search_open(APPEND(options->searches, options->search_count),
				      pids->count ? pids->items[i] : 0, by_container,
				      selection->command, error))
			return false;
	return true;
}

bool uprobes_options_finish(struct uprobes_options *options, struct error *error)
{
	options->probes.stacks |= options->unwind_kb && !probe_wants_stack(&options->probes);
	if (error->status || !check_mode(options, error) ||
	    !probe_options_finish(&options->probes, !options->mode, error))
		return false;
	if (options->probes.session.cleanup)
		options->mode = KEY_CLEANUP;
	return open_searches(options, error);
}

/* Among several processes, it is enough that one has the file. */
bool uprobes_locate(const struct uprobes_options *options, const char *name, struct binaries *found,
		    struct error *error)
{
	struct error first = { 0 };

	for (size_t i = 0; i < options->search_count; i++)
		file_search_locate(&options->searches[i], name, found, &first);
	return found->count || error_adopt(error, &first);
}
