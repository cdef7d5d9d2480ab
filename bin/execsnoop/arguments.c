/*
 * Catches a program's arguments after the kernel has copied them to its new stack. There they lie
 * side by side, in pages that have just been written, and look the same for a 32-bit program. The
 * caller's own copy may be in pages that it has never touched, which a kprobe cannot read.
 *
 * The area is fetched as numbers, in parts of a fixed size. Strings would cost more, could forge
 * lines of trace_pipe, and could make a record so long that the kernel silently drops it.
 */
#include "execsnoop.h"

/* A probe takes at most 128 fetches. An array would be cheaper, but cannot be in user memory. */
enum { WORD = 8, PART_BYTES = 125 * WORD, SMALLEST_PAGE = 4096 };

struct capture {
	struct snoop *snoop;
	struct binprm_layout layout;
	size_t size;
	bool marks_user_memory; /* with "u", as kernels do from Linux 5.3 */
	struct map loads;	/* by kernel_tid */
	uint64_t unfinished;
	bool proven;
};

/* What has arrived of one exec's area. The probes at one place fire in no fixed order. */
struct load {
	uint64_t began;
	uint32_t parts; /* a bit for each */
	struct argument_area arguments;
};

/* A thread that execs has taken its leader's id by now. */
static struct load *load_of(struct capture *capture, const struct event *event)
{
	struct load *load = map_get(&capture->loads, event_tid(event));

	if (!load) {
		load = allocate(1, sizeof(*load));
		load->arguments.area = allocate(capture->size, 1);
		load->arguments.size = load->arguments.readable = capture->size;
		load->began = event->time;
		map_put(&capture->loads, event_tid(event), load);
	}
	return load;
}

static size_t part_size(const struct capture *capture, size_t offset)
{
	return MIN(capture->size - offset, PART_BYTES);
}

static void on_part(void *context, const struct event *event)
{
	const struct hook *hook = context;
	struct capture *capture = hook->owner;
	struct load *load = load_of(capture, event);
	uint32_t part = UINT32_C(1) << (hook->offset / PART_BYTES);

	/* The last exec never finished, so this is another. */
	if (load->parts & part) {
		capture->unfinished++;
		load->parts = 0;
	}
	load->parts |= part;
	load->arguments.count = (uint32_t)event_number(event, hook->fields[0]);
	memcpy(load->arguments.area + hook->offset, event->data + hook->fields[1]->offset,
	       part_size(capture, hook->offset));
}

/* Nothing is trusted from the first word that reaches into the page that the guard failed on. */
static void on_guard(void *context, const struct event *event)
{
	const struct hook *hook = context;
	const struct field *text = hook->fields[1];

	/* Linux 6.1 marks an empty string as failed too, but does make room for it. */
	if (event->size > text->offset + text->size)
		return;
	struct argument_area *arguments = &load_of(hook->owner, event)->arguments;
	uint64_t address = event_number(event, hook->fields[0]) + hook->offset;
	size_t into_page = address & (getpagesize() - 1);
	size_t page_start = hook->offset - MIN(hook->offset, into_page);

	arguments->readable = MIN(arguments->readable, page_start / WORD * WORD);
}

struct argument_area capture_take(struct capture *capture, pid_t kernel_tid)
{
	AUTO_FREE struct load *load = map_remove(&capture->loads, kernel_tid);

	if (!load)
		return (struct argument_area){ 0 };
	if (!load->parts || load->began < session_last_loss(capture->snoop->session)) {
		free(load->arguments.area);
		return (struct argument_area){ 0 };
	}
	size_t arrived = (size_t)__builtin_ctz(~load->parts) * PART_BYTES;

	load->arguments.readable = MIN(load->arguments.readable, arrived);
	capture->proven = capture->proven || is_sample(&load->arguments);
	return load->arguments;
}

static void on_task_exit(void *context, const struct task *task, uint64_t time)
{
	struct capture *capture = context;
	AUTO_FREE char *area = capture_take(capture, task->kernel_tid).area;

	capture->unfinished += area && session_judge(capture->snoop->session, task, time) != NO;
}

