#include "tracefs/kprobes.h"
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

static const struct form *forms_of(const struct kprobe *probe)
{
	return probe->is_return ? return_forms : entry_forms;
}

static char *describe(const struct kprobe *probe, const struct form *form, const char *event)
{
	return text_format("%s:%s %s%s%s%s", form->kind, event, probe->function, form->offset,
			   *probe->fetches ? " " : "", probe->fetches);
}

/* The function is missing, exists twice or cannot be probed, or the syntax is too new. */
static bool is_refusal(int cause)
{
	return cause == ENOENT || cause == EADDRNOTAVAIL || cause == EINVAL || cause == EILSEQ ||
	       cause == EPERM;
}

const char *kprobes_add(struct kprobes *kprobes, const struct kprobe *probe, struct error *error)
{
	const struct instance *instance = kprobes->instance;
	/* The kernel's count of misses names events without their group, so the name repeats it. */
	AUTO_FREE char *event =
		text_format("%s/%s%zu_%s", instance->name, probe->label, kprobes->events.count,
			    instance->name + strlen(RUN_PREFIX));

	if (!tracefs_has(instance->tracefs, KPROBES))
		return NULL;
	for (const struct form *form = forms_of(probe); form->kind; form++) {
		AUTO_FREE char *definition = describe(probe, form, event);
		struct error refusal = { 0 };

		if (probe_define(instance->tracefs, KPROBES, definition, &refusal))
			return strings_take(&kprobes->events, text_copy(event));
		if (!is_refusal(errno)) {
			error_adopt(error, &refusal);
			break;
		}
	}
	return NULL;
}

void kprobe_print(struct buffer *out, const struct kprobe *probe)
{
	AUTO_FREE char *event = text_format(RUN_PREFIX "RUN/%s", probe->label);
	AUTO_FREE char *definition = describe(probe, forms_of(probe), event);

	buffer_printf(out, "%s\n", definition);
}

uint64_t kprobes_missed(const struct kprobes *kprobes)
{
	uint64_t missed = 0;

	for (size_t i = 0; i < kprobes->events.count; i++)
		missed += kprobe_misses(kprobes->instance->tracefs,
					base_name(kprobes->events.items[i]));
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
