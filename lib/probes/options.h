/* The options of every tracer that takes definitions. */
#pragma once

#include "session/options.h"

enum {
	KEY_FILTER = KEY_AFTER_SESSION,
	KEY_STRING_SIZE,
	KEY_FOLDED,
	KEY_LATENCY,
	KEY_SLOWER,
	KEY_UNSAFE,
	KEY_AFTER_PROBES,
};

struct probe_options {
	struct cli cli;
	struct session_options session;
	const char *filter;
	uint64_t string_size, threshold;
	bool stacks, folded, latency, slower, unsafe;
};

extern const struct flag probe_flags[];

/* Takes any key of probe_flags, session_flags or table_flags. */
void probe_option(struct probe_options *options, int key, const char *value, struct error *error);

/* With `takes_filter`, a last operand that begins like a comparison is the filter. */
bool probe_options_finish(struct probe_options *options, bool takes_filter, struct error *error);

bool probe_is_timed(const struct probe_options *options);
bool probe_wants_stack(const struct probe_options *options);
