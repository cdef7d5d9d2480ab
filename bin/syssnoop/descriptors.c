/*
 * -y: what a descriptor led to. /proc tells that as of now, which is later than the event in hand,
 * so it counts only if looking ahead shows no call that could have closed the descriptor since.
 * Most short-lived ones are closed by then. For those, the path that they were opened by is kept.
 */
#include "syssnoop.h"

/* A file may be renamed while it is open. */
#define FRESH (100 * MILLISECOND)

enum { CHANGES = 4096, NO_DESCRIPTOR = -1, EVERY_DESCRIPTOR = -2 };

struct descriptors {
	struct state_slot slot;	   /* a map of each process's */
	uint64_t changes[CHANGES]; /* the latest seen ahead, by a hash; a collision only costs a
				      proof */
};

struct descriptor {
	uint64_t known_at, ask_at;
	size_t length;
	char target[];
};

static uint64_t *change_of(struct descriptors *descriptors, pid_t kernel_pid, int fd)
{
	return &descriptors->changes[hash_bytes((uint64_t)kernel_pid, &fd, sizeof(fd)) % CHANGES];
}

/* Which descriptor a call that closes would close. */
static int closed_by(const struct syscall *syscall, uint64_t first, uint64_t second)
{
	if (syscall->traits & DUPLICATES)
		return first == second ? NO_DESCRIPTOR : MAX((int)second, NO_DESCRIPTOR);
	return syscall->count == 1 ? MAX((int)first, NO_DESCRIPTOR) : EVERY_DESCRIPTOR;
}

/*
 * A thread that is too new for the table may be of any process. But if it execs, the others of its
 * process end, and the table sees that ahead.
 */
void descriptors_foresee(const struct hook *hook, const struct event *event)
{
	const struct snoop *snoop = hook->owner;
	const struct syscall *syscall = hook->detail;
	const struct task_entry *entry =
		map_get(&snoop->session->tasks.table.entries, event_tid(event));
	const struct field *fields = hook->format->fields;
	int fd = closed_by(syscall, event_number(event, &fields[1]),
			   event_number(event, &fields[MIN(syscall->count, 2)]));
	uint64_t *change = change_of(snoop->descriptors, entry ? entry->task.kernel_pid : 0, fd);

	if (entry || !(syscall->traits & EXECUTES))
		*change = MAX(*change, event->time);
}

static bool is_unchanged(struct snoop *snoop, const struct task *task, int fd, uint64_t time)
{
	struct descriptors *descriptors = snoop->descriptors;

	return stream_look_ahead(&snoop->session->stream) < time &&
	       *change_of(descriptors, task->kernel_pid, fd) < time &&
	       *change_of(descriptors, 0, fd) < time &&
	       *change_of(descriptors, task->kernel_pid, EVERY_DESCRIPTOR) < time &&
	       *change_of(descriptors, 0, EVERY_DESCRIPTOR) < time;
}

static struct descriptor *remember(struct map *known, int fd, const char *target, size_t length,
				   uint64_t time)
{
	struct descriptor *descriptor = allocate(1, sizeof(*descriptor) + length);

	*descriptor = (struct descriptor){ time, .length = length };
	memcpy(descriptor->target, target, length);
	free(map_remove(known, (uint64_t)fd));
	map_put(known, (uint64_t)fd, descriptor);
	return descriptor;
}

static const struct descriptor *look_up(struct snoop *snoop, const struct task *task, int fd,
					bool is_closing, uint64_t time)
{
	struct map *known = task_state(task, &snoop->descriptors->slot);
	struct descriptor *descriptor = map_get(known, (uint64_t)fd);

	if (descriptor && descriptor->known_at < snoop->session->stream.last_loss)
		descriptor = NULL;
	if ((descriptor && time < descriptor->ask_at) || is_closing || !task->tid ||
	    !snoop->session->tasks.can_read_proc)
		return descriptor;
	AUTO_FREE char *name = text_format("fd/%d", fd);
	AUTO_FREE char *target = read_link(AT_FDCWD, PROC_PATH(task->tid, name));

	if (target && is_unchanged(snoop, task, fd, time) &&
	    facts_is_unchanged(&snoop->session->tasks.table, task->kernel_tid, CHANGE_OF_OWNER,
			       time))
		descriptor = remember(known, fd, target, strlen(target), time);
	if (descriptor)
		descriptor->ask_at = time + FRESH;
	return descriptor;
}

static void forget(struct map *known, int fd)
{
	if (fd == EVERY_DESCRIPTOR)
		map_free_with_values(known);
	else
		free(map_remove(known, (uint64_t)fd));
}

void descriptors_enter(struct snoop *snoop, const struct task *task, uint64_t time)
{
	struct thread *thread = thread_of(snoop, task);
	const struct invocation *invocation = invocation_of(thread);
	const struct syscall *syscall = invocation->syscall;
	const uint64_t *arguments = invocation->arguments;
	int closed = syscall->traits & CLOSES ? closed_by(syscall, arguments[0], arguments[1])
					      : NO_DESCRIPTOR;
	bool is_wanted = (syscall->is_chosen || (syscall->traits & DUPLICATES)) &&
			 !task->shares_less && session_judge(snoop->session, task) != NO;

	for (size_t i = 0; is_wanted && i < syscall->count; i++) {
		int fd = (int)arguments[i];
		const struct descriptor *descriptor =
			syscall->parameters[i].meaning == DESCRIPTOR && fd >= 0
				? look_up(snoop, task, fd,
					  fd == closed || closed == EVERY_DESCRIPTOR, time)
				: NULL;

		if (descriptor)
			note_set(thread, i,
				 bytes_cell(descriptor->target, descriptor->length, false));
	}
	if (closed != NO_DESCRIPTOR)
		forget(task_state(task, &snoop->descriptors->slot), closed);
}

/* O_TMPFILE is given a directory, and opens something else. */
void descriptors_leave(struct snoop *snoop, const struct task *task,
		       const struct invocation *invocation, int64_t result, uint64_t time)
{
	const struct syscall *syscall = invocation->syscall;

	if (result < 0 || !(syscall->traits & (OPENS | DUPLICATES)))
		return;
	struct map *known = task_state(task, &snoop->descriptors->slot);
	size_t index = syscall->traits & OPENS ? syscall_find(syscall, MEANS(PATH)) : 0;
	const struct cell *name = note_get(thread_of(snoop, task), invocation, index);
	bool is_nameless = (syscall->meanings & MEANS(CREATION_MODE)) &&
			   (invocation->arguments[index + 1] & O_TMPFILE) == O_TMPFILE;

	if (name && name->kind == CELL_TEXT && !name->cut && !is_nameless)
		remember(known, (int)result, name->text, name->length, time);
	else
		forget(known, (int)result);
}

static void release(void *context, void *state)
{
	(void)context;
	map_free_with_values(state);
}

void descriptors_start(struct snoop *snoop)
{
	snoop->descriptors = allocate(1, sizeof(*snoop->descriptors));
	snoop->descriptors->slot =
		(struct state_slot){ sizeof(struct map), true, .release = release };
	task_table_add_slot(&snoop->session->tasks.table, &snoop->descriptors->slot);
}
