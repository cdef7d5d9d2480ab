#include "symbols/perfmap.h"
#include "proc/process.h"

#include <ctype.h>
#include <time.h>

/* A map outlives its process. The allowance is for steps of the clock. */
enum { MAX_MAP_MIB = 512, OLDER_THAN_PROCESS_SECONDS = 60 };

static bool scan_column(const char **at, uint64_t *value)
{
	*at += strspn(*at, " \t");
	return scan_number(at, 16, value) && (**at == ' ' || **at == '\t');
}

void perfmap_index(struct perfmap *map)
{
	map->by_address = (struct ranges){ .items = allocate(map->count, sizeof(struct range)),
					   .count = map->count };
	for (size_t i = 0; i < map->count; i++)
		map->by_address.items[i] =
			(struct range){ map->symbols[i].start,
					map->symbols[i].start + map->symbols[i].size, i };
	ranges_flatten(&map->by_address);
}

void perfmap_parse(struct perfmap *map, char *text, size_t length)
{
	char *line = text, *end;

	*map = (struct perfmap){ .text = text };
	for (; (end = memchr(line, '\n', text + length - line)); line = end + 1) {
		struct jit_symbol symbol = { .name = line };

		for (char *last = end; last >= line && isspace((unsigned char)*last); last--)
			*last = '\0';
		skip(&symbol.name, BYTE_ORDER_MARK);
		if (!scan_column(&symbol.name, &symbol.start) ||
		    !scan_column(&symbol.name, &symbol.size) ||
		    symbol.start + symbol.size < symbol.start) {
			map->bad_lines += line[strspn(line, " \t")] != '\0';
			continue;
		}
		symbol.name += strspn(symbol.name, " \t");
		*APPEND(map->symbols, map->count) = symbol;
	}
	/*
	 * A last line without its newline is still being written, and its name may be incomplete.
	 */
	map->bad_lines += line < text + length;
	perfmap_index(map);
}

bool perfmap_read(struct perfmap *map, int fd, const char *path, struct error *error)
{
	struct stat file;
	size_t length;

	if (fstat(fd, &file) == 0 && (uint64_t)file.st_size > MAX_MAP_MIB * MIB)
		return fail(error, "%s is above the limit of %d MiB for a JIT map", path,
			    MAX_MAP_MIB);
	char *text = read_all(fd, MAX_MAP_MIB * MIB, &length);

	if (!text)
		return fail_errno(error, "cannot read %s", path);
	perfmap_free(map);
	perfmap_parse(map, text, length);
	return true;
}

void perfmap_free(struct perfmap *map)
{
	free(map->symbols);
	ranges_free(&map->by_address);
	free(map->text);
	*map = (struct perfmap){ 0 };
}

const struct jit_symbol *perfmap_find(const struct perfmap *map, uint64_t runtime_address)
{
	const struct range *range = ranges_find(&map->by_address, runtime_address);

	return range ? &map->symbols[range->index] : NULL;
}

static bool is_older_than_process(const struct stat *file, pid_t pid)
{
	struct process_stat stat;
	struct timespec since_boot;

	clock_gettime(CLOCK_BOOTTIME, &since_boot);
	return process_stat(pid, &stat) &&
	       file->st_mtime + OLDER_THAN_PROCESS_SECONDS <
		       time(NULL) - since_boot.tv_sec + (time_t)stat.start / sysconf(_SC_CLK_TCK);
}

static int open_in(const struct root *root, pid_t number, const struct process_status *process,
		   char **path, struct error *error)
{
	AUTO_FREE char *name = text_format("/tmp/perf-%d.map", number);
	AUTO_FREE char *canonical = NULL;
	int fd = root_open_file(root, name, &canonical);
	struct stat file;

	if (fd < 0 && errno != ENOENT && errno != ENOTDIR)
		fail(error, "cannot open %s: %s", name, describe_open_error(errno));
	if (fd < 0 || fstat(fd, &file) != 0)
		return -1;
	/* Anyone can write to our /tmp. */
	if (root->fd < 0 && file.st_uid != 0 && file.st_uid != process->uid) {
		fail(error, "%s belongs neither to root nor to the process's user, and is not used",
		     name);
	} else if (is_older_than_process(&file, process->pid)) {
		fail(error, "%s is older than process %d, and is not used", name, process->pid);
	} else {
		*path = root_path_from_here(root, canonical);
		return fd;
	}
	close(fd);
	return -1;
}

int perfmap_open(const struct root *root, char **path, struct error *error)
{
	struct process_status process;
	struct error inside = { 0 };

	if (!process_status(root->pid, &process))
		return -1;
	int fd = open_in(root, process.ns_pids[process.levels - 1], &process, path, &inside);

	if (fd < 0)
		fd = open_in(&OWN_ROOT, process.pid, &process, path,
			     inside.status ? NULL : &inside);
	if (fd < 0)
		error_adopt(error, &inside);
	return fd;
}
