/*
 * Each operand becomes sites of one plan, which lib/probes then traces:
 *
 *	functions.c	the symbols that a definition names
 *	entries.c	which of those are functions, and so can take a return probe
 *	relatives.c	other symbols that share a function's calls
 *	arguments.c	where a function's arguments are
 *	sites.c		a function's entry, its return, or both, as kprobes
 *	tracepoints.c	an event that the kernel has already
 *	kallsyms.c	the kernel's symbols, for functions and for stacks
 */
#pragma once

#include "probes/definition.h"
#include "probes/probes.h"

struct kernel_symbol {
	uint64_t address;	   /* 0 if it is hidden from us */
	const char *name, *module; /* the module is "" for the kernel itself */
	bool is_code;
	bool is_freed;		  /* it ran only as the kernel booted */
	bool is_listed, is_alias; /* ftrace lists this name, or another for its address */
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
	bool has_read_list, has_list; /* of the functions that ftrace knows */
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

/* entries.c */

/* Marks the symbols that ftrace lists. That takes a while, and does nothing the second time. */
void entries_read(struct kernel_plan *plan);

/* Whether -l and globs take the symbol for a function. The entries must have been read. */
bool entry_is_offered(const struct kernel_plan *plan, const struct kernel_symbol *symbol);

/* A cold part is a piece of a function that the compiler moved away. It is jumped to. */
bool is_cold_part(const struct kernel_symbol *symbol);

/* The linker's name for an edge of a section, at which a function may happen to start. */
bool is_section_mark(const struct kernel_symbol *symbol);

/* Why the symbol cannot take a probe, or a return probe; NULL if it can. */
const char *entry_problem(struct kernel_plan *plan, const struct kernel_symbol *symbol,
			  bool probes_return);

/* relatives.c */

/* Leaves one symbol of the request for each call: not its aliases, nor what a patch replaced. */
void relatives_drop(struct kernel_plan *plan, struct request *request);

/* Warns where other functions' calls would show, or some of a function's own would not. */
void relatives_warn(struct kernel_plan *plan);

/* arguments.c */

/* NULL, unless the symbol is a system call's wrapper, whose only argument is saved registers. */
const struct wrapper *wrapper_of(const struct kernel_symbol *symbol);
struct record_layout *arguments_lay_out(struct kernel_plan *plan, const struct request *request,
					const struct kernel_symbol *function, enum moments moments,
					struct error *error);

/* sites.c: turns the requests into sites. */
extern const struct site_kind kernel_sites;
bool sites_add(struct kernel_plan *plan, struct error *error);

/* tracepoints.c: the glob is for "SYSTEM:EVENT". */
bool tracepoints_list(const struct kernel_plan *plan, const char *glob, struct strings *names,
		      struct error *error);
bool tracepoints_add(struct kernel_plan *plan, const char *glob, struct error *error);
