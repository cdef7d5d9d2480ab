/* Seeded randomness and one assertion, for the property tests. */
#pragma once

#include "base/base.h"

#define CHECK(condition) ((condition) ? (void)0 : check_failed(#condition, __FILE__, __LINE__))

static inline _Noreturn void check_failed(const char *condition, const char *file, int line)
{
	dprintf(STDERR_FILENO, "%s:%d: failed: %s\n", file, line, condition);
	_exit(1);
}

static inline uint64_t below(uint64_t limit)
{
	static uint64_t counter;

	CHECK(limit);
	counter++;
	return hash_bytes(1, &counter, sizeof(counter)) % limit;
}
