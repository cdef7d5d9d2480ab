/*
 * Before Linux 4.1, a process's status does not tell its ids in a nested PID namespace. But on
 * those kernels the file `sched` shows the outermost id in any /proc, so the container's own /proc
 * tells.
 */
#include "proc/process.h"

#include <sys/vfs.h>

enum { PROC_MAGIC = 0x9fa0 };

/* The container may have mounted anything over a part of its /proc, such as a FIFO. */
static int open_in_proc(int directory, const char *path, int flags)
{
	int fd = openat(directory, path, flags | O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
	struct statfs system;

	if (fstatfs(fd, &system) == 0 && system.f_type == PROC_MAGIC)
		return fd;
	close_variable(&fd);
	return -1;
}

/* The file starts with "COMM (ID, #threads: ". The key is too long for a name to imitate. */
static bool is_task(int folder, const char *name, pid_t outer_tid)
{
	AUTO_FREE char *key = text_format(" (%d, #threads: ", outer_tid);
	AUTO_CLOSE int task = open_in_proc(folder, name, O_DIRECTORY);
	AUTO_CLOSE int fd = open_in_proc(task, "sched", 0);
	char start[64] = "";

	return read(fd, start, sizeof(start) - 1) > 0 && strstr(start, key);
}

/* Returns the task's id in a folder of tasks, or 0. */
static pid_t find_task(int folder, pid_t outer_tid)
{
	AUTO_STRINGS struct strings names = list_directory(folder, ".");
	pid_t id;

	for (size_t i = 0; i < names.count; i++)
		if (parse_id(names.items[i], &id) && is_task(folder, names.items[i], outer_tid))
			return id;
	return 0;
}

void process_find_inner_ids(struct process_status *status)
{
	pid_t pid = status->pid, tid = status->ns_tids[0];
	struct stat namespace;

	if (status->ns_pids[status->levels - 1] || !in_initial_pid_namespace())
		return;
	AUTO_CLOSE int proc = open_in_proc(AT_FDCWD, PROC_PATH(tid, "root/proc"), O_DIRECTORY);

	/* The first process of a /proc belongs to the namespace that numbers it. */
	if (fstatat(proc, "1/ns/pid", &namespace, 0) != 0 ||
	    namespace.st_ino != process_namespace(pid, "ns/pid"))
		return;
	status->ns_pids[1] = find_task(proc, pid);

	AUTO_FREE char *path = text_format("%d/task", status->ns_pids[1]);
	AUTO_CLOSE int threads = open_in_proc(proc, path, O_DIRECTORY);

	status->ns_tids[1] = find_task(threads, tid);
}
