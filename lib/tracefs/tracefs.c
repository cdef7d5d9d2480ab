#include "tracefs/tracefs.h"

#include <sched.h>
#include <signal.h>
#include <sys/mount.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <sys/wait.h>

enum { TRACEFS_MAGIC = 0x74726163, DEBUGFS_MAGIC = 0x64626720 };

/* Returns -1 with ENOENT for a directory that is neither in tracefs nor in debugfs. */
static int open_writable(const char *path)
{
	int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct statfs system;

	if (fd < 0)
		return -1;
	if (fstatfs(fd, &system) != 0 ||
	    (system.f_type != TRACEFS_MAGIC && system.f_type != DEBUGFS_MAGIC))
		errno = ENOENT;
	else if (system.f_flags & ST_RDONLY)
		errno = EROFS;
	else if (faccessat(fd, "instances", W_OK | X_OK, AT_EACCESS) == 0)
		return fd;
	close_variable(&fd);
	return -1;
}

/* `cause` keeps the most telling reason why a mount could not be used. */
static int open_mounted(const char *type, const char *folder, int *cause)
{
	AUTO_FREE char *mounts = read_file(AT_FDCWD, "/proc/self/mounts");

	/* A line reads "SOURCE PATH TYPE ...". */
	for (char *rest = mounts, *line; (line = next_line(&rest));) {
		strsep(&line, " ");
		char *mount_point = strsep(&line, " ");

		if (!line || !starts_with(line, type))
			continue;
		replace_escape(mount_point, "\\040", ' ');
		AUTO_FREE char *path = text_format("%s%s", mount_point, folder);
		int fd = open_writable(path);

		if (fd >= 0)
			return fd;
		if (errno != ENOENT)
			*cause = errno;
	}
	return -1;
}

/* Runs in a mount namespace of its own, and returns an errno. Any mount point serves. */
static int mount_and_open(const char *type, const char *path, int fd)
{
	if (mount(NULL, "/proc", NULL, MS_PRIVATE, NULL) != 0 ||
	    mount(type, "/proc", type, 0, NULL) != 0)
		return errno;
	AUTO_CLOSE int top = open_writable(path);

	return top < 0 || dup3(top, fd, O_CLOEXEC) < 0 ? errno : 0;
}

/*
 * A child that shares our descriptors mounts the file system, opens `path` in it and exits. The
 * mount then lives on, attached nowhere, for as long as the descriptor does.
 */
static int open_private_mount(const char *type, const char *path, int *cause)
{
	int fd = open("/", O_RDONLY | O_CLOEXEC), status = 0;
	pid_t child =
		fd < 0 ? -1 : (pid_t)syscall(SYS_clone, CLONE_FILES | CLONE_NEWNS, 0, 0, 0, 0);

	if (child == 0)
		syscall(SYS_exit, mount_and_open(type, path, fd));
	while (child > 0 && waitpid(child, &status, __WCLONE) < 0 && errno == EINTR)
		continue;
	if (child > 0 && status == 0)
		return fd;
	*cause = child > 0 ? WEXITSTATUS(status) : errno;
	close_variable(&fd);
	return -1;
}

/*
 * Before Linux 4.1, tracing was a folder of debugfs. On later kernels, a look at that folder
 * mounts tracefs there for everyone, so it comes last.
 */
static int open_anywhere(int *cause)
{
	int fd = open_writable("/sys/kernel/tracing"), ignored = 0;

	if (fd < 0)
		fd = open_mounted("tracefs ", "", cause);
	if (fd < 0 && !*cause)
		fd = open_private_mount("tracefs", "/proc", cause);
	bool has_tracefs = *cause != ENODEV;

	if (fd < 0)
		fd = open_mounted("debugfs ", "/tracing", has_tracefs ? &ignored : cause);
	if (fd < 0 && *cause == ENODEV)
		fd = open_private_mount("debugfs", "/proc/tracing", &ignored);
	return fd;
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
		fail(error, "this kernel has no tracefs, and no tracing in debugfs; it must be "
			    "built with CONFIG_FTRACE");
	else if (cause == EMFILE || cause == ENFILE)
		fail(error, "cannot open tracefs: %s", strerror(cause));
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
	int cause = 0, fd = open_anywhere(&cause);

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
