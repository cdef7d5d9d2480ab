/* Processes that a probe touches although nobody asked about them. */
#include "proc/maps.h"
#include "uprobes/tracer.h"

#include <sys/sysmacros.h>

/* The shell may not have started the rest of the pipeline when we first look. */
enum { READER_SEARCHES = 4, MAX_ANCESTORS = 256 };

static pid_t parent_of(pid_t pid)
{
	struct process_stat stat;

	return process_stat(pid, &stat) ? stat.parent : 0;
}

static bool is_target(const struct tracer *tracer, pid_t pid)
{
	const struct selection *selection = &tracer->options->session.selection;

	for (size_t i = 0; i < tracer->options->view_count; i++)
		if (ids_contain(&tracer->options->views[i].processes, pid))
			return true;
	for (int steps = 0; selection->children && pid && steps < MAX_ANCESTORS; steps++)
		if (ids_contain(&selection->pids, pid = parent_of(pid)))
			return true;
	return false;
}

/* Overlayfs and btrfs show other devices in maps than in stat; then the name must do. */
static bool maps_a_probed_file(const struct binaries *binaries, pid_t pid)
{
	AUTO_MAPS struct maps maps = maps_read(pid);

	FOR_EACH(const struct mapping *, mapping, maps.items, maps.count) {
		for (size_t i = 0; mapping->executable && i < binaries->count; i++) {
			const struct elf *elf = &binaries->items[i]->elf;
			uint64_t device =
				(uint64_t)major(elf->file.st_dev) << 32 | minor(elf->file.st_dev);

			if ((uint32_t)mapping->inode == (uint32_t)elf->file.st_ino &&
			    (mapping->device == device ||
			     starts_with(base_name(mapping->path), base_name(elf->path))))
				return true;
		}
	}
	return false;
}

size_t count_bystanders(const struct tracer *tracer)
{
	struct ids all = process_list();
	size_t count = 0;

	for (size_t i = 0; i < all.count; i++)
		count += all.items[i] != getpid() &&
			 maps_a_probed_file(&tracer->plan.binaries, all.items[i]) &&
			 !is_target(tracer, all.items[i]);
	free(all.items);
	return count;
}

void describe_bystanders(const struct tracer *tracer, size_t count, struct buffer *subject)
{
	const struct binaries *binaries = &tracer->plan.binaries;

	for (size_t i = 0; i < MIN(binaries->count, 3); i++)
		buffer_printf(subject, "%s%s", i ? ", " : " in ", binaries->items[i]->elf.path);
	if (binaries->count > 3)
		buffer_printf(subject, " and %zu more", binaries->count - 3);
	buffer_printf(subject, " (%zu other process%s %s%s)", count,
		      count == 1 ? " maps" : "es map", binaries->count == 1 ? "it" : "them",
		      count ? ", and each hit costs them too" : "");
}

/* Whoever draws a terminal is an ancestor of what runs in it, and holds its other end. */
static void add_terminal(struct ids *readers)
{
	pid_t pid = getppid();

	for (int steps = 0; pid > 1 && steps < MAX_ANCESTORS; steps++, pid = parent_of(pid)) {
		AUTO_CLOSE int directory = open(PROC_PATH(pid, "fd"), O_RDONLY | O_CLOEXEC);
		AUTO_STRINGS struct strings fds = list_directory(directory, ".");

		for (size_t i = 0; i < fds.count && !ids_contain(readers, pid); i++) {
			AUTO_FREE char *path = read_link(directory, fds.items[i]);

			if (path && ends_with(path, "/ptmx"))
				*APPEND(readers->items, readers->count) = pid;
		}
	}
}

/* By the links' text, "pipe:[1234]": stat() could hang on someone's dead network mount. */
static void follow_output(struct ids *readers, const struct ids *all, pid_t writer, int fd)
{
	AUTO_FREE char *name = text_format("fd/%d", fd);
	AUTO_FREE char *output = read_link(AT_FDCWD, PROC_PATH(writer, name));

	if (output && starts_with(output, "/dev/pts/"))
		add_terminal(readers);
	for (size_t i = 0; output && starts_with(output, "pipe:") && i < all->count; i++) {
		AUTO_FREE char *input = read_link(AT_FDCWD, PROC_PATH(all->items[i], "fd/0"));

		if (input && strcmp(input, output) == 0 && !ids_contain(readers, all->items[i])) {
			*APPEND(readers->items, readers->count) = all->items[i];
			follow_output(readers, all, all->items[i], STDOUT_FILENO);
		}
	}
}

/* With "p:libc:write | grep", each row would make grep write, and so make another row. */
void find_readers(struct tracer *tracer)
{
	if (selection_has_roots(&tracer->options->session.selection) ||
	    tracer->reader_searches == READER_SEARCHES ||
	    monotonic_now() < tracer->find_readers_at || !session_can_read_proc(tracer->session))
		return;
	struct ids all = process_list();

	tracer->readers.count = 0;
	follow_output(&tracer->readers, &all, getpid(), session_output(tracer->session)->fd);
	free(all.items);
	tracer->find_readers_at = monotonic_now() + tracer->reader_searches++ * SECOND / 4;
}
