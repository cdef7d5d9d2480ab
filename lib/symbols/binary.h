/*
 * A program or library, with everything that can name its code. Tables are read when first needed.
 */
#pragma once

#include "elf/symtab.h"
#include "elf/unwind.h"
#include "proc/root.h"
#include "symbols/ranges.h"

struct binary {
	struct elf elf; /* its path is the one inside `root` */
	struct root root;
	struct elf debug;	/* its path is NULL if there is none */
	char *wrong_debug_file; /* one that was found, but is of another build */

	bool looked_for_debug, has_symbols, has_index, has_unwind;
	struct symtab symtab;
	struct ranges by_address;
	struct unwind unwind;
};

struct binaries {
	struct binary **items;
	size_t count;
};

/* Takes over `fd`. NULL on failure. */
struct binary *binary_adopt(int fd, const char *path, const struct root *root, struct error *error);
struct binary *binary_open(const struct root *root, const char *path, struct error *error);
void binary_free(struct binary *binary);

/* Whether a probe in one would fire in the other, as it does where containers share a layer. */
bool binary_is_same(const struct binary *a, const struct binary *b);

/* Returns the list's own copy of the file: if it had one, `binary` is freed. */
struct binary *binaries_add(struct binaries *list, struct binary *binary);
void binaries_free(struct binaries *list);

bool binary_read_symbols(struct binary *binary, struct error *error);

/* The best of its tables: "symtab", "debug", "gopclntab", "dynsym" or "none". */
const char *binary_symbol_source(struct binary *binary);
bool binary_is_stripped(struct binary *binary);

/* The symbol whose extent holds the address, or NULL. */
const struct symbol *binary_symbol_at(struct binary *binary, uint64_t vaddr);

/* Has the processor fetch what those look-ups will read, side by side. Overwrites `vaddrs`. */
void binary_prefetch(const struct binary *binary, uint64_t *vaddrs, size_t count);
bool binary_frame_rule(struct binary *binary, uint64_t vaddr, struct frame_rule *rule);

/* debugfile.c: sets binary->debug. */
void binary_find_debug_file(struct binary *binary);
