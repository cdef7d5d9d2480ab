/*
 * {p|r}:[[GROUP/]ALIAS ]TARGET:{SYMBOL[@VERSION]|GLOB|0xOFFSET|%SAVED} [ARGUMENT]...
 * %SAVED[@TARGET] [ARGUMENT]...
 */
#include "definition.h"

/* A first word that could be a name is one. Anything else starts a path with spaces in it. */
static void take_alias(struct definition *definition, const char **at)
{
	AUTO_FREE char *word = text_slice(*at, strcspn(*at, SPACES));
	size_t length = strlen(word);
	char *slash = strchr(word, '/');

	if (slash)
		*slash = '\0';
	if (!(*at)[length] || !is_identifier(word) || (slash && !is_identifier(slash + 1)))
		return;
	definition->alias = text_copy(slash ? slash + 1 : word);
	definition->group = slash ? text_copy(word) : NULL;
	*at += length + strspn(*at + length, SPACES);
}

/* Up to the last colon of the first word that has one; but a symbol may hold "::" or be quoted. */
static size_t target_length(const char *text)
{
	const char *colon = strchrnul(text, ':');
	size_t rest = strcspn(colon, "\"" SPACES);

	return memmem(colon, rest, "::", 2) || !rest
		       ? (size_t)(colon - text)
		       : (size_t)((const char *)memrchr(colon, ':', rest) - text);
}

static void take_location(struct definition *definition, const char **at, struct error *error)
{
	definition->is_saved = skip(at, "%");
	definition->symbol =
		take_name(at, strcspn(*at, "@" SPACES), &definition->is_literal, error);
	if (skip(at, "@")) {
		skip(at, "@");
		definition->version = text_slice(*at, strcspn(*at, SPACES));
		*at += strlen(definition->version);
	}
	if (definition->is_literal || strncasecmp(definition->symbol, "0x", 2) != 0)
		return;
	if (!parse_number(definition->symbol, 16, &definition->file_offset))
		fail_usage(error, "\"%s\" is not an offset in hexadecimal", definition->symbol);
	free(definition->symbol);
	definition->symbol = NULL;
}

bool definition_parse(struct definition *definition, const char *text, struct error *error)
{
	const char *at = text + strspn(text, SPACES);
	bool quoted;

	*definition = (struct definition){ .is_return = *at == 'r' || *at == 'R' };
	if (skip(&at, "%")) {
		definition->is_saved = true;
		definition->symbol = take_name(&at, strcspn(at, "@" SPACES), &quoted, error);
		if (skip(&at, "@"))
			definition->target = take_name(&at, strcspn(at, SPACES), &quoted, error);
	} else if (*at && strchr("prPR", *at) && at[1] == ':') {
		at += 2;
		definition->has_kind = true;
		take_alias(definition, &at);
		definition->target = take_name(&at, target_length(at), &quoted, error);
		if (!skip(&at, ":") || !*definition->target || strchr(SPACES, *at))
			return fail_usage(error,
					  "\"%s\" does not name both a file and a function, as "
					  "p:libc:getenv does",
					  text);
		take_location(definition, &at, error);
	} else {
		return fail_usage(error,
				  "\"%s\" is not a definition: one starts with p: or r:, as "
				  "p:libc:getenv does",
				  text);
	}
	if (*at && !strchr(SPACES, *at))
		return fail_usage(error, "a space must come before \"%s\"", at);
	definition->arguments = text_copy(at + strspn(at, SPACES));
	return !error->status;
}

void definition_free(struct definition *definition)
{
	free(definition->group);
	free(definition->alias);
	free(definition->target);
	free(definition->symbol);
	free(definition->version);
	free(definition->arguments);
}
