/* The options that uprobe and sdtprobe share. */
#pragma once

#include "session/options.h"
#include "symbols/locate.h"

enum {
	KEY_FILTER = KEY_AFTER_SESSION,
	KEY_COMPAT,
	KEY_STRING_SIZE,
	KEY_FOLDED,
	KEY_LATENCY,
	KEY_SLOWER,
	KEY_UNSAFE,
	KEY_ADD,
	KEY_DELETE,
	KEY_GROUP,
	KEY_CACHE_DIR,
	KEY_AFTER_PROBES,
};

struct probe_options {
	struct cli cli;
	struct session_options session;
	bool compat;
	const char *filter, *group, *cache_directory;
	uint64_t string_size, threshold;
	bool stacks, folded, latency, slower, unsafe;

	/* What to do instead of tracing: the key of that flag, or 0. */
	int mode;

	/* Where to look for files: one view for each process or container named, else our own. */
	struct file_search *views;
	size_t view_count;
};

extern const struct flag probe_flags[];

/* Takes any key of probe_flags, session_flags or table_flags. */
void probe_option(struct probe_options *options, int key, struct error *error);
void probe_set_mode(struct probe_options *options, int key, struct error *error);
bool probe_options_finish(struct probe_options *options, struct error *error);

static inline bool probe_is_timed(const struct probe_options *options)
{
	return options->latency || options->slower;
}

/* Adds what `name` means in each view. */
bool probe_locate(const struct probe_options *options, const char *name, struct binaries *found,
		  struct error *error);

/* Cuts a name off the text: up to the closing quote if it starts with one, else `length` bytes. */
char *take_name(const char **cursor, size_t length, bool *quoted, struct error *error);
