/*
 * Prints a program that grammars allow: generate SEED GRAMMAR...
 *
 * It starts from the rule "program". The functions are numbered, and as each calls only those
 * before it, every call ends. These names are not rules:
 *
 *	@each_RULE    the rule, once for each function
 *	@definitions  the same, with "leaf" for the first few functions and "function" for the rest
 *	@self         the function's number; @self_1 to @self_4 are those just before it
 *	@callee       the number of any earlier function; @same_callee repeats it
 *	@number       a large odd number
 */
#include "grammar.h"

#include <err.h>

/* Every function's number has two digits. */
enum { FIRST = 10, LEAVES = 4, FUNCTIONS = 40, MAX_NESTING = 8 };

struct generator {
	struct grammar grammar;
	uint64_t random;
	unsigned self, callee, nesting, indentation;
};

/* Not libc's, so that a seed gives the same program everywhere. */
static unsigned draw(struct generator *generator)
{
	generator->random = generator->random * 6364136223846793005U + 1442695040888963407U;
	return (unsigned)(generator->random >> 33);
}

static unsigned choose_callee(struct generator *generator)
{
	generator->callee = FIRST + draw(generator) % (generator->self - FIRST);
	return generator->callee;
}

static void start_line(const struct generator *generator)
{
	putchar('\n');
	for (unsigned i = 0; i < generator->indentation; i++)
		putchar('\t');
}

static void expand_name(struct generator *generator, const char *name);

/* What a name stands for is indented as far as the name's line. */
static void expand_text(struct generator *generator, const char *text)
{
	unsigned tabs = 0;

	while (*text) {
		char c = *text++;

		if (c == '@') {
			size_t length = strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789_");
			AUTO_FREE char *name = text_slice(text, length);

			generator->indentation += tabs;
			expand_name(generator, name);
			generator->indentation -= tabs;
			text += length;
		} else if (c == '\n') {
			start_line(generator);
			tabs = 0;
		} else {
			putchar(c);
			tabs += c == '\t';
		}
	}
}

static void expand_rule(struct generator *generator, const char *rule)
{
	unsigned lot = generator->nesting < MAX_NESTING ? draw(generator) : 0;

	generator->nesting++;
	expand_text(generator, grammar_choose(&generator->grammar, rule, lot));
	generator->nesting--;
}

static void expand_each(struct generator *generator, const char *leaf_rule, const char *rule)
{
	for (unsigned i = 0; i < FUNCTIONS; i++) {
		if (i)
			start_line(generator);
		generator->self = FIRST + i;
		expand_rule(generator, i < LEAVES ? leaf_rule : rule);
	}
}

static void expand_name(struct generator *generator, const char *name)
{
	if (skip(&name, "each_"))
		expand_each(generator, name, name);
	else if (strcmp(name, "definitions") == 0)
		expand_each(generator, "leaf", "function");
	else if (strcmp(name, "self") == 0)
		printf("%u", generator->self);
	else if (skip(&name, "self_"))
		printf("%u", generator->self - (unsigned)(*name - '0'));
	else if (strcmp(name, "callee") == 0)
		printf("%u", choose_callee(generator));
	else if (strcmp(name, "same_callee") == 0)
		printf("%u", generator->callee);
	else if (strcmp(name, "number") == 0)
		printf("%u", draw(generator) | 0x10001);
	else
		expand_rule(generator, name);
}

int main(int argc, char **argv)
{
	static struct generator generator;

	if (argc < 3 || !parse_number(argv[1], 10, &generator.random))
		errx(2, "usage: generate SEED GRAMMAR...");
	for (int i = 2; i < argc; i++)
		grammar_read(&generator.grammar, argv[i]);
	expand_rule(&generator, "program");
	putchar('\n');
	return 0;
}
