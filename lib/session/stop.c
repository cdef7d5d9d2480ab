#include "session/stop.h"

#include <sys/time.h>

/* Once the trace has ended, a timer ticks, to interrupt a write that nobody reads. */
#define TICK (200 * MILLISECOND)

volatile sig_atomic_t stop_signalled;
static volatile sig_atomic_t disarm = -1;
static _Atomic uint64_t stopped_at;

static void set_timer(uint64_t first, uint64_t interval)
{
	first = (first + MICROSECOND - 1) / MICROSECOND;
	struct itimerval timer = {
		.it_value = { (time_t)(first / 1000000), (suseconds_t)(first % 1000000) },
		.it_interval = { 0, (suseconds_t)(interval / MICROSECOND) },
	};

	setitimer(ITIMER_REAL, &timer, NULL);
}

static void on_signal(int number)
{
	int saved = errno;

	if (number != SIGALRM && number != SIGCHLD)
		stop_signalled = true;
	if (number != SIGCHLD && !stopped_at) {
		stopped_at = monotonic_now();
		set_timer(TICK, TICK);
	} else if (number == SIGALRM && disarm >= 0) {
		/* We are stuck writing rows, so spare others the cost of our events. */
		write_all(disarm, "0", 1);
	}
	errno = saved;
}

void stop_catch_signals(void)
{
	static const int caught[] = { SIGINT, SIGTERM, SIGQUIT, SIGHUP, SIGALRM, SIGCHLD };
	struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_NOCLDSTOP }, old;

	sigemptyset(&action.sa_mask);
	for (size_t i = 0; i < LENGTH(caught); i++)
		sigaddset(&action.sa_mask, caught[i]);
	for (size_t i = 0; i < LENGTH(caught); i++) {
		sigaction(caught[i], &action, &old);
		/*
		 * An ignored SIGHUP stays so, for nohup. An ignored SIGINT does not, because shells
		 * ignore it in every background job, whatever the user wants.
		 */
		if (caught[i] == SIGHUP && old.sa_handler == SIG_IGN)
			signal(SIGHUP, SIG_IGN);
	}
	sigprocmask(SIG_UNBLOCK, &action.sa_mask, NULL);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
}

void stop_arm(int disarm_fd, uint64_t duration)
{
	disarm = disarm_fd;
	if (duration && !stopped_at)
		set_timer(duration, TICK);
}

void stop_disarm(void)
{
	int fd = disarm;

	disarm = -1;
	close_variable(&fd);
}

uint64_t stop_time(void)
{
	return stopped_at;
}

void stop_now(void)
{
	raise(SIGALRM);
}
