/*
 * The way to the cache's folder. Whoever can plant a symlink on that way, or rename a folder on it,
 * could make us write anywhere. So we take one name at a time, and check who could have put it
 * there.
 */
#include "cache/cache.h"

#include <sys/vfs.h>

enum { MAX_SYMLINKS = 40, PROC_MAGIC = 0x9fa0 };

struct way {
	int fd;
	bool create;
	int symlinks;
	char *unsafe; /* the first folder or symlink that another user controls */
};

/* In a user namespace, root's files show the same unmapped owner as "/" does. */
static bool is_us_or_root(uid_t owner)
{
	struct stat top;

	return owner == geteuid() || owner == 0 || (stat("/", &top) == 0 && owner == top.st_uid);
}

static bool is_sudo_id(const char *variable, uint64_t id)
{
	const char *text = getenv(variable);
	uint64_t value;

	return text && parse_number(text, 10, &value) && value == id;
}

/* The user who ran sudo may own the folders. In a sticky one, nobody can replace our entries. */
static bool is_safe_folder(const struct stat *folder)
{
	bool has_our_group = folder->st_gid == getegid() || folder->st_gid == 0 ||
			     is_sudo_id("SUDO_GID", folder->st_gid);
	mode_t others = has_our_group ? S_IWOTH : S_IWOTH | S_IWGRP;

	return (is_us_or_root(folder->st_uid) || is_sudo_id("SUDO_UID", folder->st_uid)) &&
	       (!(folder->st_mode & others) || (folder->st_mode & S_ISVTX));
}

static void note_unsafe(struct way *way, int fd)
{
	AUTO_FREE char *link = descriptor_path(fd);
	AUTO_FREE char *path = read_link(AT_FDCWD, link);

	if (!way->unsafe)
		way->unsafe = text_copy(path ? path : "a folder above it");
}

static bool move_to(struct way *way, int fd)
{
	close_variable(&way->fd);
	way->fd = fd;
	return fd >= 0;
}

static bool walk(struct way *way, const char *path);

/* Only the kernel can follow a link such as /proc/PID/root. */
static bool follow(struct way *way, int link, const char *name)
{
	AUTO_FREE char *target = read_link(link, "");
	struct statfs system;

	if (fstatfs(link, &system) == 0 && system.f_type == PROC_MAGIC)
		return move_to(way, openat(way->fd, name, O_PATH | O_CLOEXEC));
	if (way->symlinks == MAX_SYMLINKS) {
		errno = ELOOP;
		return false;
	}
	way->symlinks++;
	return target && walk(way, target);
}

static bool step(struct way *way, const char *name)
{
	struct stat file;

	if (fstat(way->fd, &file) != 0 || !is_safe_folder(&file))
		note_unsafe(way, way->fd);
	if (way->create && !way->unsafe && mkdirat(way->fd, name, 0700) != 0 && errno != EEXIST)
		return false;
	AUTO_CLOSE int next = openat(way->fd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);

	if (next < 0 || fstat(next, &file) != 0)
		return false;
	if (!S_ISLNK(file.st_mode))
		return move_to(way, fcntl(next, F_DUPFD_CLOEXEC, 0));
	if (!is_us_or_root(file.st_uid))
		note_unsafe(way, next);
	return follow(way, next, name);
}

static bool walk(struct way *way, const char *path)
{
	AUTO_FREE char *names = text_copy(path);

	if (*path == '/' && !move_to(way, open("/", O_PATH | O_CLOEXEC)))
		return false;
	for (char *rest = names, *name; (name = strsep(&rest, "/"));)
		if (*name && !step(way, name))
			return false;
	return true;
}

int cache_open_folder(const char *path, bool create, struct error *error)
{
	struct way way = { .fd = open(*path == '/' ? "/" : ".", O_PATH | O_CLOEXEC),
			   .create = create };
	int fd = -1;

	errno = ENOENT;
	bool exists = *path && walk(&way, path);

	if (way.unsafe && (exists || create))
		fail(error,
		     "the cache %s is refused, as others can write to %s, which leads to it; fix "
		     "its owner and mode, or use --cache-dir",
		     path, way.unsafe);
	else if (exists)
		fd = openat(way.fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0 && (create || errno != ENOENT))
		fail_errno(error, "cannot %s the cache %s", create ? "create" : "open", path);
	close_variable(&way.fd);
	free_variable(&way.unsafe);
	return fd;
}
