#include "space/perfmap.h"
#include "proc/process.h"

#include <ctype.h>
#include <time.h>

enum { MAX_MAP_MIB = 512, MAX_SYMBOLS = 1 << 23, MAX_LINE = 65536 };

/* A map outlives its process, so an old one is refused. The allowance is for steps of the clock. */
enum { OLDER_THAN_PROCESS_SECONDS = 60 };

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

/* The symbol's name is added to `names`, which may still move, so it gets its pointer later. */
static void add_line(struct perfmap *map, struct buffer *names, char *line, char *end)
{
	struct jit_symbol symbol = { 0 };
	const char *at = line;

	while (end > line && isspace((unsigned char)end[-1]))
		end--;
	*end = '\0';
	skip(&at, BYTE_ORDER_MARK);
	if (!scan_column(&at, &symbol.start) || !scan_column(&at, &symbol.size) ||
	    symbol.start + symbol.size < symbol.start) {
		map->bad_lines += end > line;
		return;
	}
	at += strspn(at, " \t");
	buffer_add(names, at, strlen(at) + 1);
	*APPEND(map->symbols, map->count) = symbol;
}

/* Only the names are kept, so a hole or junk in the file costs no memory. */
static void add_lines(struct perfmap *map, struct buffer *names, int fd, uint64_t size)
{
	AUTO_FREE char *block = allocate(MAX_LINE, 1);
	bool is_too_long = false;
	uint64_t done = 0;

	while (done < size && map->count <= MAX_SYMBOLS) {
		ssize_t got = pread(fd, block, (size_t)MIN(size - done, MAX_LINE), (off_t)done);
		char *line = block;

		if (got <= 0)
			break;
		for (char *end; (end = memchr(line, '\n', block + got - line)); line = end + 1) {
			if (is_too_long)
				map->bad_lines++;
			else
				add_line(map, names, line, end);
			is_too_long = false;
		}
		is_too_long = line == block;
		done += is_too_long ? got : line - block;
	}
	/* A last line without its newline is still being written, and may lack part of its name. */
	map->bad_lines += is_too_long;
}

bool perfmap_read(struct perfmap *map, int fd, const char *path, struct error *error)
{
	struct perfmap fresh = { 0 };
	struct buffer names = { 0 };
	struct stat file;

	if (fstat(fd, &file) != 0)
		return fail_errno(error, "cannot read %s", path);
	if ((uint64_t)file.st_size > MAX_MAP_MIB * MIB)
		return fail(error, "%s is above the limit of %d MiB for a JIT map", path,
			    MAX_MAP_MIB);
	add_lines(&fresh, &names, fd, file.st_size);
	fresh.text = names.data;
	if (fresh.count > MAX_SYMBOLS) {
		perfmap_free(&fresh);
		return fail(error, "%s is above the limit of %d symbols for a JIT map", path,
			    MAX_SYMBOLS);
	}
	const char *name = fresh.text;

	FOR_EACH(struct jit_symbol *, symbol, fresh.symbols, fresh.count) {
		symbol->name = name;
		name += strlen(name) + 1;
	}
	perfmap_index(&fresh);
	perfmap_free(map);
	*map = fresh;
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
	process_find_inner_ids(&process);
	int fd = open_in(root, process.ns_pids[process.levels - 1], &process, path, &inside);

	if (fd < 0)
		fd = open_in(&OWN_ROOT, process.pid, &process, path,
			     inside.status ? NULL : &inside);
	if (fd < 0)
		error_adopt(error, &inside);
	return fd;
}
