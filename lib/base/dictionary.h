/*
 * A hash table whose keys are too large for one number: a name, or a device with an inode. Keys are
 * copied and compared whole, so two things never pass for one. A zeroed dictionary is empty.
 */
#pragma once

#include "base/map.h"

/* Some numbers, some text, or both. What is not needed stays zero. */
struct key {
	uint64_t numbers[3];
	const char *text;
	size_t length;
};

#define NUMBERS_KEY(...) ((struct key){ .numbers = { __VA_ARGS__ } })

static inline struct key text_key(const char *text)
{
	return (struct key){ .text = text, .length = strlen(text) };
}

struct dictionary {
	struct map chains;
	size_t count;
	uint64_t seed;
};

/* Values are not NULL. */
void *dictionary_get(const struct dictionary *dictionary, struct key key);
void dictionary_put(struct dictionary *dictionary, struct key key, void *value);
void *dictionary_remove(struct dictionary *dictionary, struct key key);

/* For a dictionary that is only a set of keys. False if the key was there already. */
bool dictionary_add(struct dictionary *dictionary, struct key key);

/* Each value in turn, in no fixed order, from a zeroed cursor; NULL after the last. */
struct dictionary_cursor {
	size_t position;
	const struct keyed_value *next;
};

void *dictionary_next(const struct dictionary *dictionary, struct dictionary_cursor *cursor);
void dictionary_free(struct dictionary *dictionary);
void dictionary_free_with_values(struct dictionary *dictionary);
#define AUTO_DICTIONARY __attribute__((cleanup(dictionary_free)))
