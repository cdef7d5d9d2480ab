/* The names by which glibc's loader picks, among builds of a library, the best for this CPU. */
#pragma once

#include "base/base.h"

enum hwcap_kind {
	HWCAP_LEVEL,	/* a folder below glibc-hwcaps/ */
	HWCAP_PLATFORM, /* what $PLATFORM stands for */
	HWCAP_FEATURE,	/* part of a folder's name before glibc 2.37 */
};

struct hwcap {
	enum hwcap_kind kind;
	const char *name;
	const char *needs; /* words of /proc/cpuinfo */
};

/*
 * The names that this CPU earns for programs of that ELF machine, best first. `tunables` is the
 * value of GLIBC_TUNABLES, which can switch features off, or NULL.
 */
struct strings hwcaps_list(uint16_t elf_machine, enum hwcap_kind kind, const char *tunables);
