/* A probe as the user defines it. Parsing looks at no file. */
#pragma once

#include "base/base.h"

struct definition {
	bool is_return;
	bool has_kind; /* a bare %NAME has none, and takes the kind that it was saved with */
	char *group, *alias;
	char *target;		/* NULL if none was given */
	char *symbol, *version; /* the symbol is NULL if an offset was given */
	uint64_t file_offset;
	bool is_literal, is_saved;
	char *arguments;
};

/*
 * After p: or r:, a definition can be read in two ways. The long reading needs a target, which may
 * hold spaces. In the short reading the target is optional, and the first space ends the function.
 */
enum reading { LONG_READING, SHORT_READING };

bool definition_parse(struct definition *definition, const char *text, enum reading reading,
		      struct error *error);
void definition_free(struct definition *definition);
