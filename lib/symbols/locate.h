/* From what a user calls a program or library to the file itself. */
#pragma once

#include "proc/process.h"
#include "symbols/binary.h"

/* Whose files are meant: a process's, a container's, a command's, or simply ours. */
struct view {
	struct root root;
	struct ids processes; /* whose mappings count */
	char **command;
};

/*
 * A `pid` of 0 gives our own view. With `whole_namespace`, all its mount namespace's processes
 * count.
 */
bool view_open(struct view *view, pid_t pid, bool whole_namespace, char **command,
	       struct error *error);
void view_close(struct view *view);

/* Adds the code that the view's processes have mapped, or that its command will load. */
void view_add_loaded(const struct view *view, struct binaries *found);

/*
 * Adds the files that `name` means: a path, a program, or a library such as libc, c or libssl.so.3.
 */
bool view_locate(const struct view *view, const char *name, struct binaries *found,
		 struct error *error);

/* What the root's process adds to the file's addresses. False if it does not map the file. */
bool binary_load_bias(const struct binary *binary, const struct root *root, uint64_t *bias);

/* library.c */

bool is_library_name(const char *file_name, const char *name);

/*
 * Searches PATH, as the root's process has it. NULL without an error if there is no such program.
 */
struct binary *find_program(const struct root *root, const char *name, struct error *error);

/* NULL without an error if there is no such library. */
struct binary *find_library(const struct root *root, const char *name, struct error *error);

/* Adds the command's program, or its interpreter, and the libraries that it links to. */
void add_command_files(const char *command, struct binaries *found);
