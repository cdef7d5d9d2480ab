#include "proc/maps.h"
#include "proc/process.h"

/* "7f2e1a400000-7f2e1a426000 r-xp 00026000 fe:00 1234     /lib/a b.so" */
static bool parse_line(struct mapping *mapping, char *line)
{
	const char *at = line;
	uint64_t major, minor;

	if (!scan_number(&at, 16, &mapping->start) || !skip(&at, "-") ||
	    !scan_number(&at, 16, &mapping->end) || strnlen(at, 6) < 6)
		return false;
	mapping->executable = at[3] == 'x';
	at += 6;
	if (!scan_number(&at, 16, &mapping->file_offset) || !skip(&at, " ") ||
	    !scan_number(&at, 16, &major) || !skip(&at, ":") || !scan_number(&at, 16, &minor) ||
	    !skip(&at, " ") || !scan_number(&at, 10, &mapping->inode))
		return false;
	mapping->device = major << 32 | minor;

	char *path = line + (at - line) + strspn(at, " ");

	/* The kernel escapes newlines, and nothing else. */
	if (strchr(path, '\\'))
		replace_escape(path, "\\012", '\n');
	mapping->path = path;
	return mapping->start < mapping->end;
}

struct maps maps_parse(char *text)
{
	struct maps maps = { .text = text };
	struct mapping mapping;
	uint64_t end = 0;

	for (char *line; (line = next_line(&text));) {
		if (parse_line(&mapping, line) && mapping.start >= end) {
			*APPEND(maps.items, maps.count) = mapping;
			end = mapping.end;
		}
	}
	return maps;
}

struct maps maps_read(pid_t pid)
{
	return maps_parse(read_file(AT_FDCWD, PROC_PATH(pid, "maps")));
}

void maps_free(struct maps *maps)
{
	free(maps->items);
	free(maps->text);
	*maps = (struct maps){ 0 };
}

/* Overlayfs and btrfs show other devices in maps than in stat, so only the inode is compared. */
static int open_if_mapped(const struct root *root, const char *path, const struct mapping *mapping)
{
	int fd = root_open_file(root, path, NULL);
	struct stat file;

	if (fd < 0 || (fstat(fd, &file) == 0 && (uint32_t)file.st_ino == (uint32_t)mapping->inode))
		return fd;
	close(fd);
	errno = ESTALE;
	return -1;
}

int mapping_open(const struct root *root, const struct mapping *mapping)
{
	AUTO_FREE char *name =
		text_format("map_files/%" PRIx64 "-%" PRIx64, mapping->start, mapping->end);
	int fd = root_open_file(&OWN_ROOT, PROC_PATH(root->pid, name), NULL);

	/* map_files is for root only. */
	if (fd < 0 && errno != EMEDIUMTYPE) {
		AUTO_FREE char *program = read_link(AT_FDCWD, PROC_PATH(root->pid, "exe"));

		fd = program && strcmp(program, mapping->path) == 0
			     ? open_if_mapped(&OWN_ROOT, PROC_PATH(root->pid, "exe"), mapping)
			     : open_if_mapped(root, root_strip_prefix(root, mapping->path),
					      mapping);
	}
	return fd;
}

char *mapping_path(const struct root *root, const struct mapping *mapping)
{
	char *path = text_copy(root_strip_prefix(root, mapping->path));
	AUTO_CLOSE int really_named_so =
		ends_with(path, DELETED) ? open_if_mapped(root, path, mapping) : -1;

	if (ends_with(path, DELETED) && really_named_so < 0)
		path[strlen(path) - strlen(DELETED)] = '\0';
	return path;
}
