#include "uprobes/lasting_path.h"
#include "tracefs/probes.h"

#include <sys/wait.h>

#define NEW_LINK ".new"

/* The kernel splits a definition at white space, which to it includes 0xa0, and stops at "#". */
static bool suits_kernel(const char *path)
{
	for (const uint8_t *at = (const uint8_t *)path; *at; at++)
		if (*at <= ' ' || *at == '#' || *at == 0x7f || *at == 0xa0)
			return false;
	return true;
}

/* Whether only root, or we, could make this canonical path lead to another file. */
static bool cannot_be_swapped(const char *path)
{
	AUTO_FREE char *folder = text_copy(path);
	struct stat file;

	for (char *slash; (slash = strrchr(folder, '/'));) {
		*slash = '\0';
		if (lstat(*folder ? folder : "/", &file) != 0 || !S_ISDIR(file.st_mode) ||
		    (file.st_uid && file.st_uid != geteuid()) ||
		    ((file.st_mode & (S_IWGRP | S_IWOTH)) && !(file.st_mode & S_ISVTX)))
			return false;
	}
	return lstat(path, &file) == 0 && (!file.st_uid || file.st_uid == geteuid());
}

/* Earlier events may go by this link, so it is never absent. */
static bool aim_link(const struct lasting_path *path, const char *target)
{
	unlinkat(path->links, NEW_LINK, 0);
	return symlinkat(target, path->links, NEW_LINK) == 0 &&
	       renameat(path->links, NEW_LINK, path->links, base_name(path->given)) == 0;
}

/*
 * If we were killed while the link leads to our descriptor, it would mean another file to each
 * reader. So a child waits for our end, and aims it at the path. It shares our locks until then.
 */
static bool start_mender(struct lasting_path *path)
{
	int ends[2];
	char byte = 0;

	if (!open_link(ends, "a helper", NULL))
		return false;
	pid_t child = fork();

	if (child == 0) {
		close(ends[0]);
		/* From here on, a signal to the whole job misses us. */
		setsid();
		bool waited = write(ends[1], &byte, 1) == 1 && read(ends[1], &byte, 1) <= 0;

		_exit(waited && aim_link(path, path->real) ? 0 : STATUS_FAILURE);
	}
	close(ends[1]);
	if (child < 0 || read(ends[0], &byte, 1) != 1) {
		close(ends[0]);
		return false;
	}
	path->lifeline = ends[0];
	path->mender = child;
	return true;
}

static bool prepare_link(struct lasting_path *path, const char *cache_directory)
{
	if (!cache_open(&path->cache, cache_directory, true, &(struct error){ 0 }))
		return false;
	AUTO_FREE char *folder = root_former_path(&OWN_ROOT, path->cache.path);

	path->links = cache_open_directory(&path->cache, CACHE_OWN "/links", true, NULL);
	path->given =
		text_format("%s/" CACHE_OWN "/links/%s", folder, HEX(hash_text(0, path->real)));
	return suits_kernel(path->given) && aim_link(path, path->real) && start_mender(path);
}

void lasting_path_open(struct lasting_path *path, const struct binary *binary,
		       const char *cache_directory)
{
	char *real = root_path_from_here(&binary->root, binary->elf.path);
	bool is_plain = binary->root.fd < 0 && suits_kernel(real) && cannot_be_swapped(real);
	struct stat file;
	bool is_there = stat(real, &file) == 0 && same_inode(&file, &binary->elf.file);

	*path = (struct lasting_path){ .binary = binary, .real = real, .links = -1 };
	if (is_there && is_plain) {
		path->given = text_copy(real);
	} else if (!is_there || !prepare_link(path, cache_directory)) {
		free(path->given);
		path->given = descriptor_path(binary->elf.fd);
	}
}

void lasting_path_close(struct lasting_path *path)
{
	if (!path->binary)
		return;
	if (path->mender) {
		close(path->lifeline);
		waitpid(path->mender, NULL, 0);
	}
	close_variable(&path->links);
	cache_close(&path->cache);
	free(path->given);
	free(path->real);
	*path = (struct lasting_path){ 0 };
}

bool lasting_path_define(const struct lasting_path *path, int tracefs, const char *head,
			 const char *tail, struct error *error)
{
	AUTO_FREE char *descriptor = descriptor_path(path->binary->elf.fd);
	bool is_linked = path->mender && aim_link(path, descriptor);
	AUTO_FREE char *line = text_format(
		"%s%s%s", head, path->mender && !is_linked ? descriptor : path->given, tail);
	bool defined = probe_define(tracefs, UPROBES, line, error);

	if (is_linked)
		aim_link(path, path->real);
	return defined;
}
