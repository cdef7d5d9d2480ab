/* The kprobes of one instance, for a tool that must try which functions this kernel lets it probe.
 */
#pragma once

#include "tracefs/instance.h"

struct kprobes {
	const struct instance *instance;
	struct strings events; /* each is "GROUP/EVENT" */
};

struct kprobe {
	const char *label; /* begins the event's name */
	const char *function, *fetches;
	bool is_return;
};

/*
 * Defines the probe and returns its event. Returns NULL, but no error, if this kernel lacks
 * kprobes, the function or the syntax. A probe on an inlined function is accepted and never fires,
 * so the caller should prove it with an event of its own.
 */
const char *kprobes_add(struct kprobes *kprobes, const struct kprobe *probe, struct error *error);

/* Adds the line that kprobes_add() would try first, for --dry-run. */
void kprobe_print(struct buffer *out, const struct kprobe *probe);

/* How often any of the probes could not fire, in any process. */
uint64_t kprobes_missed(const struct kprobes *kprobes);

/*
 * The name that `symbols`, the text of /proc/kallsyms, gives a function. A compiler may have made
 * that "NAME.isra.0", with other arguments. Returns NULL if there is none; the caller frees it.
 */
char *kernel_function(const char *symbols, const char *name);
