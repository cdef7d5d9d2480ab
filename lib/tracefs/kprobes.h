/* Kprobes for a tool that must try which functions this kernel lets it probe. */
#pragma once

#include "tracefs/instance.h"

#define EPROBE "e" /* the kind of a probe on another event */

struct kprobe {
	const char *label; /* begins the event's name */
	const char *function, *fetches;
	bool is_return;
};

/*
 * Defines a probe in the instance's group, adds its "GROUP/EVENT" to `defined` and returns that.
 * Returns NULL, but no error, if this kernel lacks the function or the syntax. A probe on an
 * inlined function is accepted and never fires, so the caller should prove it with an event of its
 * own.
 */
const char *kprobe_define(const struct instance *instance, struct strings *defined,
			  const char *kind, const char *label, const char *place,
			  struct error *error);

/* The same, in the first of the forms that this kernel takes. */
const char *kprobe_add(const struct instance *instance, struct strings *defined,
		       const struct kprobe *probe, struct error *error);

/* The maxactive for each of so many kretprobes: 4,096, or what their share of a budget holds. */
uint32_t kretprobe_maxactive(size_t kretprobe_count);

/* The register with a kernel function's argument, counted from 1, without "%". */
const char *argument_register(size_t number);

/* Stops the events of a probe that was only tried. It stays defined until the session ends. */
bool kprobe_retire(const struct instance *instance, const char *event, struct error *error);

/* Adds the line that kprobe_add() would try first, for --dry-run. */
void kprobe_print(struct buffer *out, const struct kprobe *probe);

/* How often any of the probes could not fire, in any process. */
uint64_t kprobes_missed(const struct instance *instance, const struct strings *defined);

/*
 * The name that `symbols`, the text of /proc/kallsyms, gives a function. A compiler may have made
 * that "NAME.isra.0", with other arguments. Returns NULL if there is none; the caller frees it.
 */
char *kernel_function(const char *symbols, const char *name);
