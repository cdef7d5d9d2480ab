/*
 * marker.c parses an operand, files.c finds the files that it may be in (also from defined.c's
 * events and cache.c's entries), and sites.c adds their sites to the plan or list.c prints them.
 */
#pragma once

#include "marker.h"
#include "operand.h"
#include "uprobes/lasting.h"
#include "uprobes/tracer.h"

enum { KEY_SITES = KEY_AFTER_PROBES, KEY_UNTIL, KEY_ALL, KEY_SCAN, KEY_FORGET };

struct options {
	struct probe_options probes;
	const char *until;
	bool lists_sites, all;
};

struct marked_file {
	struct operand_source source; /* its binary is NULL if the file is stale */
	const char *path, *build_id;
	struct sdt_notes notes;
};

struct marked_files {
	struct marked_file **items;
	size_t count;
};

/* A uprobe that someone has defined. */
struct defined {
	const struct defined_probe *probe;
	struct probe_place place;
	struct binary *binary; /* NULL if its path no longer leads anywhere */
};

struct sdtprobe {
	struct options options;
	struct tracer tracer;
	struct cache cache;
	struct binaries binaries;  /* every file that was opened */
	struct marked_files known; /* those of them that were read */
	struct probe_list probes;
	struct defined *defined;
	size_t defined_count;
	struct map planned;
};

/* files.c */

/* Takes over `binary`. NULL if it is damaged. */
struct marked_file *marked_file_read(struct sdtprobe *sdtprobe, struct binary *binary,
				     struct error *error);
void marked_files_add(struct marked_files *files, struct marked_file *file);
bool marked_file_has(const struct marked_file *file, const struct wanted *wanted);
bool files_find(struct sdtprobe *sdtprobe, const struct wanted *wanted, struct marked_files *files,
		struct error *error);

/* False, with the reason, for a site that cannot be what its note claims. */
bool site_offset(const struct elf *elf, const struct sdt_note *note, uint64_t *file_offset,
		 const char **problem);

/* defined.c */
void defined_read(struct sdtprobe *sdtprobe);
bool defined_matches(const struct defined *defined, const struct wanted *wanted);

/* The event at that site; with `wanted`, only one that it names. */
const struct defined *defined_at(const struct sdtprobe *sdtprobe, const struct binary *binary,
				 uint64_t file_offset, const struct wanted *wanted);

/* Lets the site use the event, if that has what it needs. */
bool defined_reuse(struct site *site, const struct defined *defined, bool needs_everything);

/* sites.c */
bool plan_marker(struct sdtprobe *sdtprobe, const struct wanted *wanted, enum timing timing,
		 struct error *error);

/* semaphore.c */
uint64_t semaphore_offset(const struct probe_options *options, const struct site *site,
			  uint64_t vaddr, bool warn);
void semaphores_check(const struct tracer *tracer);

/* cache.c */
#define CACHED_MARKERS "markers"
bool cache_store_markers(const struct cache *cache, const struct binary *binary,
			 const struct sdt_notes *notes, struct error *error);
void cache_add_files(struct sdtprobe *sdtprobe, const struct wanted *wanted,
		     struct marked_files *files);
bool cache_forget(const struct probe_options *options, struct error *error);

/* scan.c */
bool scan(const struct probe_options *options, struct error *error);

/* list.c */
bool list(struct sdtprobe *sdtprobe, struct error *error);
void list_print_help(void);
