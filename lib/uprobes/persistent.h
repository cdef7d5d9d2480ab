/* --add and --del: persistent events, which outlive us, for perf and trace-cmd to record. */
#pragma once

#include "output/writer.h"
#include "tracefs/probes.h"
#include "uprobes/uprobes.h"

/* Further sites of a name become EVENT_1, EVENT_2... */
bool persistent_add(const struct uprobes_options *options, const struct plan *plan,
		    struct error *error);

/* Each operand is "EVENT", "GROUP/EVENT" or "GROUP:EVENT", and may be a glob. */
bool persistent_delete(const struct uprobes_options *options, struct error *error);

/* Those two look at the events and change them under this lock. Returns what to close. */
int persistent_lock(int tracefs, struct error *error);

/* Where a listed uprobe is. The path is as its author gave it, and may mean nothing now. */
struct probe_place {
	char *path;
	uint64_t file_offset, semaphore_offset;
};

bool probe_place_parse(struct probe_place *place, const char *text);

/* Whether `event` is `name`, or is named as a further site of it would be. */
bool is_numbered_after(const char *event, const char *name);
