/*
 * workload SEED STEPS: a family of processes and threads that do things at random, and log the row
 * that a tracer should print for each. One thread acts at a time, and then picks the next. So a
 * seed gives the same steps every time, and whoever acts knows the truth.
 *
 * It must be run as ./p0, in an empty folder but for the tracer's output, "rows". A line of "truth"
 * is a kind (open, lookup, exec or exit), and then COLUMN=VALUE after each tab. PPID has two
 * values, from before and after the call. FULL is the path that -F should make of FILE.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LENGTH(array) ((int)(sizeof(array) / sizeof(*(array))))
#define PRINT(array, ...) snprintf(array, sizeof(array), __VA_ARGS__)

enum { MAX_ACTORS = 4096, MAX_LIVE = 8, FOLDERS = 6, NAME = 16, PATH = 160, LINE = 1024 };

/* These stay open in every program. */
enum { WORLD_FD = 20, TRUTH_FD, ROWS_FD };

/* A thread. Its place is never used again, as it may take a while to die. */
struct actor {
	sem_t turn;
	pid_t pid;
	bool is_live;
};

/* What all of the processes share. Each folder holds another, "in". */
static struct world {
	unsigned short random[3];
	int steps_left, serial, actor_count;
	struct actor actors[MAX_ACTORS];
	cpu_set_t cpus;
	char top[PATH / 2], folders[FOLDERS][NAME];
	sem_t marked;
	off_t rows_seen;

	/* From an exec to the program that it starts. */
	long execing;  /* the actor's index */
	pid_t leaving; /* a process that has passed the turn on, and is about to end */
	pid_t parent_before;
	char exec_file[PATH], exec_full[2 * PATH];
} * world;

static __thread struct actor *self;
static __thread pid_t parent_before;

/* The columns of this process's exec; empty if it was only forked. */
static char exec_row[LINE];

/* The descriptor of a folder, or of the "in" inside it. */
static struct {
	int fd, folder;
	bool is_inner;
} held;

static int below(int limit)
{
	return (int)(nrand48(world->random) % limit);
}

static void add_line(const char *kind, const char *columns, const char *more)
{
	char line[3 * LINE];

	if (write(TRUTH_FD, line, PRINT(line, "%s\t%s\t%s\n", kind, columns, more)) < 0)
		err(1, "truth");
}

static const char *describe_task(void)
{
	static char text[LINE / 4];
	char comm[NAME];

	prctl(PR_GET_NAME, comm);
	PRINT(text, "COMM=%s\tPID=%d\tNSPID=%d\tTID=%d\tPPID=%d,%d\tUID=%u\tCPU=%d", comm, getpid(),
	      getpid(), gettid(), parent_before, getppid(), getuid(), sched_getcpu());
	return text;
}

/* Files and folders. */

struct place {
	int fd;
	char file[PATH], full[2 * PATH];
};

static void add_call(const char *kind, const char *call, const struct place *place, long result,
		     const char *flags, const char *mode)
{
	char more[LINE];

	PRINT(more, "CALL=%s\tFD=%ld\tERR=%s\tFLAGS=%s\tMODE=%s\tFILE=%s\tFULL=%s", call, result,
	      result < 0 ? strerrorname_np(errno) : "-", flags, mode, place->file, place->full);
	add_line(kind, describe_task(), more);
}

static struct place in_working_directory(const char *name)
{
	struct place place = { .fd = AT_FDCWD };
	char directory[PATH];

	PRINT(place.file, "%s", name);
	PRINT(place.full, "%s/%s", getcwd(directory, sizeof(directory)), name);
	return place;
}

static struct place in_top(const char *name)
{
	struct place place = { .fd = AT_FDCWD };

	PRINT(place.file, "%s/%s", world->top, name);
	PRINT(place.full, "%s", place.file);
	return place;
}

static struct place in_held(const char *name)
{
	struct place place = { .fd = held.fd };

	PRINT(place.file, "%s", name);
	PRINT(place.full, "%s/%s%s/%s", world->top, world->folders[held.folder],
	      held.is_inner ? "/in" : "", name);
	return place;
}

/* A name that was never used. Some are too long for the first of a path's two records. */
static struct place new_place(char letter, bool may_use_descriptor)
{
	char name[PATH / 2];

	PRINT(name, "%c%0*d", letter, below(4) || letter == 'p' ? 1 : 40 + below(30),
	      ++world->serial);
	if (may_use_descriptor && held.fd && below(2))
		return in_held(name);
	return below(4) ? in_working_directory(name) : in_top(name);
}

