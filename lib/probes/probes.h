/*
 * lib/probes traces a plan of sites, whether those are in files or in the kernel. A tool makes the
 * plan (plan.h), and then calls
 *
 *	trace_new	to check the columns and the filter; the kernel is not touched yet
 *	trace_arm	once its session is open, to define and enable the plan's events
 *	trace_run	to pair calls with their returns, and report rows, histograms or stacks
 *	trace_close	as the one way out, whichever step failed
 */
#pragma once

#include "probes/calls.h"
#include "probes/options.h"
#include "session/session.h"

struct trace;

enum { COLUMN_NAME = COMMON_COLUMNS, COLUMN_LAT, COLUMN_STACK, COLUMN_ARGS, FIRST_LABEL_COLUMN };

/* A way to print rows that is not the table's. The row's cells are set when row() is called. */
struct row_printer {
	void (*begin)(const struct row_printer *printer, struct session *session);
	void (*row)(const struct row_printer *printer, struct session *session,
		    const struct site_hit *beginning, const struct site_hit *end,
		    const struct origin *origin);
	void (*end)(struct session *session);
};

struct trace_style {
	const struct column *name_column;  /* FUNC or MARKER */
	const struct row_printer *printer; /* may be NULL */
	bool nests;			   /* as in struct calls */
	const char *unfinished;		   /* the usual reasons why a beginning gets no end */
};

/* What only the kind of site knows, while the trace runs. Any of the functions may be NULL. */
struct site_follower {
	struct cell (*stack)(struct site_follower *follower, const struct site_hit *hit,
			     const struct origin *origin);
	void (*after_release)(struct site_follower *follower);
	void (*after_round)(struct site_follower *follower);

	/* This sees each hit first, and may lengthen its record. False drops the hit. */
	bool (*complete)(struct site_follower *follower, struct site_hit *hit, pid_t kernel_tid);

	/* No probe has fired in a traced task. This says why that may be. */
	void (*explain_silence)(struct site_follower *follower);
};

void trace_print_columns(const struct column *name_column);

/* The plan, the options and the style must outlive the trace. Returns NULL on failure. */
struct trace *trace_new(const struct plan *plan, const struct probe_options *options,
			const struct trace_style *style, struct error *error);
struct session *trace_session(const struct trace *trace);

/* The session must be open. */
bool trace_arm(struct trace *trace, struct error *error);
void trace_disarm(struct trace *trace);

/* Defines the events, but only to print the kernel's format of each. */
bool trace_print_formats(struct trace *trace, struct error *error);

/* `subject` is what follows "Tracing". */
bool trace_run(struct trace *trace, const char *subject, struct site_follower *follower,
	       struct error *error);

/* Returns the exit status. The trace may be NULL. */
int trace_close(struct trace *trace, struct error *error);
