/* A marker as the user names it. */
#pragma once

#include "uprobes/options.h"

struct wanted {
	char *group; /* for --add */
	char *provider, *name;
	char *file; /* or build id; NULL if none was given */
	bool file_is_literal;
	const char *arguments;
};

bool wanted_parse(struct wanted *wanted, const char *text, struct error *error);
void wanted_free(struct wanted *wanted);
#define AUTO_WANTED __attribute__((cleanup(wanted_free)))
bool wanted_is_pattern(const struct wanted *wanted);
bool wanted_matches(const struct wanted *wanted, const char *provider, const char *name);
