/* Tracing a plan: the part that uprobe and sdtprobe have in common. */
#pragma once

#include "output/tally.h"
#include "session/session.h"
#include "symbols/symbolizer.h"
#include "uprobes/filter.h"
#include "uprobes/options.h"
#include "uprobes/plan.h"

enum { COLUMN_NAME = COMMON_COLUMNS, COLUMN_LAT, COLUMN_STACK, COLUMN_ARGS, FIRST_LABEL_COLUMN };

/* The site, its caller, and the frames that are linked from there. */
enum { MAX_FRAMES = 2 + STACK_LINKS };

struct tracer {
	const struct probe_options *options;
	const struct column *name_column; /* FUNC or MARKER */
	struct session *session;
	struct plan plan;
	struct filter filter;
	enum dialect dialect;
	size_t event_count, skipped;

	struct cell *arguments;
	bool wants_stack;
	struct cell frames[MAX_FRAMES];
	struct symbolizer symbolizer;

	/* Timing. */
	bool nests; /* functions do, and markers do not */
	struct map histograms, open_calls;
	uint64_t begun, finished;

	/* Processes that read our output. */
	struct ids readers;
	uint64_t find_readers_at, reader_searches;
	bool told_of_readers;

	struct tally folded;
	struct buffer key;
	const char *banner;

	/* Replaces the usual row, for --compat. */
	void (*print)(struct tracer *tracer, const struct site *site, const struct origin *origin,
		      uint64_t runtime_address, uint64_t caller);
};

/* One event in the kernel: the context of its handler. */
struct probe_event {
	struct tracer *tracer;
	const struct site **sites;
	size_t count;
	const struct field *site_field, *address_field, *caller_field;
	uint32_t size;
	struct binding bindings[];
};

/* tracer.c */

void tracer_print_help(const struct column *name_column);

/* Whether sites need stack_add_fetches(). */
bool tracer_wants_stack(const struct probe_options *options);

/* Checks the columns and the filter against the plan. */
bool tracer_prepare(struct tracer *tracer, struct error *error);
bool tracer_run(struct tracer *tracer, const char *subject, const char *banner,
		struct error *error);

/* install.c: defines the plan's events, and if `enable`, arms them. */
bool tracer_install(struct tracer *tracer, bool enable, struct error *error);

/* hits.c */

void on_hit(void *context, const struct event *event);

/* `elapsed` counts only for a timed pair. */
void hit_report(const struct probe_event *probe, const struct site *site, const uint8_t *record,
		const struct origin *origin, uint64_t elapsed);

/* timing.c */

void timing_handle(const struct probe_event *probe, const struct site *site,
		   const struct event *event, const struct task *task);
void timing_start(struct tracer *tracer);
void timing_count(struct tracer *tracer, const char *name, uint64_t elapsed);
void timing_summarize(struct tracer *tracer);

/* stack.c */

enum stack_start { FROM_ENTRY, FROM_RETURN, FROM_MARKER };
void stack_add_fetches(struct recipe *recipe, struct binary *binary, uint64_t vaddr,
		       enum stack_start start);
struct cell stack_decode(struct tracer *tracer, const struct site *site, const struct hit *hit,
			 const struct origin *origin, uint64_t runtime_address, uint64_t caller);

/* bystanders.c */

/* Processes outside the trace that map a probed file; with no target, all that do. */
size_t count_bystanders(const struct tracer *tracer);
void describe_bystanders(const struct tracer *tracer, size_t count, struct buffer *subject);
void find_readers(struct tracer *tracer);
