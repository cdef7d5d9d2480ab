#include "uprobes/options.h"

enum { DEFAULT_UNWIND_KB = 8, MAX_UNWIND_KB = 64 };

void flag_mode(const struct flag_use *use)
{
	const char **mode = use->to;

	if (*mode && strcmp(*mode, use->flag->name) != 0)
		fail_usage(use->error, "listing, adding, deleting and the cache's options exclude "
				       "each other; give one");
	*mode = use->flag->name;
}

static void set_unwind(const struct flag_use *use)
{
	*(uint64_t *)use->to = DEFAULT_UNWIND_KB;
	if (use->value)
		flag_number(use);
}

#define SETS(member) FLAG_SETS(struct uprobes_options, member)
#define PARSES(member, parser) FLAG_PARSES(struct uprobes_options, member, parser)

const struct flag uprobes_flags[] = {
	{ 0, "unwind", "[=KB]", "walk this much stack (8) without frame pointers",
	  PARSES(unwind_kb, set_unwind), 1, MAX_UNWIND_KB },
	{ 'C', "demangle", NULL, "show C++ and Rust names as in the source", SETS(demangle) },
	{ 0, "add", NULL, "define persistent events, for perf or trace-cmd",
	  PARSES(mode, flag_mode) },
	{ 0, "group", "NAME", "the group to add them to", SETS(group) },
	{ 0, "del", NULL, "delete persistent events", PARSES(mode, flag_mode) },
	{ 0, "cache-dir", "DIR", "where the cache is", SETS(cache_directory) },
	{ 0 },
};

static bool check_mode(const struct uprobes_options *options, struct error *error)
{
	const struct probe_options *probes = &options->probes;

	if (options->group && !uprobes_mode_is(options, "add") && !uprobes_mode_is(options, "del"))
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
	return check_mode(options, error) &&
	       probe_options_finish(&options->probes, !options->mode, error) &&
	       open_searches(options, error);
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
