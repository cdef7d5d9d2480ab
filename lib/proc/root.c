/*
 * Below /proc/PID/root the kernel resolves an absolute symlink against our root, not the
 * process's. So we walk one name at a time and follow symlinks ourselves. Unlike
 * RESOLVE_IN_ROOT, this works on every kernel and yields the canonical path.
 */
#include "proc/root.h"
#include "proc/process.h"

#include <sys/vfs.h>

#define EFIVARFS_MAGIC 0xde5e81e4
#define PROC_SUPER_MAGIC 0x9fa0

enum { MAX_SYMLINKS = 40, MAX_STEPS = 4096 };

bool root_open(struct root *root, pid_t pid, struct error *error)
{
	struct stat ours, theirs;

	*root = OWN_ROOT;
	if (!pid)
		return true;
	root->pid = process_live_thread(pid);
	root->fd = open(PROC_PATH(root->pid, "root"), O_PATH | O_CLOEXEC);
	if (root->fd < 0 && errno == EACCES)
		return fail(error, "process %d belongs to another user; run as root", pid);
	if (root->fd < 0 && errno == EMFILE)
		return fail_errno(error, "cannot open the root of process %d", pid);
	if (root->fd < 0 && access(PROC_PATH(pid, ""), F_OK) == 0)
		return fail(error, "process %d has exited, and has no files any more", pid);
	if (root->fd < 0)
		return fail(error, "no such process: %d", pid);

	root->prefix = read_link(AT_FDCWD, PROC_PATH(root->pid, "root"));
	if (root->prefix && strcmp(root->prefix, "/") == 0)
		root->prefix[0] = '\0';
	if (stat("/", &ours) == 0 && fstat(root->fd, &theirs) == 0 && same_inode(&ours, &theirs) &&
	    process_namespace(root->pid, "ns/mnt") == process_namespace(getpid(), "ns/mnt")) {
		close(root->fd);
		root->fd = -1;
	}
	return true;
}

void root_close(struct root *root)
{
	close_variable(&root->fd);
	free_variable(&root->prefix);
	*root = OWN_ROOT;
}

struct root root_copy(const struct root *root)
{
	struct root copy = { root->pid, -1, root->prefix ? text_copy(root->prefix) : NULL };

	if (root->fd >= 0)
		copy.fd = fcntl(root->fd, F_DUPFD_CLOEXEC, 0);
	/* Out of descriptors, every look-up must fail. With -1, they would find our own files. */
	if (root->fd >= 0 && copy.fd < 0)
		copy.fd = INT_MAX;
	return copy;
}

bool root_is_same(const struct root *a, const struct root *b)
{
	struct stat first, second;

	if (a->fd < 0 || b->fd < 0)
		return a->fd < 0 && b->fd < 0;
	return fstat(a->fd, &first) == 0 && fstat(b->fd, &second) == 0 &&
	       same_inode(&first, &second);
}

const char *root_strip_prefix(const struct root *root, const char *shown)
{
	const char *rest = shown;

	if (!root->prefix || !skip(&rest, root->prefix))
		return shown;
	if (!*rest)
		return "/";
	return *rest == '/' ? rest : shown;
}

struct walk {
	int root, fd;
	struct buffer done; /* the canonical path of `fd` */
	char *todo;
	int symlinks;
	const struct root *whose;
	bool passed_self;
};

/* The process's number in the /proc that it sees, or 0. */
static pid_t pid_in_own_proc(const struct root *root)
{
	struct process_status status;

	if (!root->pid || !process_status(root->pid, &status))
		return 0;
	process_find_inner_ids(&status);
	return status.ns_pids[root->fd < 0 ? 0 : status.levels - 1];
}

/* /proc/self, to which /dev/stdout and /etc/mtab lead, means the process and not us. */
static char *read_symlink(struct walk *walk, const char *name)
{
	struct statfs system;

	if ((strcmp(name, "self") != 0 && strcmp(name, "thread-self") != 0) ||
	    fstatfs(walk->fd, &system) != 0 || system.f_type != PROC_SUPER_MAGIC)
		return read_link(walk->fd, "");
	walk->passed_self = true;
	return text_format("%d", pid_in_own_proc(walk->whose));
}