/* The fetch for the memory at an offset into the area. */
static char *place(const struct capture *capture, size_t offset)
{
	return text_format("+%s%zu(+%zu(%%%s))", capture->marks_user_memory ? "u" : "", offset,
			   capture->layout.area, argument_register(1));
}

static bool add_part(struct capture *capture, size_t offset, struct error *error)
{
	size_t size = part_size(capture, offset);
	AUTO_BUFFER struct buffer fetches = { 0 };

	buffer_printf(&fetches, "count=+%zu(%%%s):u32", capture->layout.count,
		      argument_register(1));
	for (size_t at = 0; at < size; at += WORD) {
		AUTO_FREE char *from = place(capture, offset + at);

		buffer_printf(&fetches, " at%zu=%s:u64", at, from);
	}
	return hook_kprobe(&(struct kprobe){ "part", LOADING_FUNCTION, fetches.data, false },
			   (struct hook){ capture->snoop, capture, offset, on_part,
					  .names = { "count", "at0" } },
			   error);
}

/*
 * A number that cannot be read is stale, and nothing says so. A string does say so, and thus one
 * guards each page. It has an event of its own, which may vanish if the string is long.
 *
 * In trace_pipe a string could forge lines, and an empty one can look failed. So there a filter
 * passes only a string that has no text although its first byte is not NUL. Kernels differ in which
 * pattern a failed string escapes. A failure whose stale bytes defeat this test goes unnoticed.
 */
#define FAILED_STRING "first != 0 && (text ~ \"!*\" || text ~ \"!?*\")"

static bool add_guard(struct capture *capture, size_t offset, struct error *error)
{
	bool is_text = capture->snoop->options->session.reader == READER_TEXT;
	AUTO_FREE char *from = place(capture, offset);
	AUTO_BUFFER struct buffer fetches = { 0 };

	buffer_printf(&fetches, "area=+%zu(%%%s):u32", capture->layout.area, argument_register(1));
	if (is_text)
		buffer_printf(&fetches, " first=%s:u8", from);
	buffer_printf(&fetches, " text=%s:%s", from,
		      capture->marks_user_memory ? "ustring" : "string");
	return hook_kprobe(&(struct kprobe){ "guard", LOADING_FUNCTION, fetches.data, false },
			   (struct hook){ capture->snoop, capture, offset, on_guard,
					  is_text ? FAILED_STRING : NULL,
					  .names = { "area", "text" } },
			   error);
}

static bool add_probes(struct capture *capture, struct error *error)
{
	capture->marks_user_memory = true;
	if (!add_guard(capture, capture->size - 1, error)) {
		capture->marks_user_memory = false;
		if (!add_guard(capture, capture->size - 1, error))
			return false;
	}
	for (size_t offset = 0; offset < capture->size - 1; offset += SMALLEST_PAGE)
		if (!add_guard(capture, offset, error))
			return false;
	for (size_t offset = 0; offset < capture->size; offset += PART_BYTES)
		if (!add_part(capture, offset, error))
			return false;
	return true;
}

/* Returns NULL, and maybe no error, if the arguments cannot be had. */
struct capture *capture_start(struct snoop *snoop, struct error *error)
{
	static struct capture capture;
	const struct task_observer observer = { .context = &capture, .exited = on_task_exit };

	capture.snoop = snoop;
	capture.size = (size_t)snoop->options->args_size / WORD * WORD;
	if (!layout_find(snoop, &capture.layout, error))
		return NULL;
	if (snoop->options->session.dry_run)
		notice("the offsets into %%%s are shown as 0; a real run finds them with the first "
		       "probe",
		       argument_register(1));
	session_observe(snoop->session, &observer);
	/* The handler of the sample's exec must see the capture. */
	snoop->capture = &capture;
	if (!add_probes(&capture, error) || !hooks_prove(snoop, run_sample, &capture.proven, error))
		return NULL;
	return &capture;
}

void capture_report(const struct capture *capture)
{
	if (capture->unfinished)
		notice("left out %" PRIu64 " exec%s whose end was not seen: the task was killed "
		       "meanwhile, or the kernel could not record the program's path",
		       capture->unfinished, PLURAL(capture->unfinished));
}
