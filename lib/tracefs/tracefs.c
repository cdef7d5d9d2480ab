#include "tracefs/tracefs.h"

#include <sched.h>
#include <signal.h>
#include <sys/mount.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <sys/wait.h>

#define TRACEFS_MAGIC 0x74726163

/* Returns -1 with ENOENT for a directory that is not tracefs. */
static int open_writable(const char *path)
{
	int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct statfs system;

	if (fd < 0)
		return -1;
	if (fstatfs(fd, &system) != 0 || system.f_type != TRACEFS_MAGIC)
		errno = ENOENT;
	else if (system.f_flags & ST_RDONLY)
		errno = EROFS;
	else if (faccessat(fd, "instances", W_OK | X_OK, AT_EACCESS) == 0)
		return fd;
	close_variable(&fd);
	return -1;
}

/* `cause` keeps the most telling reason why a mount could not be used. */
static int open_mounted(int *cause)
{
	int fd = open_writable("/sys/kernel/tracing");

	if (fd >= 0)
		return fd;
	/* getmntent() would bring all of scanf() into the static programs. */
	AUTO_FREE char *mounts = read_file(AT_FDCWD, "/proc/self/mounts");

	for (char *rest = mounts, *line; fd < 0 && (line = next_line(&rest));) {
		char *path = strsep(&line, " ") ? strsep(&line, " ") : NULL;

		if (!line || !starts_with(line, "tracefs "))
			continue;
		replace_escape(path, "\\040", ' ');
		if ((fd = open_writable(path)) < 0 && errno != ENOENT)
			*cause = errno;
	}
	return fd;
}

/*
 * A child that shares our descriptors mounts tracefs in a mount namespace of its own, opens it
 * and exits. The mount then lives on, attached nowhere, for as long as the descriptor does. Any
 * mount point serves, and /proc is sure to be one.
 */
static int open_private_mount(void)
{
	int fd = open("/", O_RDONLY | O_CLOEXEC), status = 0;
	pid_t child = (pid_t)syscall(SYS_clone, CLONE_FILES | CLONE_NEWNS, 0, 0, 0, 0);

	if (child == 0) {
		int top = -1;

		if (mount(NULL, "/proc", NULL, MS_PRIVATE, NULL) == 0 &&
		    mount("tracefs", "/proc", "tracefs", 0, NULL) == 0)
			top = open_writable("/proc");
		syscall(SYS_exit,
			top < 0 || dup3(top, fd, O_CLOEXEC) < 0 || close(top) ? errno : 0);
	}
	while (child > 0 && waitpid(child, &status, __WCLONE) < 0 && errno == EINTR)
		continue;
	if (child > 0 && status == 0)
		return fd;
	if (child > 0)
		errno = WEXITSTATUS(status);
	close_variable(&fd);
	return -1;
}

static bool is_locked_down(void)
{
	AUTO_FREE char *level = read_file(AT_FDCWD, "/sys/kernel/security/lockdown");

	return level && strstr(level, "[confidentiality]");
}

static void explain(int cause, struct error *error)
{
	if (is_locked_down() || cause == ENOENT)
		fail(error,
		     "tracefs is %s kernel lockdown; tracing needs a boot with lockdown=integrity "
		     "or none",
		     is_locked_down() ? "closed by" : "empty, as it is under");
	else if (cause == EROFS)
		fail(error, "tracefs is mounted read-only; remount it with: mount -o remount,rw "
			    "/sys/kernel/tracing");
	else if (cause == ENODEV)
		fail(error, "this kernel has no tracefs; it must be built with CONFIG_FTRACE");
	else if (geteuid() != 0)
		fail(error, "tracing needs root, for write access to tracefs; try sudo");
	else
		fail(error,
		     "tracefs is not mounted, or not open to us (%s); in a container, tracing "
		     "needs CAP_SYS_ADMIN or the host's /sys/kernel/tracing",
		     strerror(cause));
}

int tracefs_open(struct error *error)
{
	int cause = 0, fd = open_mounted(&cause);

	if (fd < 0 && !cause && (fd = open_private_mount()) < 0)
		cause = errno;
	/*
	 * A look at this path makes the kernel mount tracefs there for everyone, so it comes last.
	 */
	if (fd < 0)
		fd = open_writable("/sys/kernel/debug/tracing");
	if (fd >= 0 && is_locked_down()) {
		close(fd);
		fd = -1;
	}
	if (fd < 0)
		explain(cause, error);
	return fd;
}

bool tracefs_write(int directory, const char *file, const char *text)
{
	/* O_TRUNC on a file of probes would delete every other tracer's probes. */
	AUTO_CLOSE int fd = openat(directory, file, O_WRONLY | O_APPEND | O_CLOEXEC);

	return fd >= 0 && write_all(fd, text, strlen(text));
}

bool tracefs_has(int directory, const char *file)
{
	return faccessat(directory, file, F_OK, 0) == 0;
}
