/* What mutate.awk wraps each rule in. The one whose number is in the variable MUTANT is broken. */
#pragma once

#include <stdlib.h>
#include <sys/resource.h>

#define ALWAYS(number, ...) (mutant == (number) || (__VA_ARGS__))
#define NEVER(number, ...) (mutant != (number) && (__VA_ARGS__))
#define WITHOUT(number, ...) (mutant == (number) ? (void)0 : (void)(__VA_ARGS__))

static long mutant;

/* Without one of its rules, a loop may never end. */
__attribute__((constructor)) static void choose_mutant(void)
{
	const char *number = getenv("MUTANT");

	mutant = number ? strtol(number, NULL, 10) : 0;
	setrlimit(RLIMIT_CPU, &(struct rlimit){ 5, 5 });
}