static void open_file(void)
{
	const struct place place = new_place('f', true);
	bool creates = below(2);
	int fd = openat(place.fd, place.file, creates ? O_WRONLY | O_CREAT : O_RDONLY, 0640);

	add_call("open", "openat", &place, fd, creates ? "O_WRONLY|O_CREAT" : "O_RDONLY",
		 creates ? "0640" : "-");
	if (fd >= 0)
		close(fd);
}

static void look_up_file(void)
{
	static const struct {
		const char *name;
		long number;
	} calls[] = { { "newfstatat", SYS_newfstatat },
		      { "faccessat", SYS_faccessat },
		      { "readlinkat", SYS_readlinkat } };
	const struct place place = new_place('f', true);
	int which = below(LENGTH(calls));
	long number = calls[which].number;
	struct stat file;

	if (below(2))
		mknodat(place.fd, place.file, S_IFREG | 0644, 0);
	long result = syscall(number, place.fd, place.file, number == SYS_faccessat ? NULL : &file,
			      number == SYS_readlinkat);

	add_call("lookup", calls[which].name, &place, result, "-", "-");
}

/* The new descriptor may keep its number, or replace the old one under that one's. */
static void hold(int fd)
{
	if (held.fd && below(2)) {
		dup3(fd, held.fd, O_CLOEXEC);
		close(fd);
		return;
	}
	if (held.fd)
		close(held.fd);
	held.fd = fd;
}

static void open_folder(void)
{
	int folder = below(FOLDERS);
	const struct place place = in_top(world->folders[folder]);
	int fd = openat(place.fd, place.file, O_DIRECTORY | O_CLOEXEC);

	add_call("open", "openat", &place, fd, "O_RDONLY|O_CLOEXEC|O_DIRECTORY", "-");
	hold(fd);
	held.folder = folder;
	held.is_inner = false;
}

/* Here a path that starts with a slash is relative to the descriptor. */
static void open_in_root(void)
{
	struct open_how how = { .flags = O_DIRECTORY | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT };

	if (!held.fd || held.is_inner)
		return;
	struct place place = in_held("in");

	PRINT(place.file, "%s", below(2) ? "/in" : "../in");
	int fd = (int)syscall(SYS_openat2, place.fd, place.file, &how, sizeof(how));

	add_call("open", "openat2", &place, fd, "O_RDONLY|O_CLOEXEC|O_DIRECTORY", "-");
	if (fd < 0)
		return;
	hold(fd);
	held.is_inner = true;
}

static void change_directory(void)
{
	const struct place place = in_top(world->folders[below(FOLDERS)]);

	if (!held.fd || below(2))
		add_call("lookup", "chdir", &place, chdir(place.file), "-", "-");
	else if (fchdir(held.fd) != 0)
		err(1, "fchdir");
}

/* A folder gets a new name, or two of them swap theirs. */
static void rename_folder(void)
{
	char *first = world->folders[below(FOLDERS)], *second = world->folders[below(FOLDERS)];
	char old[NAME], new[NAME];

	PRINT(old, "%s", first);
	if (first == second)
		PRINT(new, "d%d", ++world->serial);
	else
		PRINT(new, "%s", second);
	if (renameat2(AT_FDCWD, in_top(old).file, AT_FDCWD, in_top(new).file,
		      first == second ? 0 : RENAME_EXCHANGE) != 0)
		return;
	memcpy(second, old, NAME);
	memcpy(first, new, NAME);
}

/* Processes and threads. */

static int count_live(pid_t pid)
{
	int count = 0;

	for (int i = 0; i < world->actor_count; i++)
		count += world->actors[i].is_live && (!pid || world->actors[i].pid == pid);
	return count;
}

static struct actor *new_actor(void)
{
	struct actor *actor = &world->actors[world->actor_count++];

	sem_init(&actor->turn, true, 0);
	actor->pid = getpid();
	actor->is_live = true;
	return actor;
}

static bool has_room(void)
{
	return count_live(0) < MAX_LIVE && world->actor_count < MAX_ACTORS;
}

static void pass_turn(void)
{
	int live = count_live(0), skipped = live ? below(live) : 0;

	for (int i = 0; i < world->actor_count; i++) {
		if (world->actors[i].is_live && skipped-- == 0) {
			sem_post(&world->actors[i].turn);
			return;
		}
	}
}

