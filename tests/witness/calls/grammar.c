#include "grammar.h"

#include <err.h>

static struct alternative parse_heading(const char *heading)
{
	size_t length = strcspn(heading, " ");
	const char *cursor = heading + length;
	uint64_t weight;

	if (!skip(&cursor, " ") || !scan_number(&cursor, 10, &weight))
		errx(1, "this alternative has no weight: %s", heading);
	return (struct alternative){ text_slice(heading, length), (unsigned)weight, { 0 } };
}

void grammar_read(struct grammar *grammar, const char *path)
{
	AUTO_FREE char *contents = read_file(AT_FDCWD, path);
	struct alternative *current = NULL;

	if (!contents)
		err(1, "%s", path);
	for (char *cursor = contents, *line; (line = next_line(&cursor));) {
		if (starts_with(line, "== ")) {
			current = APPEND(grammar->items, grammar->count);
			*current = parse_heading(line + strlen("== "));
		} else if (current && *line) {
			buffer_printf(&current->text, "%s%s", current->text.length ? "\n" : "",
				      line);
		}
	}
}

static unsigned weight_for(const char *rule, const struct alternative *alternative)
{
	return strcmp(alternative->rule, rule) == 0 ? alternative->weight : 0;
}

const char *grammar_choose(const struct grammar *grammar, const char *rule, unsigned lot)
{
	const struct alternative *alternative;
	unsigned total = 0;

	for (size_t i = 0; i < grammar->count; i++)
		total += weight_for(rule, &grammar->items[i]);
	if (!total)
		errx(1, "there is no rule called %s", rule);
	lot %= total;
	for (alternative = grammar->items; lot >= weight_for(rule, alternative); alternative++)
		lot -= weight_for(rule, alternative);
	return alternative->text.length ? alternative->text.data : "";
}
