/*
 * Each operand becomes sites of one plan, which lib/probes then traces:
 *
 *	functions.c	a function's entry, its return, or both, as kprobes
 *	tracepoints.c	an event that the kernel has already
 *	kallsyms.c	the kernel's symbols, for both of those and for stacks
 */
#pragma once

#include "probes/definition.h"
#include "probes/probes.h"

struct kernel_symbol {
	uint64_t address;	   /* 0 if it is hidden from us */
	const char *name, *module; /* the module is "" for the kernel itself */
	bool is_code;
};

struct kallsyms {
	char *text;
	struct kernel_symbol *items; /* in the order of their addresses, once sorted */
	size_t count;
};

/* kallsyms.c */

/* Takes over the text, which is that of /proc/kallsyms. */
void kallsyms_parse(struct kallsyms *symbols, char *text);

/* Does nothing the second time. */
bool kallsyms_read(struct kallsyms *symbols, struct error *error);
void kallsyms_sort(struct kallsyms *symbols);

/* The function that holds the address, or NULL. The symbols must be sorted. */
const char *kallsyms_function_at(const struct kallsyms *symbols, uint64_t address);

/* The calls of the functions that one definition names, or that a p: and an r: name alike. */
struct request {
	struct definition definition;
	struct arguments arguments;
	uint64_t offset; /* into the function */
	const struct kernel_symbol **functions;
	size_t count;
	bool from_glob;
};

struct kernel_plan {
	struct plan plan;
	const struct probe_options *options;
	int tracefs; /* -1 if it cannot be opened */
	struct error why_no_tracefs;
	struct kallsyms symbols;
	struct map traceable; /* the set of the names that ftrace lists, by hash; may be empty */
	struct request *requests;
	size_t request_count, function_count, tracepoint_count;
};

/* functions.c */

/* Takes over the definition. */
bool functions_request(struct kernel_plan *plan, struct definition *definition,
		       struct error *error);
bool functions_list(struct kernel_plan *plan, const char *glob, struct strings *names,
		    struct error *error);

/* Adds the nearest names to a message, but not `asked` itself. */
void functions_suggest(struct kernel_plan *plan, const char *asked, struct buffer *message);

/* sites.c: turns the requests into sites. */
extern const struct site_kind kernel_sites;
bool sites_add(struct kernel_plan *plan, struct error *error);

/* tracepoints.c: the glob is for "SYSTEM:EVENT". */
bool tracepoints_list(const struct kernel_plan *plan, const char *glob, struct strings *names,
		      struct error *error);
bool tracepoints_add(struct kernel_plan *plan, const char *glob, struct error *error);
