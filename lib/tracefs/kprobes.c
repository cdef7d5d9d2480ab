#include "tracefs/kprobes.h"
#include "arch/arch.h"
#include "tracefs/probes.h"
#include "tracefs/sweep.h"
#include "tracefs/tracefs.h"

struct form {
	const char *kind, *offset;
};

/* Some kernels refuse a function's first instruction, which is a nop that ftrace has reserved. */
static const struct form entry_forms[] = { { "p", "" }, { "p", "+4" }, { 0 } };

/* A sleeping call holds a slot, and the default is only a few. Before Linux 4.12 it is fixed. */
static const struct form return_forms[] = { { "r4096", "" }, { "r", "" }, { 0 } };

const char *argument_register(size_t number)
{
	return OWN_MACHINE->c_calls.arguments[number - 1];
}

static const struct form *forms_of(const struct kprobe *probe)
{
	return probe->is_return ? return_forms : entry_forms;
}

static char *place_of(const struct kprobe *probe, const struct form *form)
{
	return text_format("%s%s%s%s", probe->function, form->offset, *probe->fetches ? " " : "",
			   probe->fetches);
}

/* The function is missing, exists twice or cannot be probed, or the syntax is too new. */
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
	const char *event = NULL;

	if (!tracefs_has(instance->tracefs, KPROBES))
		return NULL;
	for (const struct form *form = forms_of(probe); form->kind && !event && !error->status;
	     form++) {
		AUTO_FREE char *place = place_of(probe, form);

		event = kprobe_define(instance, defined, form->kind, probe->label, place, error);
	}
	return event;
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
	AUTO_FREE char *place = place_of(probe, forms_of(probe));

	buffer_printf(out, "%s:" SESSION_PREFIX "RUN/%s %s\n", forms_of(probe)->kind, probe->label,
		      place);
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