static void *act(void *actor);

static void start_thread(void)
{
	pthread_t thread;

	if (has_room() && pthread_create(&thread, NULL, act, new_actor()) != 0)
		errx(1, "cannot start a thread");
}

static void start_process(void)
{
	if (!has_room())
		return;
	struct actor *child = new_actor();
	pid_t pid = fork();

	if (pid < 0)
		err(1, "fork");
	if (pid) {
		child->pid = pid;
		return;
	}
	*exec_row = '\0';
	act(child);
}

static void forget_other_threads(void)
{
	for (int i = 0; i < world->actor_count; i++)
		if (world->actors[i].pid == getpid() && &world->actors[i] != self)
			world->actors[i].is_live = false;
}

static void add_exit(const char *status)
{
	char more[2 * NAME];

	PRINT(more, "STATUS=%s", status);
	if (*exec_row)
		add_line("exit", exec_row, more);
}

/* The new program logs the exec, and passes the turn on. */
static void run(const struct place *place, const char *role)
{
	char word[NAME];

	PRINT(word, "%d", below(100000));
	PRINT(world->exec_file, "%s", place->file);
	PRINT(world->exec_full, "%s", place->full);
	world->execing = self - world->actors;
	world->parent_before = getppid();
	if (symlink(in_top("p0").file, place->file) == 0)
		execl(place->file, place->file, role, word, NULL);
	err(1, "%s", place->file);
}

static void run_program(void)
{
	const struct place place = new_place('p', false);

	forget_other_threads();
	add_exit("-");
	run(&place, "actor");
}

static bool has_printed(const char *text)
{
	static char rows[1 << 20];
	ssize_t size = pread(ROWS_FD, rows, sizeof(rows), world->rows_seen);
	const char *found = size > 0 ? memmem(rows, size, text, strlen(text)) : NULL;

	world->rows_seen += found ? found - rows : 0;
	return found;
}

/*
 * What a tracer can know depends on how far behind it is, and that must not depend on the load. So
 * a program makes a row for every tracer, and we wait for it. If it never comes, the check says so.
 */
static void wait_for_tracer(void)
{
	char name[NAME];

	PRINT(name, "m%dm", ++world->serial);
	const struct place place = in_top(name);

	if (fork() == 0)
		run(&place, "marker");
	while (sem_wait(&world->marked) != 0)
		continue;
	for (int tries = 0; tries < 5000 && !has_printed(name); tries++)
		usleep(2000);
}

static _Noreturn void end_process(void)
{
	static const int signals[] = { SIGKILL, SIGTERM, SIGUSR1, SIGABRT };
	int signal = below(3) ? 0 : signals[below(LENGTH(signals))], code = below(256);
	char status[NAME];

	if (signal)
		PRINT(status, "SIG%s", sigabbrev_np(signal));
	else
		PRINT(status, "%d", code);
	add_exit(status);
	forget_other_threads();
	self->is_live = false;
	world->leaving = getpid();
	pass_turn();
	if (signal && kill(getpid(), signal) == 0)
		for (;;)
			pause();
	_exit(code);
}

static void leave_process(void)
{
	if (count_live(0) == count_live(getpid()))
		return;
	if (below(4))
		wait_for_tracer();
	end_process();
}

static void leave_thread(void)
{
	int code = below(256);

	if (count_live(getpid()) == 1)
		return;
	if (below(4))
		wait_for_tracer();
	self->is_live = false;
	pass_turn();
	syscall(SYS_exit, code);
}

/* Only this thread's real user changes, so it keeps its rights. */
static void change_user(void)
{
	syscall(SYS_setresuid, 1000 + below(1000), -1, -1);
}

static void change_name(void)
{
	char name[NAME];

	PRINT(name, "n%d", ++world->serial);
	prctl(PR_SET_NAME, name);
}

static void adopt_orphans(void)
{
	prctl(PR_SET_CHILD_SUBREAPER, 1);
}

static void change_cpu(void)
{
	int skipped = below(CPU_SETSIZE) % CPU_COUNT(&world->cpus), cpu = 0;
	cpu_set_t one = { 0 };

	while (!CPU_ISSET(cpu, &world->cpus) || skipped-- > 0)
		cpu++;
	CPU_SET(cpu, &one);
	sched_setaffinity(0, sizeof(one), &one);
}

