/*
 * definition.c parses an operand, functions.c finds the functions that it means, safety.c says
 * which of them may be probed, and sites.c adds those to the plan.
 */
#pragma once

#include "definition.h"
#include "uprobes/tracer.h"

enum { KEY_SAVE = KEY_AFTER_PROBES };

struct options {
	struct probe_options probes;
	bool shows_format, compat_header;
};

struct function {
	const char *name;
	uint64_t vaddr;
	bool is_ifunc, takes_stack_arguments;
	bool is_declared; /* a function by the real file's own symbols */
	bool has_odd_return;
};

struct functions {
	struct function *items;
	size_t count;
	bool from_glob;
};

struct uprobe {
	struct options options;
	struct tracer tracer;
	struct definition *definitions;
	size_t pairs;
};

/* functions.c: each address once. */
bool functions_find(struct functions *found, struct binary *binary,
		    const struct definition *definition, struct error *error);
bool functions_list(const struct probe_options *options, struct error *error);

/* suggest.c: always fails, with what the user may have meant. */
bool explain_missing(struct binary *binary, const struct definition *definition,
		     struct error *error);

/* safety.c */

/* Completes each function with what the file's other names for its address tell. */
void functions_examine(const struct functions *functions, const struct binary *binary,
		       bool on_return);

/* Why probing it could harm the program, or NULL. */
const char *hazard_of(struct binary *binary, const struct function *function, bool on_return);
void warn_of_return_probes(const struct plan *plan);

/* ifunc.c: replaces a resolver with the code that the target process chose. */
bool ifunc_resolve(const struct probe_options *options, struct binary *binary,
		   struct function *function);

/* prologue.c: Go restarts a function after growing its stack. This place is passed only once. */
uint64_t go_skip_stack_check(const struct elf *elf, uint64_t file_offset);

/* sites.c */
bool plan_definition(struct uprobe *uprobe, struct definition *definition, struct error *error);

/* saved.c */
bool saved_store(const struct uprobe *uprobe, const struct definition *definition,
		 size_t first_site, struct error *error);

/* Completes the definition from the cache, and finds the file and the functions that it is for. */
bool saved_load(struct uprobe *uprobe, struct definition *definition, struct binary **binary,
		struct functions *found, struct error *error);

/* compat.c */
char *compat_start(struct uprobe *uprobe);
void print_formats(struct uprobe *uprobe);
