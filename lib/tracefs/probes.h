/* The kernel's lists of probe definitions. They are global, and outlive whoever wrote them. */
#pragma once

#include "base/base.h"

#define KPROBES "kprobe_events"
#define UPROBES "uprobe_events"
#define EPROBES "dynamic_events" /* it lists the other two kinds as well */

/* One line of a list: "p:GROUP/EVENT PLACE ARGUMENTS". */
struct defined_probe {
	bool is_return, shares_event; /* with other sites */
	const char *group, *event, *place, *arguments;
};

struct probe_list {
	struct defined_probe *items;
	size_t count;
	char *text;
};

struct probe_list probes_list(int tracefs, const char *list);
void probe_list_free(struct probe_list *list);
#define AUTO_PROBE_LIST __attribute__((cleanup(probe_list_free)))

/*
 * While kernel.ftrace_enabled is 0, a kprobe is accepted and never fires, and the kernel loses
 * count of it: once the sysctl is 1 again, the next kprobe shuts ftrace down until the next boot.
 * So probe_define() and instance_set_event() refuse one then, with EPERM and this message.
 */
#define KPROBES_ARE_OFF                                                                            \
	"kprobes are switched off; turn them on with: sysctl kernel.ftrace_enabled=1"
bool ftrace_is_off(void);

/* `event` is "GROUP/EVENT". The definition is "PLACE ARGUMENTS" of its first site, or NULL. */
char *probe_definition(int tracefs, const char *list, const char *event);
bool probe_is_defined(int tracefs, const char *list, const char *event);

/*
 * On refusal, errno is the kernel's and the message quotes its error_log. A kernel that defines
 * the event under another name counts as refusing with EINVAL, and that event is deleted.
 */
bool probe_define(int tracefs, const char *list, const char *definition, struct error *error);

/* Deletes all sites of an event. Some kernels crash if one of several is still enabled. */
bool probe_delete(int tracefs, const char *list, const char *group, const char *event);

/* The maxactive for each of so many kretprobes: 4,096, or what their share of a budget holds. */
uint32_t kretprobe_maxactive(size_t kretprobe_count);
