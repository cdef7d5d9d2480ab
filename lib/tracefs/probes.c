#include "tracefs/probes.h"
#include "base/dictionary.h"
#include "tracefs/tracefs.h"

/* A call that sleeps keeps its slot in a kretprobe, and by default there are only a few. */
enum { MOST_SLOTS = 4096, FEWEST_SLOTS = 16, SLOT_BYTES = 64, BYTES_OF_ALL_SLOTS = 8 * MIB };

struct probe_list probes_list(int tracefs, const char *list)
{
	struct probe_list probes = { .text = read_file(tracefs, list) };
	AUTO_DICTIONARY struct dictionary first_sites = { 0 };

	for (char *rest = probes.text, *line; (line = next_line(&rest));) {
		/* A return kprobe reads back with its number of slots: "r4096:". */
		struct defined_probe probe = { .is_return = *strsep(&line, ":") == 'r' };

		probe.group = strsep(&line, "/");
		probe.event = strsep(&line, " ");
		probe.place = strsep(&line, " ");
		probe.arguments = line ? line : "";
		if (probe.place)
			*APPEND(probes.items, probes.count) = probe;
	}
	FOR_EACH(struct defined_probe *, probe, probes.items, probes.count) {
		struct key name = { .text = probe->group, .length = probe->place - probe->group };
		struct defined_probe *first = dictionary_get(&first_sites, name);

		if (first)
			first->shares_event = probe->shares_event = true;
		else
			dictionary_put(&first_sites, name, probe);
	}
	return probes;
}

void probe_list_free(struct probe_list *list)
{
	free(list->items);
	free(list->text);
}

char *probe_definition(int tracefs, const char *list, const char *event)
{
	AUTO_FREE char *text = read_file(tracefs, list), *word = text_format(":%s ", event);
	const char *at = text ? strstr(text, word) : NULL;

	return at && skip(&at, word) ? text_slice(at, strcspn(at, "\n")) : NULL;
}

bool probe_is_defined(int tracefs, const char *list, const char *event)
{
	AUTO_FREE char *definition = probe_definition(tracefs, list, event);

	return definition;
}

bool ftrace_is_off(void)
{
	AUTO_FREE char *enabled = read_file(AT_FDCWD, "/proc/sys/kernel/ftrace_enabled");

	return enabled && *enabled == '0';
}

/* An entry reads "[TIME] trace_uprobe: error: REASON\n  Command: DEFINITION\n". */
static char *logged_reason(int tracefs, const char *definition)
{
	AUTO_FREE char *log = read_file(tracefs, "error_log");
	/* The log leaves out the probe's kind, and may cut the rest. */
	AUTO_FREE char *name = text_slice(definition, strcspn(definition, " "));
	const char *reason = NULL, *latest = NULL;

	for (char *rest = log, *line; (line = next_line(&rest));) {
		const char *found = strstr(line, "error: ");

		if (found)
			latest = found + strlen("error: ");
		else if (strstr(line, name))
			reason = latest;
	}
	return reason ? text_copy(reason) : NULL;
}

/* The kernel adds a new event at the end of its list, in the group "kprobes" or "uprobes". */
static void delete_stray(int tracefs, const char *list, const char *place)
{
	AUTO_PROBE_LIST struct probe_list probes = probes_list(tracefs, list);
	const char *group = strcmp(list, KPROBES) == 0 ? "kprobes" : "uprobes";

	for (size_t i = probes.count; i > 0; i--) {
		const struct defined_probe *probe = &probes.items[i - 1];

		if (strcmp(probe->group, group) == 0 && strcmp(probe->place, place) == 0) {
			probe_delete(tracefs, list, group, probe->event);
			return;
		}
	}
}

/*
 * Before Linux 4.12, "r4096:GROUP/EVENT SYMBOL" is accepted, but defines kprobes/r_SYMBOL_0. No
 * clean-up would know that event as ours, so it goes at once, and counts as a refusal.
 */
static bool check_name(int tracefs, const char *list, const char *definition, struct error *error)
{
	AUTO_FREE char *copy = text_copy(definition);
	char *rest = copy;

	strsep(&rest, ":");
	const char *event = strsep(&rest, " "), *place = strsep(&rest, " ");

	if (!place || !strchr(event, '/'))
		return true;
	AUTO_FREE char *path = text_format("events/%s", event);

	if (tracefs_has(tracefs, path) || errno != ENOENT)
		return true;
	delete_stray(tracefs, list, place);
	errno = EINVAL;
	return fail(error, "the kernel ignored the name of a probe: %s", definition);
}

bool probe_define(int tracefs, const char *list, const char *definition, struct error *error)
{
	if (strcmp(list, KPROBES) == 0 && ftrace_is_off()) {
		errno = EPERM;
		return fail(error, KPROBES_ARE_OFF);
	}
	if (tracefs_write(tracefs, list, definition))
		return check_name(tracefs, list, definition, error);
	int cause = errno;
	AUTO_FREE char *reason = error ? logged_reason(tracefs, definition) : NULL;

	if (cause == ENODEV && !reason)
		reason = text_copy("no event ids are left; delete unused probes");
	fail(error, "the kernel refused a probe (%s): %s", reason ? reason : strerror(cause),
	     definition);
	errno = cause;
	return false;
}

bool probe_delete(int tracefs, const char *list, const char *group, const char *event)
{
	AUTO_FREE char *line = text_format("-:%s/%s", group, event);

	return tracefs_write(tracefs, list, line);
}

/* The list is as in "0-63". A virtual machine may have far more of these than it has CPUs. */
static uint64_t count_possible_cpus(void)
{
	AUTO_FREE char *list = read_file(AT_FDCWD, "/sys/devices/system/cpu/possible");
	uint64_t last = MAX(sysconf(_SC_NPROCESSORS_CONF), 1) - 1;

	for (const char *at = list; at && scan_number(&at, 10, &last) && *at;)
		at++;
	return last + 1;
}

/* Since Linux 6.7, each possible CPU has a ring of pointers to all slots, a power of two long. */
uint32_t kretprobe_maxactive(size_t kretprobe_count)
{
	uint64_t bytes = kretprobe_count * (SLOT_BYTES + count_possible_cpus() * sizeof(uint64_t));
	uint32_t slots = MOST_SLOTS;

	while (slots > FEWEST_SLOTS && slots * bytes > BYTES_OF_ALL_SLOTS)
		slots /= 2;
	return slots;
}
