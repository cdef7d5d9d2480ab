/*
 * A grammar is a text file of rules, each with one or more alternatives:
 *
 *	== RULE WEIGHT a comment
 *	the text, in which @name stands for another rule, or for a number: see generate.c
 *
 * What comes before the first "==" is a comment. A rule's first alternative is the one that is
 * taken once the nesting is deep, so it must lead to an end.
 */
#pragma once
#include "base/base.h"

struct alternative {
	char *rule;
	unsigned weight;
	struct buffer text;
};

struct grammar {
	struct alternative *items;
	size_t count;
};

/* Adds to the rules that the grammar already has. */
void grammar_read(struct grammar *grammar, const char *path);

/* Returns the text of the alternative that the lot falls on. Lot 0 falls on the first. */
const char *grammar_choose(const struct grammar *grammar, const char *rule, unsigned lot);
