/* The names that a JIT compiler gives its code, in /tmp/perf-PID.map: "START SIZE NAME", in hex. */
#pragma once

#include "base/ranges.h"
#include "proc/root.h"

struct jit_symbol {
	uint64_t start, size;
	const char *name;
};

struct perfmap {
	struct jit_symbol *symbols;
	size_t count, bad_lines;
	struct ranges by_address;
	char *text; /* holds the names */
};

/* Call this once the symbols are all there. Where they overlap, the latest wins. */
void perfmap_index(struct perfmap *map);

/* Replaces the map's symbols with the file's. On failure the map stays as it was. */
bool perfmap_read(struct perfmap *map, int fd, const char *path, struct error *error);
void perfmap_free(struct perfmap *map);
const struct jit_symbol *perfmap_find(const struct perfmap *map, uint64_t runtime_address);

/* Opens the map of the root's process, or returns -1. `path` gets one that opens it from here. */
int perfmap_open(const struct root *root, char **path, struct error *error);
