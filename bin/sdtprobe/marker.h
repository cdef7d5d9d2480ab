/* Markers as the user names them, perhaps with globs. */
#pragma once

#include "uprobes/options.h"

struct marker_pattern {
	char *group; /* for --add */
	char *provider, *name;
	char *file; /* or build id; NULL if none was given */
	bool file_is_literal;
	const char *arguments;
};

bool pattern_parse(struct marker_pattern *pattern, const char *text, struct error *error);
void pattern_free(struct marker_pattern *pattern);
#define AUTO_PATTERN __attribute__((cleanup(pattern_free)))
bool pattern_is_glob(const struct marker_pattern *pattern);
bool pattern_matches(const struct marker_pattern *pattern, const char *provider, const char *name);
