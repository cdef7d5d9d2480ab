/* From an address in a process to a name: through its mappings, their files, and its JIT map. */
#pragma once

#include "base/map.h"
#include "symbols/perfmap.h"
#include "symbols/store.h"

/* One mapped file, shared by all the processes that map it. */
struct module {
	struct binary *binary; /* NULL if it is not ELF, or cannot be read */
	bool looked_in_cache, from_cache;
};

struct region {
	uint64_t start, end, file_offset;
	bool executable;
	char *path; /* NULL for anonymous memory */
	struct module *module;
};

/* A reading is repeated no sooner than a few times what it cost. */
struct pace {
	uint64_t read_at, again_at;
};

struct address_space {
	pid_t pid;
	uint64_t start; /* as in struct process_stat */
	struct region *regions;
	size_t count;
	uint64_t mapped_at; /* when the reading of these regions began */
	bool looked_in_cache;
	bool saved; /* it comes from the cache, and does not change */
	struct pace maps_pace, jit_pace;

	struct perfmap jit;
	char *jit_path;
	struct stat jit_file;
	bool warned_of_jit;
};

struct symbolizer {
	struct map spaces, modules;
	struct cache cache; /* for symbols that a file lacks */

	/* The caller moves this on. What was read before it may be read again. */
	uint64_t now;
};

struct location {
	const char *symbol, *file; /* NULL if unknown */
	size_t symbol_length;
	uint64_t offset; /* in the symbol, else in the file */
	bool is_code;
};

/* Never NULL; without regions if the process cannot be read. Valid until the next call. */
struct address_space *symbolizer_space(struct symbolizer *symbolizer, pid_t pid);
void symbolizer_forget(struct symbolizer *symbolizer, pid_t pid);

/* Reads the mappings over and over, until the process ends or `duration` is over. */
void symbolizer_watch(struct symbolizer *symbolizer, pid_t pid, uint64_t duration);

void space_clear(struct address_space *space);
const struct region *space_region(struct symbolizer *symbolizer, struct address_space *space,
				  uint64_t runtime_address);
struct location space_locate(struct symbolizer *symbolizer, struct address_space *space,
			     uint64_t runtime_address);

/* Makes locating these addresses faster, if it follows soon. */
enum { PREFETCH_BATCH = 64 };
void space_prefetch(const struct address_space *space, const uint64_t *runtime_addresses,
		    size_t count);
void space_read_jit(const struct symbolizer *symbolizer, struct address_space *space);

/* The file to take the module's symbols from: its own, or a richer copy in the cache. */
struct binary *module_binary(const struct symbolizer *symbolizer, struct module *module);
