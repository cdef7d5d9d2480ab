/* A probe as the user defines it. */
#pragma once

#include "uprobes/options.h"

struct definition {
	bool is_return, has_kind; /* a bare %NAME has the kind that it was saved with */
	char *group, *alias;
	char *target;		/* may be NULL for a saved definition */
	char *symbol, *version; /* the symbol is NULL if an offset was given */
	uint64_t file_offset;
	bool is_literal, is_saved;
	char *arguments;
};

bool definition_parse(struct definition *definition, const char *text, struct error *error);
void definition_free(struct definition *definition);