/* Starts again at the root, with the first `kept` bytes of the path so far, `middle` and `rest`. */
static void restart(struct walk *walk, size_t kept, const char *middle, const char *rest)
{
	char *todo = text_format("%.*s/%s%s", (int)kept, walk->done.data, middle, rest);

	free(walk->todo);
	walk->todo = todo;
	walk->done.length = 0;
	walk->done.data[0] = '\0';
	close_variable(&walk->fd);
	walk->fd = openat(walk->root, ".", O_PATH | O_CLOEXEC);
}

/* Takes one name off `rest`. Returns what is left to walk, or NULL with errno. */
static const char *step(struct walk *walk, const char *rest)
{
	AUTO_FREE char *name = text_slice(rest, strcspn(rest, "/"));
	bool up = strcmp(name, "..") == 0;
	/* ".." is never opened: a directory that was moved meanwhile would lead outside. */
	int next = openat(walk->fd, up || !*name ? "." : name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	struct stat file;

	if (next < 0)
		return NULL;
	close(walk->fd);
	walk->fd = next;
	if (fstat(next, &file) != 0)
		return NULL;
	rest += strlen(name);
	if (up) {
		restart(walk, base_name(walk->done.data) - walk->done.data, "", rest);
		return walk->todo;
	}
	if (S_ISLNK(file.st_mode)) {
		AUTO_FREE char *target = read_symlink(walk, name);

		if (!target)
			return NULL;
		if (walk->symlinks == MAX_SYMLINKS) {
			errno = ELOOP;
			return NULL;
		}
		walk->symlinks++;
		restart(walk, *target == '/' ? 0 : walk->done.length, target, rest);
		return walk->todo;
	}
	if (*name && strcmp(name, ".") != 0)
		buffer_printf(&walk->done, "/%s", name);
	/* A final slash demands a directory, which opening "." checks. */
	if (*name && strcmp(rest, "/") == 0)
		return ".";
	return rest + (*rest == '/');
}

static int resolve_inside(const struct root *root, const char *path, char **canonical,
			  bool *passed_self)
{
	AUTO_CLOSE int ours = root->fd < 0 ? open("/", O_PATH | O_CLOEXEC) : -1;
	struct walk walk = { .root = root->fd < 0 ? ours : root->fd, .fd = -1, .whose = root };

	buffer_add_text(&walk.done, "");
	restart(&walk, 0, path, "");
	const char *rest = walk.todo;

	for (int steps = 0; rest && *rest; steps++) {
		if (walk.fd >= 0)
			errno = ELOOP;
		rest = walk.fd >= 0 && steps < MAX_STEPS ? step(&walk, rest) : NULL;
	}
	if (!rest)
		close_variable(&walk.fd);
	else if (canonical)
		*canonical = text_copy(walk.done.length ? walk.done.data : "/");
	buffer_free(&walk.done);
	free_variable(&walk.todo);
	*passed_self = walk.passed_self;
	return rest ? walk.fd : -1;
}

/* In our own root the kernel can walk, and follows links such as /proc/PID/exe to deleted files. */
static int resolve_here(const char *path, char **canonical)
{
	int fd = open(path, O_PATH | O_CLOEXEC);

	if (fd >= 0 && canonical) {
		AUTO_FREE char *link = descriptor_path(fd);

		*canonical = read_link(AT_FDCWD, link);
		if (!*canonical)
			*canonical = text_copy(path);
	}
	return fd;
}

/* For another process the kernel's answer stands too, unless it has passed through /proc/self. */
static int resolve_beside(const struct root *root, const char *path, char **canonical)
{
	AUTO_FREE char *reached = NULL;
	int fd = resolve_here(path, &reached), cause = errno;

	if (fd < 0 || strcmp(reached, path) != 0) {
		bool passed_self;
		AUTO_FREE char *walked_to = NULL;
		int walked = resolve_inside(root, path, &walked_to, &passed_self);

		if (passed_self) {
			cause = errno;
			close_variable(&fd);
			fd = walked;
			free(reached);
			reached = walked_to;
			walked_to = NULL;
		} else {
			close_variable(&walked);
		}
	}
	if (fd >= 0 && canonical)
		*canonical = text_copy(reached);
	errno = cause;
	return fd;
}

int root_resolve(const struct root *root, const char *path, char **canonical)
{
	AUTO_FREE char *absolute = NULL;
	bool passed_self;

	if (!*path) {
		errno = ENOENT;
		return -1;
	}
	if (root->pid && starts_with(path, "/proc/self/")) {
		path = absolute = text_format("/proc/%d%s", pid_in_own_proc(root),
					      path + strlen("/proc/self"));
	} else if (*path != '/' && root->pid) {
		AUTO_FREE char *cwd = read_link(AT_FDCWD, PROC_PATH(root->pid, "cwd"));

		if (!cwd)
			return -1;
		path = absolute = text_format("%s/%s", root_strip_prefix(root, cwd), path);
	}
	if (root->fd >= 0)
		return resolve_inside(root, path, canonical, &passed_self);
	return root->pid ? resolve_beside(root, path, canonical) : resolve_here(path, canonical);
}

/*
 * The files of procfs, sysfs, tracefs and their like look regular, but reading /proc/kmsg or
 * trace_pipe takes what is meant for others. Such file systems have no blocks. These others may
 * report none either, and yet hold ordinary files.
 */
static bool stores_contents(const struct statfs *system)
{
	static const uint32_t ordinary[] = {
		0x01021994, /* tmpfs, and memfd */
		0x858458f6, /* ramfs */
		0x958458f6, /* hugetlbfs */
		0x794c7630, /* overlayfs */
		0x65735546, /* FUSE */
		0x01021997, /* 9p */
		0x00006969, /* NFS */
		0xff534d42, /* CIFS */
		0xfe534d42, /* SMB2 */
	};

	for (size_t i = 0; i < LENGTH(ordinary); i++)
		if ((uint32_t)system->f_type == ordinary[i])
			return true;
	return system->f_blocks && (uint32_t)system->f_type != EFIVARFS_MAGIC;
}

/* Opening a FIFO would block, and opening a device can have effects. */
int reopen_regular(int path_fd)
{
	struct statfs system;
	struct stat file;

	if (path_fd < 0 || fstat(path_fd, &file) != 0 || fstatfs(path_fd, &system) != 0)
		return -1;
	if (!S_ISREG(file.st_mode) || !stores_contents(&system)) {
		errno = S_ISDIR(file.st_mode) ? EISDIR : EMEDIUMTYPE;
		return -1;
	}
	AUTO_FREE char *link = descriptor_path(path_fd);

	return open(link, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

int root_open_file(const struct root *root, const char *path, char **canonical)
{
	AUTO_CLOSE int path_fd = root_resolve(root, path, canonical);

	return reopen_regular(path_fd);
}

struct strings root_list_directory(const struct root *root, const char *path)
{
	AUTO_CLOSE int directory = root_resolve(root, path, NULL);
	struct strings names = list_directory(directory, ".");

	strings_sort(&names);
	return names;
}

char *root_former_path(const struct root *root, const char *path)
{
	char *canonical = NULL;
	AUTO_CLOSE int fd = root_resolve(root, path, &canonical);

	if (canonical)
		return canonical;
	AUTO_FREE char *directory = directory_name(path);
	AUTO_FREE char *parent = NULL;
	AUTO_CLOSE int parent_fd = root_resolve(root, *directory ? directory : ".", &parent);

	return parent ? text_format("%s/%s", parent[1] ? parent : "", base_name(path))
		      : text_copy(path);
}

char *root_path_from_here(const struct root *root, const char *canonical)
{
	return root->fd < 0 ? text_copy(canonical)
			    : text_format("/proc/%d/root%s", root->pid, canonical);
}

const char *describe_open_error(int cause)
{
	return cause == EMEDIUMTYPE ? "not a regular file" : strerror(cause);
}
