/* From what a user calls a program or library to the file itself. */
#pragma once

#include "proc/process.h"
#include "symbols/binary.h"

/* Whose files are meant: a process's, a container's, a command's, or simply ours. */
struct file_search {
	struct root root;
	struct ids processes; /* whose mappings count */
	char **command;
};

/*
 * A `pid` of 0 searches our own files. With `whole_namespace`, all its mount namespace's processes
 * count.
 */
bool file_search_open(struct file_search *search, pid_t pid, bool whole_namespace, char **command,
		      struct error *error);
void file_search_close(struct file_search *search);

/* Adds the code that the search's processes have mapped, or that its command will load. */
void file_search_add_loaded(const struct file_search *search, struct binaries *found);

/*
 * Adds the files that `name` means: a path, a program, or a library such as libc, c or libssl.so.3.
 */
bool file_search_locate(const struct file_search *search, const char *name, struct binaries *found,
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
