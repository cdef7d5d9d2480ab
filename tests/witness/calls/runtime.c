/*
 * Runs a generated program's functions in threads and on fibers: PROGRAM LOG ROUNDS
 *
 * With -DSHARED_STACK the fibers take turns on one stack, which is copied away while each waits.
 */
#include "runtime.h"

#include <err.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <ucontext.h>

enum { THREADS = 2, FIBERS = 3, STACK_SIZE = 256 * 1024 };

struct fiber {
	ucontext_t context;
	u64 value;
	bool has_ended;
	char stack[STACK_SIZE];
};

struct call calls[MAX_CALLS];
unsigned call_count;

static long rounds;
static struct fiber fibers[FIBERS];
static ucontext_t scheduler;
static _Thread_local struct fiber *running;
#ifdef SHARED_STACK
static char shared_stack[STACK_SIZE];
#endif

u64 seldom(u64 x)
{
	return x ^ x >> 29;
}

static void *work(void *value)
{
	u64 *x = value;

	for (long i = 0; i < rounds; i++)
		*x = call_each(*x, log_call(0, 0, 0, false));
	return NULL;
}

void let_others_run(void)
{
	if (running)
		swapcontext(&running->context, &scheduler);
}

static void fiber_main(void)
{
	struct fiber *fiber = running;

	work(&fiber->value);
	fiber->has_ended = true;
}

static char *stack_of(struct fiber *fiber)
{
#ifdef SHARED_STACK
	return shared_stack;
#else
	return fiber->stack;
#endif
}

static void move_stack(char *to, const char *from)
{
	if (to != from)
		memcpy(to, from, STACK_SIZE);
}

static void make_fiber(struct fiber *fiber, u64 value)
{
	fiber->value = value;
	getcontext(&fiber->context);
	fiber->context.uc_stack = (stack_t){ .ss_sp = stack_of(fiber), .ss_size = STACK_SIZE };
	fiber->context.uc_link = &scheduler;
	makecontext(&fiber->context, fiber_main, 0);
	move_stack(fiber->stack, stack_of(fiber));
}

/* Gives each fiber a turn. Returns NULL if all had ended. */
static void *run_fibers(void *unused)
{
	(void)unused;
	for (struct fiber *fiber = fibers; fiber < fibers + FIBERS; fiber++) {
		if (fiber->has_ended)
			continue;
		running = fiber;
		move_stack(stack_of(fiber), fiber->stack);
		swapcontext(&scheduler, &fiber->context);
		move_stack(fiber->stack, stack_of(fiber));
	}
	return running;
}

static pthread_t start_thread(void *(*job)(void *), void *argument)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, job, argument))
		errx(1, "cannot start a thread");
	return thread;
}

/* See compare.awk for the columns. */
static void write_log(const char *path)
{
	FILE *log = fopen(path, "w");

	if (!log)
		err(1, "%s", path);
	for (const struct call *call = calls; call <= calls + call_count; call++) {
		const struct call *end = &calls[call->ends_with];

		if (call->function)
			fprintf(log, "%u %" PRIu64 " %" PRIu64 " %u %u\n", call->function,
				call->argument, end->result, end->has_returned, call->has_jumped);
	}
	fclose(log);
}

int main(int argc, char **argv)
{
	pthread_t threads[THREADS];
	u64 values[THREADS];
	void *any_ran;

	if (argc != 3)
		errx(2, "usage: %s LOG ROUNDS", argv[0]);
	rounds = strtol(argv[2], NULL, 10);
	for (int i = 0; i < THREADS; i++) {
		values[i] = i;
		threads[i] = start_thread(work, &values[i]);
	}
	for (int i = 0; i < FIBERS; i++)
		make_fiber(&fibers[i], THREADS + i);
	do
		pthread_join(start_thread(run_fibers, NULL), &any_ran);
	while (any_ran);
	for (int i = 0; i < THREADS; i++) {
		pthread_join(threads[i], NULL);
		printf("thread %" PRIu64 "\n", values[i]);
	}
	for (int i = 0; i < FIBERS; i++)
		printf("fiber %" PRIu64 "\n", fibers[i].value);
	write_log(argv[1]);
	return 0;
}
