#include "cache/cache.h"
#include "proc/root.h"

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

/* The cache says where to put probes, so whoever can write it could aim them. Closes a bad `fd`. */
static int trusted(const struct cache *cache, int fd, const char *name, struct error *error)
{
	struct stat file;

	if (fd < 0 && errno != ENOENT)
		fail(error, "cannot open %s/%s: %s", cache->path, name, describe_open_error(errno));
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
	*cache = (struct cache){ .path = directory ? text_copy(directory) : default_path(),
				 .fd = -1,
				 .copies = copy_index_new() };
	if (!cache->path)
		return !for_writing ||
		       fail(error, "there is no home folder for the cache; give --cache-dir");
	int fd = cache_open_folder(cache->path, for_writing, error);

	cache->fd = fd < 0 ? -1 : trusted(cache, fd, "", error);
	if (cache->fd < 0)
		return !error->status;
	if (for_writing && flock(cache->fd, LOCK_EX) != 0)
		return fail_errno(error, "cannot lock the cache %s", cache->path);
	if (for_writing)
		unlinkat(cache->fd, INCOMING, 0);
	return check_own_folders(cache, error);
}

void cache_close(struct cache *cache)
{
	if (cache->path)
		close_variable(&cache->fd);
	free(cache->path);
	copy_index_free(cache->copies);
	*cache = (struct cache){ .fd = -1 };
}

/* No symlink and no ".." is followed, so no path leads outside the cache. */
int cache_open_directory(const struct cache *cache, const char *path, bool create,
			 struct error *error)
{
	AUTO_FREE char *names = text_copy(path);
	int fd = cache->fd < 0 ? -1 : fcntl(cache->fd, F_DUPFD_CLOEXEC, 0);

	for (char *rest = names, *name; fd >= 0 && (name = strsep(&rest, "/"));) {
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
	AUTO_CLOSE int file = openat(directory, base_name(path), O_PATH | O_NOFOLLOW | O_CLOEXEC);

	return trusted(cache, reopen_regular(file), path, error);
}

/* Holes stay holes, so a file that costs a container nothing costs us nothing. */
static bool copy_data(int to, int from, off_t size)
{
	off_t at = lseek(from, 0, SEEK_DATA);

	while (at >= 0 && at < size) {
		off_t end = lseek(from, at, SEEK_HOLE);

		if (end < 0 || lseek(to, at, SEEK_SET) < 0)
			return false;
		ssize_t sent = sendfile(to, from, &at, (size_t)MIN(MIN(end, size) - at, INT32_MAX));

		if (sent == 0)
			errno = ENODATA;
		if (sent <= 0)
			return false;
		at = lseek(from, at, SEEK_DATA);
	}
	/* ENXIO says that only a hole is left. */
	return (at >= 0 || errno == ENXIO) && ftruncate(to, size) == 0;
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

	if (fd >= 0 &&
	    (bytes ? write_all(fd, bytes, (size_t)size) : copy_data(fd, from, (off_t)size)) &&
	    fdatasync(fd) == 0 && renameat(cache->fd, INCOMING, directory, base_name(path)) == 0)
		return true;
	fail_errno(error, "cannot write %s/%s", cache->path, path);
	unlinkat(cache->fd, INCOMING, 0);
	return false;
}

static bool remove_path(const struct cache *cache, const char *path, int flags)
{
	AUTO_FREE char *folder = directory_name(path);
	AUTO_CLOSE int directory = cache_open_directory(cache, folder, false, NULL);

	return directory >= 0 && unlinkat(directory, base_name(path), flags) == 0;
}

bool cache_delete(const struct cache *cache, const char *path, struct error *error)
{
	AUTO_FREE char *folder = text_copy(path);

	if (cache->fd >= 0 && !remove_path(cache, path, 0) && errno != ENOENT)
		return fail_errno(error, "cannot remove %s/%s", cache->path, path);
	for (char *slash; (slash = strrchr(folder, '/'));) {
		*slash = '\0';
		if (!remove_path(cache, folder, AT_REMOVEDIR))
			break;
	}
	return true;
}
