/*
 * lib/uprobes adds to lib/probes what is particular to sites in files: where they are, their user
 * stacks, the other processes that they touch, and persistent events. A tool fills a file plan with
 * file sites, and hands it to uprobes_carry_out().
 */
#pragma once

#include "arch/frames.h"
#include "probes/probes.h"
#include "uprobes/options.h"

#include <dirent.h>

/* The kernel makes at most 8 reads in one fetch, and each frame takes one more than the last. */
enum { STACK_LINKS = 8 };

struct stack_slots {
	uint8_t stack_pointer;
	bool at_entry;

	/* These are for a walk by frame pointer. */
	bool has_caller;
	uint8_t caller, frame_pointer, link_count, links[STACK_LINKS];

	/* These are for --unwind, where a site and each of its pieces copy a part of the stack. */
	bool is_copied, is_highest;
	uint8_t part, registers[MAX_FRAME_REGISTERS];
	uint32_t part_offset;
	const struct file_site *owner; /* NULL unless this site is a piece */
};

struct file_site {
	struct site site;
	struct binary *binary; /* NULL for an existing event whose file is out of reach */
	const char *path;
	uint64_t vaddr, file_offset, semaphore_offset;

	/* The function whose calls begin here, perhaps a few instructions after its start. */
	const char *symbol;
	uint64_t function_vaddr;

	const char *persistent_name; /* for --add, its "GROUP/EVENT" */
	struct stack_slots stack;
};

struct file_plan {
	struct plan plan;
	struct binaries binaries;
	size_t function_count;
};

/* sites.c */

struct file_plan file_plan_new(void);

/* The caller completes the site, and adds it to the plan. Returns NULL on failure. */
struct file_site *file_site_new(struct binary *binary, uint64_t vaddr, struct error *error);

static inline const struct file_site *file_site_of(const struct site *site)
{
	return (const struct file_site *)site;
}

/* Whether we can write probes for the file's machine, and if `to_run`, probe it here. */
bool check_machine(const struct binary *binary, bool to_run, struct error *error);

/* Writes "PATH:0xOFFSET(0xSEMAPHORE)". */
void file_site_write(struct buffer *out, const struct file_site *site, const char *path,
		     bool with_semaphore);

/* stacks.c */

/* Makes the site record its stack. Inside a function, the unwind table says where that starts. */
void stack_record(struct file_site *site, const struct uprobes_options *options, bool at_entry);

struct stacks *stacks_open(const struct uprobes_options *options, struct session *session,
			   bool with_names);
void stacks_after_release(struct stacks *stacks);
void stacks_after_round(struct stacks *stacks);
struct cell stacks_decode(struct stacks *stacks, const struct site_hit *hit,
			  const struct origin *origin);

/* bystanders.c */

bool process_maps_any(pid_t pid, const struct binaries *binaries);

/* Every process but ours that maps one of the files. */
struct ids processes_mapping(const struct binaries *binaries);

/* Those of them that are outside the trace. */
size_t count_bystanders(const struct binaries *binaries, const struct uprobes_options *options);

/* overwrite.c: has the trace disarmed if a probed file is written to. Call it before arming. */
bool watch_for_overwriting(struct trace *trace, const struct file_plan *plan, struct error *error);

/* userfaults.c: keeps fetches from deadlocking a process that fills its own pages. */

struct userfault_watch {
	const struct binaries *binaries;
	const char *fetch; /* one that is a danger, or NULL if there is nothing to watch for */
	uint64_t resume_at;
	struct descriptor_search {
		struct ids left; /* the processes after this one */
		pid_t pid;
		DIR *descriptors;
	} traced, all;
};

/* Call the first before arming, and the second after each round. */
bool userfaults_check(struct userfault_watch *watch, const struct file_plan *plan,
		      const struct probe_options *options, struct error *error);
void userfaults_keep_watch(struct userfault_watch *watch, struct trace *trace);

/* trace.c */

struct uprobes_style {
	struct trace_style trace;
	const char *subject; /* what follows "Tracing", without the files */
	const char *silence; /* the likeliest reason why a probe in a mapped file does not fire */
	bool only_formats;

	/* This may be NULL. It is called once the probes are armed. */
	void (*check)(const struct file_plan *plan, const struct uprobes_options *options);
};

/* Traces the plan, or does what --add or --dry-run ask. Returns the exit status. */
int uprobes_carry_out(const struct file_plan *plan, const struct uprobes_options *options,
		      const struct uprobes_style *style);
