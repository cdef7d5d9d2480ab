/* What the files of lib/probes share. Each part of a trace belongs to one of them. */
#pragma once

#include "fetch/filter.h"
#include "probes/probes.h"

/* report.c turns hits into rows. */
struct report {
	struct calls calls;
	const struct probe_options *options;
	const struct trace_style *style;
	struct session *session;
	struct site_follower *follower;
	struct filter filter;
	bool wants_stack;

	struct strings column_names;
	struct cell *arguments; /* the items of the column ARGS */
	struct page_check page_check;
	struct buffer folded_line;

	/* The event that is being handled. */
	const struct event *event;
	const struct task *task;

	/* Calls are not timed while some of their sites may still be unarmed. */
	uint64_t armed_at;
	uint64_t hits, other_tasks_hits, finished, too_fast, filtered;
};

void report_start(struct report *report, bool in_kernel);
void report_hit(struct report *report, const struct site_hit *hit, const struct event *event,
		const struct task *task);
void report_end_round(struct report *report);
void report_finish(const struct report *report);

/* columns.c gives each label a column, and each field of the filter its cell. */
bool columns_open_session(struct report *report, const struct plan *plan, struct error *error);

/* readers.c finds the processes that read our output. */
struct readers {
	struct ids processes;
	uint64_t searches, search_at;
	bool were_mentioned;
};

void readers_find(struct readers *readers, struct session *session);
bool readers_include(struct readers *readers, const struct task *task);

/* install.c defines and enables events. */
struct installed {
	enum dialect dialect;
	struct strings events; /* that are enabled */
	size_t numbered, skipped;
};

/* kernel.c has what is particular to sites in the kernel. */
struct kernel_side {
	bool is_narrowed, has_stacks;
	pid_t own_tid;
	const struct field *depth_field, *frames_field;
	struct map waiting; /* the hit that waits for its stack, by CPU and context */
};

bool kernel_prepare(struct trace *trace, struct error *error);

/* On failure, errno is the kernel's. */
bool kernel_enable(struct trace *trace, const char *event, bool has_primer);
void kernel_hit(struct trace *trace, struct site_hit *hit, const struct event *event);
void kernel_end_round(struct trace *trace, uint64_t horizon);
void kernel_finish(const struct trace *trace);

struct trace {
	const struct plan *plan;
	struct report report;
	struct readers readers;
	struct installed installed;
	struct kernel_side kernel;
};

/* One event in the kernel, as the context of its handler. */
struct site_event {
	struct trace *trace;
	const struct site **sites;
	size_t count;
	const struct field *site_field, *address_field, *caller_field;
	uint32_t size;
	struct binding bindings[];
};

/* trace.c */
void on_site_event(void *context, const struct event *event);
