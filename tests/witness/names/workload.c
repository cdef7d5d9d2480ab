/*
 * workload NAME...: spends CPU time in a thread of each name, in the functions that `check` wrote,
 * and in libc, the vDSO and compiled code. A child does that, and stays, so that its addresses can
 * be named once perf has ended. The parent prints the child's PID when the work is done.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

enum { NANOSECONDS_EACH = 40000000, LONGEST_STAY = 600, PAGE = 4096 };

void program_0(unsigned path);
void leaf(unsigned path);

static void (*compiled)(unsigned rounds);
static pthread_barrier_t done;

/* Each chain of the generated functions ends here. */
void leaf(unsigned path)
{
	void *volatile block;
	char text[32];
	struct timespec now;

	switch (path % 4) {
	case 0: snprintf(text, sizeof(text), "%f", path / 7.0); break;
	case 1: free(block = malloc(path % 512)); break;
	case 2: clock_gettime(CLOCK_MONOTONIC, &now); break;
	default: compiled(200);
	}
}

static void compile(void)
{
	/* push %rbp; mov %rsp, %rbp; 1: dec %edi; jnz 1b; pop %rbp; ret */
	static const char code[] = "\x55\x48\x89\xe5\xff\xcf\x75\xfc\x5d\xc3";
	void *page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char path[64];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	FILE *map = fopen(path, "w");

	if (page == MAP_FAILED || !map)
		exit(1);
	memcpy(page, code, sizeof(code));
	memcpy((void *)&compiled, (void *)&page, sizeof(page));
	fprintf(map, "%lx %zx JS:*count down\n", (unsigned long)page, sizeof(code));
	fclose(map);
}

static void *work(void *name)
{
	struct timespec used = { 0 };

	prctl(PR_SET_NAME, name);
	for (unsigned path = 0; !used.tv_sec && used.tv_nsec < NANOSECONDS_EACH;) {
		for (int i = 0; i < 100; i++)
			program_0(path++ * 2654435761U);
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	}
	pthread_barrier_wait(&done);
	pause();
	return NULL;
}

int main(int argc, char **argv)
{
	int ends[2];
	pid_t child = pipe(ends) == 0 ? fork() : -1;
	pthread_t thread;
	char byte;

	if (child) {
		close(ends[1]);
		return child < 0 || read(ends[0], &byte, 1) != 1 || printf("%d\n", child) < 0;
	}
	alarm(LONGEST_STAY);
	compile();
	pthread_barrier_init(&done, NULL, argc);
	for (int i = 1; i < argc; i++)
		pthread_create(&thread, NULL, work, argv[i]);
	pthread_barrier_wait(&done);
	return write(ends[1], "", 1) != 1 || pause();
}
