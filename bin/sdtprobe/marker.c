/* [GROUP/][%][sdt_]PROVIDER:NAME[@FILE|@BUILDID] [ARGUMENT]... */
#include "marker.h"

#include <fnmatch.h>

bool wanted_parse(struct wanted *wanted, const char *text, struct error *error)
{
	const char *at = text + strspn(text, SPACES);
	size_t whole = strcspn(at, "@" SPACES), before_slash = strcspn(at, "/:");

	*wanted = (struct wanted){ 0 };
	if (before_slash < whole && at[before_slash] == '/' && memchr(at, ':', whole)) {
		wanted->group = text_slice(at, before_slash);
		at += before_slash + 1;
	}
	skip(&at, "%");
	/* The kernel's own spelling, with a slash, will do too. */
	wanted->provider = text_slice(at, strcspn(at, ":/@" SPACES));
	at += strlen(wanted->provider);
	if (!*wanted->provider || (!skip(&at, ":") && !skip(&at, "/")) || strchr("@" SPACES, *at))
		return fail_usage(error,
				  "\"%s\" is not a marker: one is named PROVIDER:NAME, as "
				  "python:gc__start is",
				  text);
	wanted->name = text_slice(at, strcspn(at, "@" SPACES));
	at += strlen(wanted->name);
	if (skip(&at, "@"))
		wanted->file = take_name(&at, strcspn(at, SPACES), &wanted->file_is_literal, error);
	if (wanted->file && !*wanted->file)
		return fail_usage(error, "a file or a build id must follow the @ in \"%s\"", text);
	wanted->arguments = at + strspn(at, SPACES);
	return !error->status;
}

void wanted_free(struct wanted *wanted)
{
	free(wanted->group);
	free(wanted->provider);
	free(wanted->name);
	free(wanted->file);
}

bool wanted_is_pattern(const struct wanted *wanted)
{
	return is_glob(wanted->provider) || is_glob(wanted->name);
}

bool wanted_matches(const struct wanted *wanted, const char *provider, const char *name)
{
	const char *bare = wanted->provider;

	return fnmatch(wanted->name, name, 0) == 0 &&
	       (fnmatch(bare, provider, 0) == 0 ||
		(skip(&bare, "sdt_") && fnmatch(bare, provider, 0) == 0));
}
