/* Names for containers, from what /proc shows. No runtime is asked. */
#pragma once

#include "base/base.h"

enum { CONTAINER_SIZE = 65 };

/*
 * The whole id or name in the text of /proc/PID/cgroup. Returns the length of its short form, or 0.
 */
size_t container_in_cgroups(const char *cgroups, char id[static CONTAINER_SIZE]);

/* What a runtime such as crun or systemd-nspawn calls the container with this cgroup path. */
char *container_name_in_cgroup(const char *path);

/* The short id, else the hostname inside. Empty outside any container; false if unknown. */
bool container_name(pid_t pid, char name[static CONTAINER_SIZE]);

/*
 * The oldest process of the one container whose id or hostname starts with `prefix`, or whose
 * cgroup has that name.
 */
bool container_find(const char *prefix, pid_t *pid, struct error *error);
