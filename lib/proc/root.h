/* Paths as another process sees them. Nothing here leaves that process's root, or blocks. */
#pragma once

#include "base/base.h"

struct root {
	pid_t pid;    /* a live thread of the process; 0 for our own root */
	int fd;	      /* -1 if the process sees the same files as we do */
	char *prefix; /* what /proc puts before the paths of a chrooted process; else empty */
};

#define OWN_ROOT ((struct root){ .fd = -1 })

/* A `pid` of 0 gives our own root. */
bool root_open(struct root *root, pid_t pid, struct error *error);
void root_close(struct root *root);
struct root root_copy(const struct root *root);
bool root_is_same(const struct root *a, const struct root *b);
#define AUTO_ROOT __attribute__((cleanup(root_close)))

/* Turns a path shown by /proc into the one that the process would use. */
const char *root_strip_prefix(const struct root *root, const char *shown);

/*
 * Returns an O_PATH descriptor, or -1 with errno. A relative path starts at the process's working
 * directory. `canonical`, if not NULL, gets the absolute path inside the root, free of symlinks.
 */
int root_resolve(const struct root *root, const char *path, char **canonical);

/* The same for reading; anything but a regular file fails with EISDIR or EMEDIUMTYPE. */
int root_open_file(const struct root *root, const char *path, char **canonical);
struct strings root_list_directory(const struct root *root, const char *path);

/* The canonical path, also of a file that has been deleted. */
char *root_former_path(const struct root *root, const char *path);

/* A path that opens, from here, what has this canonical path inside the root. */
char *root_path_from_here(const struct root *root, const char *canonical);

/* Reopens an O_PATH descriptor for reading, if it is a regular file with stored contents. */
int reopen_regular(int path_fd);
const char *describe_open_error(int cause);
