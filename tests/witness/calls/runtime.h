/*
 * What a generated C or C++ program is built on.
 *
 * The caller logs each call, so that a function's entry is whatever the compiler makes of it. Every
 * function takes a value, x, and the place of its own call in the log, n.
 */
#pragma once
#include <setjmp.h>
#include <stdint.h>
#include <stdlib.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef uint64_t u64;
typedef u64 (*function)(u64 x, unsigned n);

enum { MAX_CALLS = 1 << 20 };

struct call {
	u64 argument, result;
	unsigned function;
	unsigned ends_with; /* the call that gets the result: itself, unless it is a tail call */
	unsigned has_returned, has_jumped;
	jmp_buf *catcher;
};

extern struct call calls[MAX_CALLS];
extern unsigned call_count;

static inline unsigned log_call(unsigned number, u64 argument, unsigned caller, int is_tail_call)
{
	unsigned n = __atomic_add_fetch(&call_count, 1, __ATOMIC_RELAXED);

	calls[n].function = number;
	calls[n].argument = argument;
	calls[n].catcher = calls[caller].catcher;
	calls[n].ends_with = is_tail_call ? calls[caller].ends_with : n;
	if (is_tail_call)
		calls[caller].has_jumped = 1;
	return n;
}

#define CALL_BY(callee, number, argument)                                                          \
	do {                                                                                       \
		u64 passed = (argument);                                                           \
		unsigned place = log_call(number, passed, n, 0);                                   \
		x = calls[place].result = (callee)(passed, place);                                 \
		calls[place].has_returned = 1;                                                     \
	} while (0)
#define TAIL_CALL_BY(callee, number, argument)                                                     \
	do {                                                                                       \
		u64 passed = (argument);                                                           \
		return (callee)(passed, log_call(number, passed, n, 1));                           \
	} while (0)

#define CALL(id, argument) CALL_BY(fn##id, id, argument)
#define CALL_POINTER(id, argument) CALL_BY(pointer##id, id, argument)
#define TAIL_CALL(id, argument) TAIL_CALL_BY(fn##id, id, argument)
#define TAIL_CALL_POINTER(id, argument) TAIL_CALL_BY(pointer##id, id, argument)

/* The compiler must keep such a function, and pass its arguments as the convention says. */
#ifdef __clang__
#define KEPT __attribute__((noinline, used))
#else
#define KEPT __attribute__((noipa, used))
#endif

/* On a fiber, this lets the others run. The fiber then goes on in another thread. */
void let_others_run(void);

/* The code around a call of this goes into the function's cold part. */
__attribute__((cold)) u64 seldom(u64 x);

/* The generated program has this. It calls each of its functions. */
u64 call_each(u64 x, unsigned n);

#ifdef __cplusplus
}
#endif
