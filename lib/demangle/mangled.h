/*
 * What the readers of mangled names share. A reader prints as it goes, and steps over what a path
 * leaves out by reading it muted. Once a name is rejected, the rest of it reads as empty, so the
 * rules of a grammar need not check each other's results.
 */
#pragma once

#include "base/base.h"

struct word {
	const char *text;
	size_t length;
};

struct mangled {
	const char *start, *at, *end;
	struct buffer *out;
	size_t room;  /* how many more bytes may be printed */
	size_t steps; /* how many more times the reader may descend */
	unsigned depth;
	bool muted, rejected;
	struct word class_name; /* what a C++ constructor would be called here */
};

typedef void grammar_rule(struct mangled *name);

static inline bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static inline bool is_lower(char c)
{
	return c >= 'a' && c <= 'z';
}

static inline bool is_upper(char c)
{
	return c >= 'A' && c <= 'Z';
}

/* Steps over `code` if it comes next. */
static inline bool mangled_skip(struct mangled *name, const char *code)
{
	const char *at = name->at;

	for (; *code; code++, at++)
		if (*at != *code)
			return false;
	name->at = at;
	return true;
}

/* Steps over one character if it is in `set`. */
bool mangled_skip_any(struct mangled *name, const char *set);
void mangled_expect(struct mangled *name, const char *code);
void mangled_reject(struct mangled *name);

/* For a list that ends in E: steps over the E, or says that another item comes. */
bool mangled_has_item(struct mangled *name);
size_t mangled_decimal(struct mangled *name);
struct word mangled_word(struct mangled *name, size_t length);

/* Every cycle in a grammar must pass through one of these two, which bound depth and time. */
void mangled_descend(struct mangled *name, grammar_rule *rule);
void mangled_mute(struct mangled *name, grammar_rule *rule);

void mangled_print(struct mangled *name, const char *text);
void mangled_print_word(struct mangled *name, struct word word);
void mangled_print_number(struct mangled *name, uint64_t number);

/* Marks a form that can be stepped over, but that we do not spell. */
void mangled_unprintable(struct mangled *name);

/* Each scheme's reader starts after the prefix, and stops before a suffix such as ".cold". */
void read_itanium(struct mangled *name);
void read_rust_legacy(struct mangled *name);
void read_rust_v0(struct mangled *name);

/* Rust's legacy names look like those of C++ variables, but their last word is a hash. */
bool is_rust_legacy(const char *name);
