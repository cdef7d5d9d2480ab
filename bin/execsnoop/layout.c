/*
 * The kernel keeps an exec under way in a struct linux_binprm, whose layout changes between
 * releases and may even be random. So we start a sample, which is our own program with known
 * arguments, record that whole structure, and look for the values that it must hold.
 */
#include "execsnoop.h"

#include <sys/auxv.h>
#include <sys/wait.h>

enum { BINPRM_BYTES = 512, SMALLEST_PAGE = 4096 };

/* The sample has empty arguments after these two, up to a number that no other member holds. */
#define SAMPLE_ARGUMENTS "execsnoop\0--version"
enum { SAMPLE_COUNT = 173, SAMPLE_BYTES = sizeof(SAMPLE_ARGUMENTS) + SAMPLE_COUNT - 2 };

static const char sample_area[SAMPLE_BYTES] = SAMPLE_ARGUMENTS;

struct search {
	struct binprm_layout layout;
	bool found;
};

/* There is no /proc/self if /proc belongs to another PID namespace. */
static const char *sample_path(void)
{
	if (access("/proc/self/exe", X_OK) == 0)
		return "/proc/self/exe";
	return (const char *)getauxval(AT_EXECFN); /* NOLINT(performance-no-int-to-ptr) */
}

void run_sample(void)
{
	char area[SAMPLE_BYTES], *next = memcpy(area, sample_area, SAMPLE_BYTES);
	char *arguments[SAMPLE_COUNT + 1] = { 0 }, *environment[] = { NULL };

	for (size_t i = 0; i < SAMPLE_COUNT; i++, next += strlen(next) + 1)
		arguments[i] = next;
	pid_t child = fork();

	if (child == 0) {
		close(STDOUT_FILENO);
		close(STDERR_FILENO);
		execve(sample_path(), arguments, environment);
		_exit(STATUS_FAILURE);
	}
	if (child > 0)
		waitpid(child, NULL, 0);
}

bool is_sample(const struct argument_area *arguments)
{
	return arguments->count == SAMPLE_COUNT && arguments->readable >= SAMPLE_BYTES &&
	       memcmp(arguments->area, sample_area, SAMPLE_BYTES) == 0;
}

/* From the end of a page downwards, the new stack holds a null word, the path and the arguments. */
static void on_binprm(void *context, const struct event *event)
{
	const struct hook *hook = context;
	struct session *session = hook->snoop->session;
	struct search *search = hook->owner;

	if (!session_task(session, event)->ours)
		return;
	const uint8_t *binprm = event->data + hook->fields[0]->offset;
	size_t word = session_kernel_word(session), area = 0, count = 0;
	size_t depth = word + strlen(sample_path()) + 1 + SAMPLE_BYTES;

	while (area < BINPRM_BYTES && (load_unsigned(binprm + area, word) + depth) % SMALLEST_PAGE)
		area += word;
	while (count < BINPRM_BYTES && load_unsigned(binprm + count, 4) != SAMPLE_COUNT)
		count += 4;
	search->layout = (struct binprm_layout){ area, count };
	search->found = area < BINPRM_BYTES && count < BINPRM_BYTES;
}

bool layout_find(struct snoop *snoop, struct binprm_layout *layout, struct error *error)
{
	/* An event may still arrive after the hook has been disabled. */
	static struct search search;
	AUTO_BUFFER struct buffer fetches = { 0 };

	for (size_t at = 0; at < BINPRM_BYTES; at += 8)
		buffer_printf(&fetches, " at%zu=+%zu(%%%s):u64", at, at, argument_register(1));
	const struct hook *hook = hook_kprobe(
		&(struct kprobe){ "layout", LOADING_FUNCTION, fetches.data + 1, false },
		(struct hook){ snoop, &search, .handle = on_binprm, .names = { "at0" } }, error);
	bool found = hook && hooks_prove(snoop, run_sample, &search.found, error);

	hook_disable(hook, error);
	*layout = search.layout;
	return found;
}
