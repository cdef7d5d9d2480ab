/*
 * A fetch that meets a page which userfaultfd has yet to fill waits for it, and holds a lock that
 * every hit on that CPU needs. If the thread that fills pages then hits a probe, both wait for
 * good. So no fetch may stray from its value while a process that maps a probed file has a
 * userfaultfd.
 *
 * The kernel does not tell when one is made, so we keep searching the processes' descriptors, in
 * short turns with long rests between them.
 */
#include "uprobes/uprobes.h"

#include <dirent.h>

#define TURN (2 * MILLISECOND)

enum { RESTS_PER_TURN = 100 };

struct userfault_watch {
	struct trace *trace;
	const struct binaries *binaries;
	const char *fetch; /* one that is a danger, or NULL if there is nothing to watch for */
	uint64_t resume_at;
	struct descriptor_search {
		struct ids left; /* the processes after this one */
		pid_t pid;
		DIR *descriptors;
	} traced, all;
};

/* What the plan fetches that may run past its own end, or NULL. */
static const char *find_straying_fetch(const struct plan *plan, const struct probe_options *options)
{
	for (size_t i = 0; i < plan->layout_count; i++) {
		const struct record_layout *layout = plan->layouts[i];

		FOR_EACH(const struct value *, value, layout->values, layout->value_count)
			if (value_is_read_in_bulk(value))
				return value->label;
	}
	return probe_wants_stack(options) ? "the stack" : NULL;
}

/* Looks at one descriptor, or moves on to the next process. Returns the PID if it has found one. */
static pid_t take_step(struct descriptor_search *search, const struct binaries *binaries)
{
	if (!search->descriptors) {
		search->pid = search->left.items[--search->left.count];
		search->descriptors = opendir(PROC_PATH(process_live_thread(search->pid), "fd"));
		return 0;
	}
	const struct dirent *entry = readdir(search->descriptors);
	AUTO_FREE char *file = entry ? read_link(dirfd(search->descriptors), entry->d_name) : NULL;
	bool has_one = file && strcmp(file, "anon_inode:[userfaultfd]") == 0;

	if (!entry || has_one) {
		closedir(search->descriptors);
		search->descriptors = NULL;
	}
	return has_one && process_maps_any(search->pid, binaries) ? search->pid : 0;
}

static bool is_over(const struct descriptor_search *search)
{
	return !search->descriptors && !search->left.count;
}

/* Goes on until `deadline`. A search that is over starts again: among `chosen`, or if NULL, all. */
static pid_t search_on(struct descriptor_search *search, const struct ids *chosen,
		       const struct binaries *binaries, uint64_t deadline)
{
	pid_t found = 0;

	if (is_over(search)) {
		free(search->left.items);
		search->left = chosen ? (struct ids){ 0 } : process_list();
		for (size_t i = 0; chosen && i < chosen->count; i++)
			*APPEND(search->left.items, search->left.count) = chosen->items[i];
	}
	while (!found && !is_over(search) && monotonic_now() < deadline)
		found = take_step(search, binaries);
	return found;
}

static char *describe_danger(const struct userfault_watch *watch, const char *outcome, pid_t pid)
{
	return text_format(
		"%s: process %d has a userfaultfd, and fetching %s can read past its end, "
		"into a page that would deadlock that process; fetch only numbers, or "
		"take the risk with --unsafe",
		outcome, pid, watch->fetch);
}

static void keep_watch(void *context, uint64_t horizon)
{
	struct userfault_watch *watch = context;
	struct session *session = watch->trace->session;
	uint64_t start = monotonic_now();

	(void)horizon;
	if (!watch->fetch || start < watch->resume_at)
		return;
	/* The traced processes have a search of their own, so that they never wait for the rest. */
	pid_t pid = search_on(&watch->traced, &session->tasks.table.roots, watch->binaries,
			      start + TURN / 2);

	if (!pid)
		pid = search_on(&watch->all, NULL, watch->binaries, start + TURN);
	watch->resume_at = start + RESTS_PER_TURN * MIN(monotonic_now() - start, TURN);
	if (!pid)
		return;
	AUTO_FREE char *danger = describe_danger(watch, "all probes were disarmed", pid);

	watch->fetch = NULL;
	trace_give_up(watch->trace, danger, "the trace ends here");
}

bool watch_for_userfaults(struct trace *trace, const struct file_plan *plan, struct error *error)
{
	struct userfault_watch *watch = allocate(1, sizeof(*watch));

	*watch = (struct userfault_watch){ trace, .binaries = &plan->binaries };
	watch->fetch =
		trace->options->unsafe ? NULL : find_straying_fetch(&plan->plan, trace->options);
	session_observe(trace->session,
			(struct session_observer){ watch, .after_round = keep_watch });

	pid_t pid = watch->fetch ? search_on(&watch->all, NULL, watch->binaries, UINT64_MAX) : 0;
	AUTO_FREE char *danger = pid ? describe_danger(watch, "refusing to trace", pid) : NULL;

	return !danger || fail(error, "%s", danger);
}
