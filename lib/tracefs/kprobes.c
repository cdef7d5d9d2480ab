#include "tracefs/kprobes.h"
#include "arch/arch.h"
#include "tracefs/probes.h"
#include "tracefs/sweep.h"
#include "tracefs/tracefs.h"

/* A call that sleeps keeps its slot in a kretprobe, and by default there are only a few. */
enum { MOST_SLOTS = 4096, FEWEST_SLOTS = 16, SLOT_BYTES = 64, BYTES_OF_ALL_SLOTS = 8 * MIB };

/* No tool that calls kprobe_add() has more. */
enum { ADDED_KRETPROBES = 4 };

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

const char *argument_register(size_t number)
{
	return OWN_MACHINE->c_calls.arguments[number - 1];
}

static char *kind_of(const struct kprobe *probe)
{
	return probe->is_return ? text_format("r%" PRIu32, kretprobe_maxactive(ADDED_KRETPROBES))
				: text_copy("p");
}

static char *place_of(const struct kprobe *probe, const char *offset)
{
	return text_format("%s%s%s%s", probe->function, offset, *probe->fetches ? " " : "",
			   probe->fetches);
}

/* The function is missing, exists twice or cannot be probed, the syntax is too new, or ftrace is
 * off. */
static bool is_refusal(int cause)
{
	return cause == ENOENT || cause == EADDRNOTAVAIL || cause == EINVAL || cause == EILSEQ ||
	       cause == EPERM;
}

const char *kprobe_define(const struct instance *instance, struct strings *defined,
			  const char *kind, const char *label, const char *place,
			  struct error *error)
{
	/* The kernel's count of misses names events without their group, so the name repeats it. */
	AUTO_FREE char *event = text_format("%s/%s%zu_%s", instance->name, label, defined->count,
					    instance->name + strlen(SESSION_PREFIX));
	AUTO_FREE char *definition = text_format("%s:%s %s", kind, event, place);
	struct error refusal = { 0 };
	const char *list = strcmp(kind, EPROBE) == 0 ? EPROBES : KPROBES;

	if (probe_define(instance->tracefs, list, definition, &refusal))
		return strings_take(defined, text_copy(event));
	if (!is_refusal(errno))
		error_adopt(error, &refusal);
	return NULL;
}

const char *kprobe_add(const struct instance *instance, struct strings *defined,
		       const struct kprobe *probe, struct error *error)
{
	AUTO_FREE char *kind = kind_of(probe), *place = place_of(probe, "");

	if (!tracefs_has(instance->tracefs, KPROBES))
		return NULL;
	const char *event = kprobe_define(instance, defined, kind, probe->label, place, error);

	if (event || error->status)
		return event;
	/* Before Linux 4.12, maxactive is fixed. */
	if (probe->is_return)
		return kprobe_define(instance, defined, "r", probe->label, place, error);

	/* Some kernels refuse a function's first instruction, a nop that ftrace has reserved. */
	AUTO_FREE char *past_nop = place_of(probe, "+4");

	return kprobe_define(instance, defined, kind, probe->label, past_nop, error);
}

/*
 * Deleting the probe would empty the buffer. And before Linux 5.5, disabling a kprobe and soon
 * enabling another at its address leaves half a jump there, which crashes the kernel. So it is only
 * silenced, unless the kernel has a file that came with 5.7.
 */
bool kprobe_retire(const struct instance *instance, const char *event, struct error *error)
{
	if (tracefs_has(instance->directory, "set_event_notrace_pid"))
		return instance_set_event(instance, event, "enable", "0", error);
	return instance_set_event(instance, event, "filter", "common_pid < 0", error);
}

void kprobe_print(struct buffer *out, const struct kprobe *probe)
{
	AUTO_FREE char *kind = kind_of(probe), *place = place_of(probe, "");

	buffer_printf(out, "%s:" SESSION_PREFIX "RUN/%s %s\n", kind, probe->label, place);
}

uint64_t kprobes_missed(const struct instance *instance, const struct strings *defined)
{
	uint64_t missed = 0;

	for (size_t i = 0; i < defined->count; i++)
		missed += kprobe_misses(instance->tracefs, base_name(defined->items[i]));
	return missed;
}

char *kernel_function(const char *symbols, const char *name)
{
	AUTO_FREE char *key = text_format(" %s", name);

	for (const char *at = strstr(symbols, key); at; at = strstr(at + 1, key)) {
		char *found = text_slice(at + 1, strcspn(at + 1, SPACES));
		const char *suffix = found + strlen(name);

		/* These two are only pieces of a function. */
		if (!*suffix ||
		    (*suffix == '.' && !strstr(suffix, ".cold") && !strstr(suffix, ".part")))
			return found;
		free(found);
	}
	return NULL;
}
