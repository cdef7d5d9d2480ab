#include "tracefs/instance.h"
#include "tracefs/sweep.h"
#include "tracefs/tracefs.h"

enum { DEFAULT_KB_PER_CPU = 8 * 1024, DEFAULT_KB_TOTAL = 128 * 1024 };

/*
 * An instance starts with a copy of the top level's options, whatever someone set there. Only
 * with `overwrite` does the stream show where events were lost.
 */
#define OPTIONS                                                                                    \
	"overwrite context-info nostacktrace nouserstacktrace noblock nolatency-format "           \
	"noirq-info norecord-tgid noraw nohex nobin nofields noverbose noevent-fork "              \
	"nopause-on-trace nocopy_trace_marker"

/* trace_options lists each option that the kernel has, after "no" if it is off. */
static bool set_options(const struct instance *instance, struct error *error)
{
	AUTO_FREE char *listed = read_file(instance->directory, "trace_options");

	if (!listed)
		return fail_errno(error, "cannot read trace_options in tracefs");
	for (char *rest = listed, *option; (option = next_line(&rest));) {
		AUTO_FREE char *opposite = starts_with(option, "no")
						   ? text_format(" %s ", option + 2)
						   : text_format(" no%s ", option);

		if (strstr(" " OPTIONS " ", opposite) &&
		    !instance_set(instance, "trace_options", opposite, error))
			return false;
	}
	return true;
}

/* sysconf() may count only the CPUs that we may run on, and each one gets a buffer. */
static size_t count_online_cpus(void)
{
	AUTO_FREE char *stat = read_file(AT_FDCWD, "/proc/stat");
	size_t count = 0;

	for (const char *at = stat; at && (at = strstr(at + 1, "\ncpu"));)
		count++;
	return MAX(count, 1);
}

static bool configure(const struct instance *instance, uint64_t buffer_kb, struct error *error)
{
	uint64_t share = DEFAULT_KB_TOTAL / count_online_cpus();
	AUTO_FREE char *size =
		text_format("%" PRIu64, buffer_kb ? buffer_kb : MIN(share, DEFAULT_KB_PER_CPU));

	/* A kernel without this folder also sends uprobe events to the top-level buffer. */
	if (!tracefs_has(instance->directory, "options"))
		return fail(error, "this kernel's trace instances share their options; Linux 4.4 "
				   "or later is needed");
	if (!set_options(instance, error) || !instance_set(instance, "trace_clock", "mono", error))
		return false;
	if (!tracefs_write(instance->directory, "buffer_size_kb", size))
		return fail_errno(
			error, "cannot get %s KB of buffer for each CPU; try a smaller -b", size);
	/* By default poll() waits until a buffer is half full. */
	return !tracefs_has(instance->directory, "buffer_percent") ||
	       instance_set(instance, "buffer_percent", "0", error);
}

bool instance_create(struct instance *instance, uint64_t buffer_kb, struct error *error)
{
	*instance =
		(struct instance){ .tracefs = tracefs_open(error), .directory = -1, .claim = -1 };
	if (instance->tracefs < 0)
		return false;
	sweep(instance->tracefs, NULL);

	snprintf(instance->name, sizeof(instance->name), RUN_PREFIX "%d_%08" PRIx32, getpid(),
		 (uint32_t)random_number());
	instance->claim = name_claim(instance->tracefs, instance->name);
	if (instance->claim < 0)
		return fail_errno(error, "cannot claim a name in tracefs");
	if (!watcher_start(&instance->watcher, instance->tracefs, instance->claim, instance->name,
			   error))
		return false;

	AUTO_FREE char *path = text_format("instances/%s", instance->name);

	if (mkdirat(instance->tracefs, path, 0700) != 0 ||
	    (instance->directory = openat(instance->tracefs, path, O_RDONLY | O_CLOEXEC)) < 0)
		return fail_errno(error, "cannot create a trace instance");
	return configure(instance, buffer_kb, error);
}

void instance_destroy(struct instance *instance, struct error *error)
{
	close_variable(&instance->directory);
	/* The watcher makes the first attempt, so a kill -9 now does not interrupt the work. */
	watcher_stop(&instance->watcher);
	if (instance->claim >= 0 && !name_remove(instance->tracefs, instance->name))
		fail_errno(error, "cannot remove %s from tracefs; try --cleanup later",
			   instance->name);
	close_variable(&instance->claim);
	close_variable(&instance->tracefs);
}

bool instance_set(const struct instance *instance, const char *file, const char *text,
		  struct error *error)
{
	return tracefs_write(instance->directory, file, text) ||
	       fail_errno(error, "cannot write to %s in tracefs", file);
}

bool instance_set_event(const struct instance *instance, const char *event, const char *file,
			const char *text, struct error *error)
{
	AUTO_FREE char *path = text_format("events/%s/%s", event, file);

	return instance_set(instance, path, text, error);
}
