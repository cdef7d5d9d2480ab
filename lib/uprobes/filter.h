/* Filters in the kernel's syntax. They are judged here, since the kernel never sees our strings. */
#pragma once

#include "output/cell.h"

enum test {
	TEST_OR,
	TEST_AND,
	TEST_NOT,
	TEST_EQUAL,
	TEST_UNEQUAL,
	TEST_AT_MOST,
	TEST_AT_LEAST,
	TEST_BELOW,
	TEST_ABOVE,
	TEST_BITS,
	TEST_GLOB
};

struct filter_node {
	enum test test;
	size_t left, right;

	/* A comparison. The caller sets `column` from `field`. */
	char *field, *text;
	bool is_quoted, is_integer, is_real;
	int64_t integer;
	double real;
	size_t column;
};

/* The root is the last node. */
struct filter {
	struct filter_node *nodes;
	size_t count;
};

bool looks_like_filter(const char *text);
bool filter_parse(struct filter *filter, const char *text, struct error *error);
void filter_free(struct filter *filter);

/* Whether the comparison makes sense for a field whose cells are of this kind. */
bool filter_check(const struct filter_node *node, enum cell_kind kind, struct error *error);
enum verdict filter_judge(const struct filter *filter, const struct cell *cells);
