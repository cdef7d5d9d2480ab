/*
 * The cache folder. snoopkit(7) describes what is stored in it; all of that must stay readable by
 * later releases, and tests/nsmap/cache.bats holds a sample of each version.
 */
#pragma once

#include "base/base.h"

#define CACHE_OWN ".snoopkit"

struct cache {
	char *path;
	int fd; /* -1 if there is no cache yet */
};

/*
 * `directory` may be NULL. Writers wait for each other; readers need not, as files are replaced
 * whole.
 */
bool cache_open(struct cache *cache, const char *directory, bool for_writing, struct error *error);
void cache_close(struct cache *cache);

/* Paths are relative to the cache. These return -1; a file that is simply absent sets no error. */
int cache_open_directory(const struct cache *cache, const char *path, bool create,
			 struct error *error);
int cache_open_file(const struct cache *cache, const char *path, struct error *error);

/* The content is `bytes`, or if that is NULL the first `size` bytes of `from`. */
bool cache_put(const struct cache *cache, const char *path, const char *bytes, int from,
	       uint64_t size, struct error *error);

/* Removes a file, and the folders that this leaves empty. */
void cache_delete(const struct cache *cache, const char *path);

/* record.c: a small text file of ours, in a folder named after its kind. */

enum { RECORD_WORDS = 8 };

struct record_line {
	const char *words[RECORD_WORDS]; /* the missing ones are empty */
};

struct record {
	struct record_line *lines;
	size_t count;
	char *text;
	struct stat file;
};

/* Adds a line of words, up to a NULL. */
void record_add(struct buffer *body, ...) __attribute__((sentinel));
#define HEX(number) hex_word((char[17]){ 0 }, number)
const char *hex_word(char text[static 17], uint64_t number);

bool record_write(const struct cache *cache, const char *kind, const char *name,
		  const struct buffer *body, struct error *error);

/* Takes over `text`. */
bool record_parse(struct record *record, const char *kind, char *text, size_t length,
		  struct error *error);

/* A damaged record is reported here, and reads as absent. */
bool record_read(const struct cache *cache, const char *kind, const char *name,
		 struct record *record);
void record_free(struct record *record);
#define AUTO_RECORD __attribute__((cleanup(record_free)))

/* The first line with this first word; all its words are empty if there is none. */
const char *const *record_find(const struct record *record, const char *key);
uint64_t record_number(const char *word);

struct strings records_list(const struct cache *cache, const char *kind);

/*
 * Whether a record's name starts with `prefix`, in any letter case. `build_id`, at first NULL, gets
 * a copy of the one that matched, so that a prefix of two different ones is an error.
 */
bool record_has_build_id(const char *name, const char *prefix, char **build_id,
			 struct error *error);
bool record_stat(const struct cache *cache, const char *kind, const char *name, struct stat *file);
void record_delete(const struct cache *cache, const char *kind, const char *name);
