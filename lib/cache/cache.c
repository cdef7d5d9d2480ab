#include "cache/cache.h"

#include <sys/file.h>
#include <sys/sendfile.h>

/* Writers take turns, so one name serves, and what a killed writer left is soon overwritten. */
#define INCOMING ".snoopkit-incoming"

static char *default_path(void)
{
	const char *chosen = getenv("SNOOPKIT_CACHE"), *base = getenv("XDG_CACHE_HOME"),
		   *home = getenv("HOME");

	if (chosen && *chosen)
		return text_copy(chosen);
	if (base && *base == '/')
		return text_format("%s/snoopkit", base);
	return home && *home ? text_format("%s/.cache/snoopkit", home) : NULL;
}

static void make_directories(char *path)
{
	for (char *slash = path; *slash && (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		mkdir(path, 0700);
	}
	mkdir(path, 0700);
}

/* The cache says where to put probes, so whoever can write it could aim them. Closes a bad `fd`. */
static int trusted(const struct cache *cache, int fd, const char *name, struct error *error)
{
	struct stat file;

	if (fd < 0 && errno != ENOENT)
		fail_errno(error, "cannot open %s/%s", cache->path, name);
	if (fd < 0)
		return -1;
	if (fstat(fd, &file) == 0 && (file.st_uid == geteuid() || file.st_uid == 0) &&
	    !(file.st_mode & (S_IWGRP | S_IWOTH)))
		return fd;
	close(fd);
	errno = EPERM;
	fail(error,
	     "the cache is refused, as others can write to %s/%s; fix its owner and mode, or use "
	     "--cache-dir",
	     cache->path, name);
	return -1;
}

static bool check_own_folders(const struct cache *cache, struct error *error)
{
	AUTO_CLOSE int own = cache_open_directory(cache, CACHE_OWN, false, error);
	AUTO_STRINGS struct strings kinds = list_directory(own, ".");

	for (size_t i = 0; i < kinds.count; i++) {
		AUTO_FREE char *path = text_format(CACHE_OWN "/%s", kinds.items[i]);
		AUTO_CLOSE int fd = cache_open_directory(cache, path, false, error);
	}
	return !error->status;
}

bool cache_open(struct cache *cache, const char *directory, bool for_writing, struct error *error)
{
	*cache = (struct cache){ directory ? text_copy(directory) : default_path(), -1 };
	if (!cache->path)
		return !for_writing ||
		       fail(error, "there is no home folder for the cache; give --cache-dir");
	if (for_writing)
		make_directories(cache->path);
	cache->fd =
		trusted(cache, open(cache->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC), "", error);
	if (for_writing && (cache->fd < 0 || flock(cache->fd, LOCK_EX) != 0))
		return fail_errno(error, "cannot create the cache %s", cache->path);
	if (for_writing)
		unlinkat(cache->fd, INCOMING, 0);
	return check_own_folders(cache, error);
}

void cache_close(struct cache *cache)
{
	if (cache->path)
		close_variable(&cache->fd);
	free(cache->path);
	*cache = (struct cache){ .fd = -1 };
}

/* Follows no symlink and no "..", so nothing leads outside. */
int cache_open_directory(const struct cache *cache, const char *path, bool create,
			 struct error *error)
{
	AUTO_FREE char *copy = text_copy(path);
	int fd = cache->fd < 0 ? -1 : fcntl(cache->fd, F_DUPFD_CLOEXEC, 0);

	for (char *rest = copy, *name; fd >= 0 && (name = strsep(&rest, "/"));) {
		if (!*name || strcmp(name, "..") == 0)
			continue;
		AUTO_CLOSE int parent = fd;

		if (create && mkdirat(parent, name, 0700) != 0 && errno != EEXIST)
			fail_errno(error, "cannot create %s/%s", cache->path, path);
		fd = trusted(cache,
			     openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC),
			     path, error);
	}
	return fd;
}

int cache_open_file(const struct cache *cache, const char *path, struct error *error)
{
	AUTO_FREE char *folder = directory_name(path);
	AUTO_CLOSE int directory = cache_open_directory(cache, folder, false, error);

	if (directory < 0)
		return -1;
	return trusted(
		cache,
		openat(directory, base_name(path), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC),
		path, error);
}

/* Holes stay holes, so a file that costs a container nothing costs us nothing. */
static bool copy(int to, int from, off_t size)
{
	for (off_t at = 0; (at = lseek(from, at, SEEK_DATA)) < size;) {
		if (at < 0)
			return errno == ENXIO && ftruncate(to, size) == 0;
		off_t end = lseek(from, at, SEEK_HOLE);
		ssize_t sent = lseek(to, at, SEEK_SET) < 0
				       ? -1
				       : sendfile(to, from, &at, MIN(end, size) - at);

		if (sent == 0)
			errno = ENODATA;
		if (sent <= 0)
			return false;
	}
	return ftruncate(to, size) == 0;
}

bool cache_put(const struct cache *cache, const char *path, const char *bytes, int from,
	       uint64_t size, struct error *error)
{
	AUTO_FREE char *folder = directory_name(path);
	AUTO_CLOSE int directory = cache_open_directory(cache, folder, true, error);

	if (directory < 0)
		return fail_errno(error, "cannot create %s/%s", cache->path, folder);
	AUTO_CLOSE int fd =
		openat(cache->fd, INCOMING, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (fd >= 0 && (bytes ? write_all(fd, bytes, size) : copy(fd, from, (off_t)size)) &&
	    fdatasync(fd) == 0 && renameat(cache->fd, INCOMING, directory, base_name(path)) == 0)
		return true;
	fail_errno(error, "cannot write %s/%s", cache->path, path);
	unlinkat(cache->fd, INCOMING, 0);
	return false;
}

bool cache_delete(const struct cache *cache, const char *path, struct error *error)
{
	AUTO_FREE char *rest = text_copy(path);

	for (int flags = 0; *rest; flags = AT_REMOVEDIR) {
		AUTO_FREE char *folder = directory_name(rest);
		AUTO_CLOSE int directory = cache_open_directory(cache, folder, false, NULL);

		bool removed = directory >= 0 && unlinkat(directory, base_name(rest), flags) == 0;

		if (!removed && flags)
			break;
		if (!removed && errno != ENOENT)
			return fail_errno(error, "cannot remove %s/%s", cache->path, path);
		rest[*folder ? strlen(folder) - 1 : 0] = '\0';
	}
	return true;
}
