/*
 * lib/uprobes adds to lib/probes what is particular to sites in files: where they are, their user
 * stacks, the other processes that they touch, and persistent events. A tool fills a file plan with
 * file sites, and hands it to uprobes_prepare() and uprobes_start().
 */
#pragma once

#include "probes/trace.h"
#include "stacks/stacks.h"
#include "uprobes/options.h"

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

struct file_trace {
	struct trace trace;

	/* The tool sets these, and those of `trace` but for its session, options and plan. */
	const struct file_plan *plan;
	const struct uprobes_options *options;
	const char *silence; /* the likeliest reason why a probe in a mapped file does not fire */
	bool only_formats;

	struct plan with_pieces;   /* what is armed: the plan, and the pieces of its stacks */
	struct stitcher *stitcher; /* NULL without --unwind */
	struct stacks *stacks;
	struct overwrite_watch *overwrite;

	/* coroutines.c */
	bool has_judged_switching, only_switches;
	struct greenlet_answers {
		uint64_t horizon;
		struct map asked, with_greenlets; /* sets of processes */
	} greenlets;

	/* silence.c */
	pid_t without_file; /* a traced process that mapped none of the probed files */
	uint64_t comparisons, compare_at;
	char *other_file_hint; /* for a command that was last seen with another copy of a library */
};

/*
 * trace.c: the first two are for a struct tool, and also do what --add and --dry-run ask. The
 * subject is what follows "Tracing", without the files.
 */
bool uprobes_prepare(struct file_trace *files, struct session *session, const char *subject,
		     struct error *error);
bool uprobes_start(struct file_trace *files, struct error *error);
void uprobes_take_hit(struct trace *trace, struct site_hit *hit, const struct event *event);

/* silence.c: looks out for reasons why no probe may fire. */
void silence_watch(struct file_trace *files);
void silence_explain(const struct trace *trace);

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

bool stacks_name_address(struct trace *trace, const struct site_hit *hit,
			 const struct origin *origin, uint64_t address, struct buffer *out);
struct cell stacks_name(struct trace *trace, const struct site_hit *hit,
			const struct origin *origin);

/* coroutines.c */
bool process_has_greenlets(struct file_trace *files, pid_t pid);
bool coroutines_share_stack(struct trace *trace, enum sharing_sign sign);

/* departure.c */
bool call_has_left(struct trace *trace, const struct site_hit *hit, const struct origin *origin);

/* bystanders.c */

bool process_maps_any(pid_t pid, const struct binaries *binaries);

/* Every process but ours that maps one of the files. */
struct ids processes_mapping(const struct binaries *binaries);

struct mappers {
	size_t bystanders;	/* those of them that are outside the trace */
	size_t with_other_copy; /* processes that map only another file of the same name */
};

struct mappers count_mappers(const struct binaries *binaries,
			     const struct uprobes_options *options);

/* pause.c: bounds what other processes pay. Call it after arming. */
bool pauses_start(struct file_trace *files, struct error *error);

/* overwrite.c: has the trace disarmed if a probed file is written to. Call it before arming. */
bool watch_for_overwriting(struct file_trace *files, struct error *error);

/* Does so now, if there has been a write. The context is the trace's `overwrite`. */
void overwrite_check(void *context);

/* userfaults.c: likewise, if a fetch could deadlock a process that fills its own pages. */
bool watch_for_userfaults(struct trace *trace, const struct file_plan *plan, struct error *error);
