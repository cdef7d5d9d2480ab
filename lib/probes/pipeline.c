/*
 * With "uprobe libc:write | grep", each row would make grep write, and so make another row. So in a
 * trace of all processes, we leave out those that read our output.
 */
#include "probes/trace.h"

/* The shell may not have started the rest of the pipeline when we first look. */
enum { SEARCHES = 4, MAX_ANCESTORS = 256 };

/* Whoever draws a terminal is an ancestor of what runs in it, and holds its other end. */
static void add_terminal(struct ids *readers)
{
	struct process_stat stat = { .parent = getpid() };

	for (int steps = 0;
	     steps < MAX_ANCESTORS && process_stat(stat.parent, &stat) && stat.parent > 1;
	     steps++) {
		pid_t pid = stat.parent;
		AUTO_CLOSE int directory = open(PROC_PATH(pid, "fd"), O_RDONLY | O_CLOEXEC);
		AUTO_STRINGS struct strings fds = list_directory(directory, ".");

		for (size_t i = 0; i < fds.count && !ids_contain(readers, pid); i++) {
			AUTO_FREE char *path = read_link(directory, fds.items[i]);

			if (path && ends_with(path, "/ptmx"))
				*APPEND(readers->items, readers->count) = pid;
		}
	}
}

/* Pipes are compared by their links' text, as stat() could hang on a dead network mount. */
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

void pipeline_find(struct pipeline *pipeline, const struct session *session)
{
	if (session->tasks.table.roots.count || pipeline->searches == SEARCHES ||
	    monotonic_now() < pipeline->search_at || !session->tasks.can_read_proc)
		return;
	struct ids all = process_list();

	pipeline->processes.count = 0;
	follow_output(&pipeline->processes, &all, getpid(), session->table.out.fd);
	free(all.items);
	pipeline->search_at = monotonic_now() + pipeline->searches++ * SECOND / 4;
}

bool pipeline_includes(struct pipeline *pipeline, const struct task *task)
{
	if (!ids_contain(&pipeline->processes, task->pid))
		return false;
	if (!pipeline->was_mentioned)
		notice("hits in processes that read our output, such as %s (%d), are left out: "
		       "they would never end",
		       task->comm, task->pid);
	pipeline->was_mentioned = true;
	return true;
}
