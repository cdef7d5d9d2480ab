/* [GROUP/][%][sdt_]PROVIDER:NAME[@FILE|@BUILDID] [ARGUMENT]... */
#include "marker.h"

#include <fnmatch.h>

/* Cuts the last field off text whose fields are joined by colons. NULL if there is only one. */
static char *cut_last_field(char *text)
{
	char *colon = strrchr(text, ':');

	if (colon)
		*colon = '\0';
	return colon ? text_copy(colon + 1) : NULL;
}

/* bpftrace's usdt:[FILE]:[PROVIDER:]NAME. To us, usdt:NAME and usdt:NAME@FILE have a provider. */
static bool parse_as_bpftrace(struct marker_pattern *pattern, const char *at)
{
	if (!skip(&at, "usdt:") || !strchr(":/", at[strcspn(at, ":/@" SPACES)]) ||
	    !memchr(at, ':', strcspn(at, SPACES)))
		return false;
	AUTO_FREE char *fields = text_slice(at, strcspn(at, SPACES));

	at += strlen(fields);
	pattern->arguments = at + strspn(at, SPACES);
	pattern->name = cut_last_field(fields);
	pattern->provider = strchr(fields, ':') ? cut_last_field(fields) : text_copy("*");
	pattern->file = *fields && strcmp(fields, "*") != 0 ? text_copy(fields) : NULL;
	return true;
}

bool pattern_parse(struct marker_pattern *pattern, const char *text, struct error *error)
{
	const char *at = text + strspn(text, SPACES);
	size_t whole = strcspn(at, "@" SPACES), before_slash = strcspn(at, "/:");

	*pattern = (struct marker_pattern){ 0 };
	if (parse_as_bpftrace(pattern, at))
		return true;
	if (before_slash < whole && at[before_slash] == '/' && memchr(at, ':', whole)) {
		pattern->group = text_slice(at, before_slash);
		at += before_slash + 1;
	}
	skip(&at, "%");
	/* The kernel's own spelling, with a slash, will do too. */
	pattern->provider = text_slice(at, strcspn(at, ":/@" SPACES));
	at += strlen(pattern->provider);
	if (!*pattern->provider || (!skip(&at, ":") && !skip(&at, "/")) || strchr("@" SPACES, *at))
		return fail_usage(error,
				  "\"%s\" is not a marker: one is named PROVIDER:NAME, as "
				  "python:gc__start is",
				  text);
	pattern->name = text_slice(at, strcspn(at, "@" SPACES));
	at += strlen(pattern->name);
	if (skip(&at, "@"))
		pattern->file =
			take_name(&at, strcspn(at, SPACES), &pattern->file_is_literal, error);
	if (pattern->file && !*pattern->file)
		return fail_usage(error, "a file or a build id must follow the @ in \"%s\"", text);
	pattern->arguments = at + strspn(at, SPACES);
	return !error->status;
}

void pattern_free(struct marker_pattern *pattern)
{
	free(pattern->group);
	free(pattern->provider);
	free(pattern->name);
	free(pattern->file);
}

bool pattern_is_glob(const struct marker_pattern *pattern)
{
	return is_glob(pattern->provider) || is_glob(pattern->name);
}

bool pattern_matches(const struct marker_pattern *pattern, const char *provider, const char *name)
{
	const char *bare = pattern->provider;

	return fnmatch(pattern->name, name, 0) == 0 &&
	       (fnmatch(bare, provider, 0) == 0 ||
		(skip(&bare, "sdt_") && fnmatch(bare, provider, 0) == 0));
}
