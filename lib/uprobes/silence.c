/* Why may no probe have fired? Most often the process runs another file than the probed one. */
#include "uprobes/uprobes.h"

enum { MAX_COMPARISONS = 9 };

/*
 * We only predicted which libraries a command would load. It is looked at less and less often. It
 * may be a launcher with libraries of its own, so the hint waits for a silence.
 */
static void compare_with_mapped(void *context, uint64_t horizon)
{
	struct file_trace *files = context;
	const struct binaries *binaries = &files->plan->binaries;
	pid_t pid = files->trace.session->command.pid;

	(void)horizon;
	if (!pid || files->comparisons >= MAX_COMPARISONS || monotonic_now() < files->compare_at ||
	    !files->trace.session->tasks.can_read_proc)
		return;
	files->compare_at = monotonic_now() + (10 * MILLISECOND << files->comparisons++);
	if (!process_is_alive(pid))
		return;
	free(files->other_file_hint);
	files->other_file_hint = NULL;
	for (size_t i = 0; i < binaries->count && !files->other_file_hint; i++) {
		AUTO_FREE char *other = process_maps_instead(pid, binaries->items[i]);

		if (other)
			files->other_file_hint = text_format(
				"the command has loaded %s, and not %s; name that file to probe it",
				other, binaries->items[i]->elf.path);
	}
	if (files->other_file_hint && files->comparisons == MAX_COMPARISONS && !files->trace.hits)
		notice("no probe has fired so far: %s", files->other_file_hint);
}

void silence_explain(const struct trace *trace)
{
	const struct file_trace *files = (const struct file_trace *)trace;
	const char *path = file_site_of(files->plan->plan.sites[0])->path;

	if (files->other_file_hint)
		notice("no probe fired: %s", files->other_file_hint);
	else if (files->without_file)
		notice("no probe fired: process %d had not loaded %s; list its files with: nsmap "
		       "maps -p %d",
		       files->without_file, path, files->without_file);
	else
		notice("no probe fired: %s", files->silence);
}

static pid_t find_process_without_file(const struct file_plan *plan,
				       const struct uprobes_options *options)
{
	FOR_EACH(const struct file_search *, search, options->searches, options->search_count)
		for (size_t i = 0; i < search->processes.count; i++)
			if (process_maps_any(search->processes.items[i], &plan->binaries))
				return 0;
	return plan->binaries.count ? options->searches[0].root.pid : 0;
}

void silence_watch(struct file_trace *files)
{
	files->without_file = find_process_without_file(files->plan, files->options);
	session_observe(files->trace.session,
			(struct session_observer){ files, .after_round = compare_with_mapped });
}
