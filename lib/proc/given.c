#include "proc/given.h"
#include "proc/maps.h"
#include "proc/process.h"

void given_path_free(struct given_path *path)
{
	close_variable(&path->fd);
	free_variable(&path->canonical);
	root_close(&path->root);
	path->fd = -1;
}

/* Takes over `root`. */
static struct given_path resolve_in(struct root root, const char *text)
{
	struct given_path path = { .root = root };

	path.fd = root_resolve(&root, text, &path.canonical);
	int cause = errno;

	if (path.fd < 0)
		path.canonical = root_former_path(&root, text);
	errno = cause;
	return path;
}

/* A link such as exe or fd/3 leads to the very file, even if that was deleted or replaced. */
static struct given_path resolve_link(struct root root, const char *text)
{
	AUTO_FREE char *shown = NULL;
	struct given_path path = { .root = root, .fd = root_resolve(&OWN_ROOT, text, &shown) };
	struct stat file;

	path.is_open_file = true;
	path.canonical = text_copy(shown ? root_strip_prefix(&root, shown) : text);
	if (path.fd >= 0 && fstat(path.fd, &file) == 0 && !file.st_nlink &&
	    ends_with(path.canonical, DELETED))
		path.canonical[strlen(path.canonical) - strlen(DELETED)] = '\0';
	return path;
}

static bool is_link_to_file(const char *name)
{
	if (skip(&name, "fd/") || skip(&name, "map_files/"))
		return *name && !strchr(name, '/');
	return strcmp(name, "exe") == 0;
}

static bool is_below(const char *name, const char *folder)
{
	return skip(&name, folder) && (!*name || *name == '/');
}

/* Returns the PID of /proc/PID/NAME if that leads to one of the process's files, else 0. */
static pid_t split_proc_path(const char *text, const char **name)
{
	uint64_t pid;

	if (!skip(&text, "/proc/") || !scan_number(&text, 10, &pid) || pid > INT32_MAX ||
	    !skip(&text, "/"))
		return 0;
	*name = text;
	return is_below(text, "root") || is_below(text, "cwd") || is_link_to_file(text) ? (pid_t)pid
											: 0;
}

static struct given_path resolve_literally(const struct root *target, const char *text)
{
	const char *name;
	pid_t pid = split_proc_path(text, &name);
	struct root root;

	if (!pid || !root_open(&root, pid, NULL))
		return resolve_in(root_copy(target), text);
	/* A container numbers its processes itself, and its /proc/1 is not ours. */
	if (target->fd >= 0 &&
	    process_namespace(root.pid, "ns/mnt") != process_namespace(target->pid, "ns/mnt")) {
		AUTO_FREE char *folder = text_format("/proc/%d", pid);
		AUTO_CLOSE int inside = root_resolve(target, folder, NULL);

		if (inside >= 0 || root.fd < 0) {
			root_close(&root);
			return resolve_in(root_copy(target), text);
		}
	}
	if (is_link_to_file(name))
		return resolve_link(root, text);
	AUTO_FREE char *inner =
		text_format("%s%s", is_below(name, "cwd") ? "." : "/", strchrnul(name, '/'));

	return resolve_in(root, inner);
}

struct given_path given_path_resolve(const struct root *target, const char *text)
{
	struct given_path path = resolve_literally(target, text);

	if (path.fd >= 0 || !strstr(text, "\\x"))
		return path;
	AUTO_FREE char *plain = text_copy(text);

	given_path_free(&path);
	unescape(plain);
	return resolve_literally(target, plain);
}
