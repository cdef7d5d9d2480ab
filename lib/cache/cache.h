/*
 * lib/cache keeps what outlives a run: small text entries, and copies of binaries. Open the cache
 * with cache_open(), and then read and write entries by their kind and name. No path leads outside
 * the cache, and a cache that another user could have changed is refused.
 *
 * snoopkit(7) describes what the cache holds. All of that must stay readable by later releases, and
 * tests/nsmap/cache.bats opens a sample of each version.
 */
#pragma once

#include "elf/elf.h"

#define CACHE_OWN ".snoopkit"

struct cache {
	char *path;
	int fd; /* -1 if there is no cache yet */
	struct copy_index *copies;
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
bool cache_delete(const struct cache *cache, const char *path, struct error *error);

/* folder.c: opens the cache's own folder. Its absence is an error only with `create`. */
int cache_open_folder(const char *path, bool create, struct error *error);

/*
 * key.c: a file's key is its build id and its fingerprint, as programs can share a build id. Where
 * two copies differ only in their names, the key of the second has a third part.
 */

#define NO_BUILD_ID "none"

/* The build id, or NO_BUILD_ID: how the names of a file's entries start. */
const char *cache_build_id(const struct elf *elf);
char *cache_key(const struct elf *elf);
bool cache_key_matches(const struct elf *elf, const char *key);

/* The keys of the copies with this build id. The cache lists them once; a writer adds its own. */
struct strings *cache_copies_of(const struct cache *cache, const char *build_id);

/* Every folder of this name in the cache. The first call walks the whole of it. */
struct strings cache_folders_named(const struct cache *cache, const char *name);
struct copy_index *copy_index_new(void);
void copy_index_free(struct copy_index *index);

/* entry.c: a small text file of ours, in a folder named after its kind. */

#define SAVED_FUNCTIONS "functions"
#define COPY_ENTRIES "files"

enum { ENTRY_WORDS = 8 };

struct entry_line {
	const char *words[ENTRY_WORDS]; /* the missing ones are empty */
};

struct cache_entry {
	struct entry_line *lines;
	size_t count;
	char *text;
	struct stat file;
	bool is_brief; /* set by the caller: only the first line is wanted */
};

/* Adds a line of words, up to a NULL. */
void entry_add(struct buffer *body, ...) __attribute__((sentinel));
#define HEX(number) hex_word((char[17]){ 0 }, number)
const char *hex_word(char text[static 17], uint64_t number);

bool entry_write(const struct cache *cache, const char *kind, const char *name,
		 const struct buffer *body, struct error *error);

/* Takes over `text`. */
bool entry_parse(struct cache_entry *entry, const char *kind, char *text, size_t length,
		 struct error *error);

/* A damaged entry is reported here, and reads as absent. */
bool entry_read(const struct cache *cache, const char *kind, const char *name,
		struct cache_entry *entry);
void entry_free(struct cache_entry *entry);
#define AUTO_ENTRY __attribute__((cleanup(entry_free)))

/* The first line with this first word; all its words are empty if there is none. */
const char *const *entry_find(const struct cache_entry *entry, const char *key);
uint64_t entry_number(const char *word);

/* The names are sorted. */
struct strings entries_list(const struct cache *cache, const char *kind);

/* The part of a sorted list whose names start with `prefix`. It must not be freed. */
struct strings entries_with_prefix(const struct strings *names, const char *prefix);

bool entry_stat(const struct cache *cache, const char *kind, const char *name, struct stat *file);
bool is_newer(const struct stat *a, const struct stat *b);
bool entry_delete(const struct cache *cache, const char *kind, const char *name,
		  struct error *error);
