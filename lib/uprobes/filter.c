#include "uprobes/filter.h"

#include <fnmatch.h>

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

enum { MAX_FILTER = 4096 };

/* Longer ones before their prefixes. */
static const char *const operators[] = {
	[TEST_EQUAL] = "==", [TEST_UNEQUAL] = "!=", [TEST_AT_MOST] = "<=", [TEST_AT_LEAST] = ">=",
	[TEST_BELOW] = "<",  [TEST_ABOVE] = ">",    [TEST_BITS] = "&",	   [TEST_GLOB] = "~",
};

bool looks_like_filter(const char *text)
{
	text += strspn(text, "(!" SPACES);
	size_t length = strspn(text, NAME_CHARACTERS);

	text += length + strspn(text + length, SPACES);
	return length && *text && strchr("=!<>&~", *text);
}

static bool accept(const char **at, const char *token)
{
	*at += strspn(*at, SPACES);
	return skip(at, token);
}

static bool parse_literal(struct filter_node *node, const char **at)
{
	node->is_quoted = accept(at, "\"") || accept(at, "'");
	size_t length = node->is_quoted ? (size_t)(strchrnul(*at, (*at)[-1]) - *at)
					: strcspn(*at, "()&|" SPACES);

	if (node->is_quoted ? !(*at)[length] : !length)
		return false;
	node->text = text_slice(*at, length);
	*at += length + node->is_quoted;

	const char *rest = node->text;
	char *end;

	node->is_integer = !node->is_quoted && scan_signed(&rest, &node->integer) && !*rest;
	node->real = strtod(node->text, &end);
	node->is_real = !node->is_quoted && !*end;
	return true;
}

static bool parse_comparison(struct filter *filter, const char **at)
{
	size_t length = strspn(*at, NAME_CHARACTERS);
	struct filter_node *node = APPEND(filter->nodes, filter->count);

	node->field = text_slice(*at, length);
	*at += length;
	for (node->test = TEST_EQUAL; length && node->test <= TEST_GLOB; node->test++)
		if (accept(at, operators[node->test]))
			return parse_literal(node, at);
	return false;
}

static bool parse_level(struct filter *filter, const char **at, enum test level)
{
	bool negated = level == TEST_NOT && accept(at, "!");

	if (level == TEST_NOT && !negated)
		return accept(at, "(") ? parse_level(filter, at, TEST_OR) && accept(at, ")")
				       : parse_comparison(filter, at);
	if (!parse_level(filter, at, negated ? TEST_NOT : level + 1))
		return false;
	while (negated || (level != TEST_NOT && accept(at, level == TEST_OR ? "||" : "&&"))) {
		struct filter_node node = { .test = level, .left = filter->count - 1 };

		if (!negated && !parse_level(filter, at, level + 1))
			return false;
		node.right = filter->count - 1;
		*APPEND(filter->nodes, filter->count) = node;
		negated = false;
	}
	return true;
}

bool filter_parse(struct filter *filter, const char *text, struct error *error)
{
	const char *at = text;

	if (strlen(text) > MAX_FILTER)
		return fail_usage(error, "the filter is above the limit of %d bytes", MAX_FILTER);
	if (parse_level(filter, &at, TEST_OR) && !at[strspn(at, SPACES)])
		return true;
	return fail_usage(error,
			  "cannot understand the filter at %s%s%s; write comparisons such as: size "
			  "> 100 && name ~ \"*.so\"",
			  *at ? "\"" : "its end", at, *at ? "\"" : "");
}

void filter_free(struct filter *filter)
{
	for (size_t i = 0; i < filter->count; i++) {
		free(filter->nodes[i].field);
		free(filter->nodes[i].text);
	}
	free(filter->nodes);
}

