#include "probes/near.h"

#include <ctype.h>

enum { MAX_SUGGESTIONS = 5, MAX_SUGGESTED_LENGTH = 120 };

/* Whether at most `edits` letters need adding, dropping or changing. */
static bool is_near(const char *a, const char *b, int edits)
{
	for (; *a && tolower((unsigned char)*a) == tolower((unsigned char)*b); a++)
		b++;
	if (!*a && !*b)
		return true;
	return edits &&
	       ((*a && is_near(a + 1, b, edits - 1)) || (*b && is_near(a, b + 1, edits - 1)) ||
		(*a && *b && is_near(a + 1, b + 1, edits - 1)));
}

static enum likeness likeness(const char *asked, const char *name)
{
	const char *rest = name, *last_part = strrchr(asked, ':') ? strrchr(asked, ':') + 1 : asked;

	if (skip(&rest, asked) && (*rest == '.' || starts_with(rest, " [clone ")))
		return CLONE;
	if (is_near(asked, name, 1))
		return ONE_EDIT;
	if (strlen(asked) > 4 && is_near(asked, name, 2))
		return TWO_EDITS;
	/* A mangled name, or one with its package, contains the plain one. */
	return strlen(last_part) > 2 && strstr(name, last_part) ? CONTAINS : UNLIKE;
}

void near_names_consider(struct near_names *near, const char *name)
{
	bool is_short = strnlen(name, MAX_SUGGESTED_LENGTH + 1) <= MAX_SUGGESTED_LENGTH;
	enum likeness like = is_short ? likeness(near->asked, name) : UNLIKE;

	if (like == UNLIKE || like < near->best)
		return;
	if (like > near->best)
		strings_free(&near->names);
	near->best = like;
	if (near->names.count < MAX_SUGGESTIONS && !strings_contain(&near->names, name))
		strings_take(&near->names, text_copy(name));
}

void near_names_finish(struct near_names *near, struct buffer *message)
{
	const char *lead =
		near->best == CLONE
			? "; the compiler made clones of it, whose arguments may differ: "
			: "; near names: ";

	for (size_t i = 0; i < near->names.count; i++)
		buffer_printf(message, "%s%s", i ? ", " : lead, near->names.items[i]);
	strings_free(&near->names);
}
