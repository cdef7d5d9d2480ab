/* The options of the tracers whose sites are in files. */
#pragma once

#include "loader/locate.h"
#include "probes/definition.h"
#include "probes/options.h"

enum {
	KEY_ADD = KEY_AFTER_PROBES,
	KEY_DELETE,
	KEY_GROUP,
	KEY_CACHE_DIR,
	KEY_UNWIND,
	KEY_AFTER_UPROBES
};

struct uprobes_options {
	struct probe_options probes;
	const char *group, *cache_directory;
	bool demangle;
	uint64_t unwind_kb; /* 0 without --unwind */

	/* What to do instead of tracing: the key of that flag, or 0. */
	int mode;

	/* There is one search for each process or container that was named, else one of our own. */
	struct file_search *searches;
	size_t search_count;
};

extern const struct flag uprobes_flags[];

/* Takes any key of uprobes_flags, or any that probe_option() takes. */
void uprobes_option(struct uprobes_options *options, int key, const char *value,
		    struct error *error);
void uprobes_set_mode(struct uprobes_options *options, int key, struct error *error);
bool uprobes_options_finish(struct uprobes_options *options, struct error *error);

static inline bool uprobes_is_dry(const struct uprobes_options *options)
{
	return options->probes.session.dry_run;
}

/* Adds what `name` means in each search. */
bool uprobes_locate(const struct uprobes_options *options, const char *name, struct binaries *found,
		    struct error *error);