bool filter_check(const struct filter_node *node, enum cell_kind kind, struct error *error)
{
	bool is_equality = node->test == TEST_EQUAL || node->test == TEST_UNEQUAL;

	if (kind == CELL_ARRAY)
		return fail_usage(error, "%s is an array, and a filter cannot compare one",
				  node->field);
	if (kind == CELL_TEXT)
		return ((is_equality || node->test == TEST_GLOB) && !node->is_integer) ||
		       fail_usage(error,
				  "%s is a string: compare it to quoted text, with ==, != or ~",
				  node->field);
	if (node->test == TEST_GLOB ||
	    !(kind == CELL_REAL && node->test != TEST_BITS ? node->is_real : node->is_integer))
		return fail_usage(error,
				  "%s is a number, and cannot be compared to \"%s\"; fetch it as "
				  ":string if it is text",
				  node->field, node->text);
	if (kind != CELL_SIGNED && kind != CELL_REAL && !is_equality && node->test != TEST_BITS &&
	    (*node->text == '-' || (node->test == TEST_BELOW && !node->integer)))
		return fail_usage(error,
				  "%s is unsigned, and never below 0; give it a type such as :s32",
				  node->field);
	return true;
}

static enum verdict negate(enum verdict verdict)
{
	return verdict == UNSURE ? UNSURE : verdict == YES ? NO : YES;
}

/* Of a cut string only the start is known, which is sometimes enough. */
static enum verdict judge_glob(const char *pattern, const struct cell *cell)
{
	char text[4096];
	size_t fixed = strcspn(pattern, "*?[\\"), length = MIN(cell->length, sizeof(text) - 1);

	*(char *)mempcpy(text, cell->text, length) = '\0';
	bool matches = fnmatch(pattern, text, 0) == 0;

	if (!cell->cut || (matches && ends_with(pattern, "*")))
		return matches ? YES : NO;
	return strncmp(pattern, text, MIN(fixed, length)) != 0 ||
			       (!pattern[fixed] && fixed <= length)
		       ? NO
		       : UNSURE;
}

static enum verdict judge_text(const struct filter_node *node, const struct cell *cell)
{
	size_t length = strlen(node->text);

	if (node->test == TEST_GLOB)
		return *node->text == '!' ? negate(judge_glob(node->text + 1, cell))
					  : judge_glob(node->text, cell);
	bool possible = (cell->cut ? length > cell->length : length == cell->length) &&
			memcmp(node->text, cell->text, cell->length) == 0;
	enum verdict equal = !possible ? NO : cell->cut ? UNSURE : YES;

	return node->test == TEST_EQUAL ? equal : negate(equal);
}

static bool holds(const struct filter_node *node, const struct cell *cell)
{
	double real = cell->length == sizeof(float) ? (double)(float)node->real : node->real;
	int order = cell->kind == CELL_REAL	? COMPARE(cell->real, real)
		    : cell->kind == CELL_SIGNED ? COMPARE((int64_t)cell->number, node->integer)
						: COMPARE(cell->number, (uint64_t)node->integer);

	switch (node->test) {
	case TEST_EQUAL: return order == 0;
	case TEST_UNEQUAL: return order != 0;
	case TEST_AT_MOST: return order <= 0;
	case TEST_AT_LEAST: return order >= 0;
	case TEST_BELOW: return order < 0;
	case TEST_ABOVE: return order > 0;
	default: return cell->number & (uint64_t)node->integer;
	}
}

static enum verdict judge(const struct filter_node *nodes, size_t index, const struct cell *cells)
{
	const struct filter_node *node = &nodes[index];
	const struct cell *cell = &cells[node->column];

	if (node->test > TEST_NOT) {
		if (cell->kind == CELL_UNKNOWN)
			return UNSURE;
		return cell->kind == CELL_TEXT ? judge_text(node, cell)
		       : holds(node, cell)     ? YES
					       : NO;
	}
	enum verdict left = judge(nodes, node->left, cells),
		     decisive = node->test == TEST_OR ? YES : NO;

	if (node->test == TEST_NOT)
		return negate(left);
	enum verdict right = left == decisive ? left : judge(nodes, node->right, cells);

	return right == decisive || left != UNSURE ? right : UNSURE;
}

enum verdict filter_judge(const struct filter *filter, const struct cell *cells)
{
	return filter->count ? judge(filter->nodes, filter->count - 1, cells) : YES;
}