static void take_step(void)
{
	static const struct {
		void (*take)(void);
		int percent;
	} steps[] = {
		{ open_file, 26 },	{ look_up_file, 14 }, { open_folder, 5 },
		{ open_in_root, 4 },	{ rename_folder, 2 }, { change_directory, 4 },
		{ start_process, 9 },	{ start_thread, 6 },  { run_program, 8 },
		{ leave_process, 5 },	{ leave_thread, 4 },  { change_user, 2 },
		{ wait_for_tracer, 6 }, { change_name, 3 },   { adopt_orphans, 2 },
	};
	int left = below(100), which = 0;

	for (; left >= steps[which].percent; which++)
		left -= steps[which].percent;
	change_cpu();
	parent_before = getppid();
	steps[which].take();
}

/* In the middle of an exit, getppid() still names a parent that the tracer counts as gone. */
static void let_process_end(void)
{
	int fd = world->leaving ? (int)syscall(SYS_pidfd_open, world->leaving, 0) : -1;

	world->leaving = 0;
	if (fd < 0)
		return;
	while (poll(&(struct pollfd){ fd, POLLIN }, 1, -1) < 0)
		continue;
	close(fd);
}

static void *act(void *actor)
{
	for (self = actor;; pass_turn()) {
		while (sem_wait(&self->turn) != 0)
			continue;
		let_process_end();
		if (world->steps_left == 0)
			wait_for_tracer();
		if (world->steps_left-- <= 0)
			end_process();
		take_step();
	}
}

static void keep_open(int fd, int number)
{
	if (dup2(fd, number) < 0)
		err(1, "cannot set up");
	close(fd);
}

static void map_world(void)
{
	world = mmap(NULL, sizeof(*world), PROT_READ | PROT_WRITE, MAP_SHARED, WORLD_FD, 0);
	if (world == MAP_FAILED)
		err(1, "mmap");
}

static void create_world(unsigned long seed, int steps)
{
	keep_open(open("truth", O_WRONLY | O_CREAT | O_APPEND, 0644), TRUTH_FD);
	keep_open(open("rows", O_RDONLY), ROWS_FD);
	keep_open(memfd_create("world", 0), WORLD_FD);
	if (ftruncate(WORLD_FD, sizeof(*world)) != 0)
		err(1, "ftruncate");
	map_world();
	world->random[1] = seed;
	world->random[2] = seed >> 16;
	world->steps_left = steps;
	sem_init(&world->marked, true, 0);
	sched_getaffinity(0, sizeof(world->cpus), &world->cpus);
	if (!getcwd(world->top, sizeof(world->top)))
		errx(1, "the folder's path is too long");
	for (int i = 0; i < FOLDERS; i++) {
		char inner[2 * NAME];

		PRINT(world->folders[i], "d%d", ++world->serial);
		PRINT(inner, "%s/in", world->folders[i]);
		mkdir(world->folders[i], 0755);
		mkdir(inner, 0755);
	}
	/* Children leave no zombies. */
	signal(SIGCHLD, SIG_IGN);
	change_cpu();
	self = new_actor();
}

static void add_exec(char **argv)
{
	struct place place = { .fd = AT_FDCWD };

	PRINT(place.file, "%s", world->exec_file);
	PRINT(place.full, "%s", world->exec_full);
	parent_before = world->parent_before;
	PRINT(exec_row, "%s\tFILE=%s\tARGS=%s %s %s", describe_task(), place.file, argv[0], argv[1],
	      argv[2]);
	add_line("exec", exec_row, "ERR=-");
	add_call("lookup", "execve", &place, 0, "-", "-");
}

static void leave_marks(void)
{
	struct place place = { .fd = AT_FDCWD };

	PRINT(place.file, "%s", world->exec_file);
	PRINT(place.full, "%s", place.file);
	add_exit("0");
	add_call("open", "openat", &place, openat(place.fd, place.file, O_RDONLY), "O_RDONLY", "-");
	sem_post(&world->marked);
}

int main(int argc, char **argv)
{
	if (argc != 3)
		errx(2, "usage: ./p0 SEED STEPS");
	if (strcmp(argv[0], "./p0") == 0) {
		create_world(strtoul(argv[1], NULL, 10), (int)strtol(argv[2], NULL, 10));
	} else {
		map_world();
		add_exec(argv);
		self = &world->actors[world->execing];
	}
	if (strcmp(argv[1], "marker") == 0) {
		leave_marks();
		return 0;
	}
	pass_turn();
	act(self);
}
