/* The raw reader: one page in hand for each CPU, and a heap that says whose event is next. */
#include "base/heap.h"
#include "stream/page.h"
#include "stream/readers.h"

#define TRY_TEXT "; try --reader text"

/* A page that was read while looking ahead. */
struct queued_page {
	struct queued_page *next;
	size_t size;
	uint8_t bytes[];
};

struct cpu {
	int fd;
	uint8_t *bytes;
	struct page page;
	struct event next;
	bool in_heap, page_previewed;
	struct queued_page *first_queued, *last_queued;
};

struct raw_reader {
	struct cpu *cpus; /* cpus[i] is polled as sources[i] */
	size_t count;
	struct page_layout layout;
	struct heap heap;

	uint8_t *spare_page;
	size_t queued_bytes;
	uint64_t queued_loss;
};

static int open_cpu(int directory, uint32_t number)
{
	AUTO_FREE char *path = text_format("per_cpu/cpu%" PRIu32 "/trace_pipe_raw", number);

	return openat(directory, path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

bool raw_open(struct stream *stream, struct error *error)
{
	AUTO_STRINGS struct strings names = list_directory(stream->directory, "per_cpu");
	struct raw_reader *raw = stream->raw = allocate(1, sizeof(*raw));
	uint64_t number;

	if (!names.count)
		return fail_errno(error, "cannot list the trace buffers");
	if (!page_layout_read(&raw->layout, stream->directory))
		return fail(error,
			    "the layout of this kernel's trace buffer is unknown to us" TRY_TEXT);
	raw->heap.entries = allocate(names.count, sizeof(*raw->heap.entries));
	raw->spare_page = allocate(raw->layout.size, 1);
	for (size_t i = 0; i < names.count; i++) {
		const char *name = names.items[i];

		if (!skip(&name, "cpu") || !parse_number(name, 10, &number))
			continue;
		int fd = open_cpu(stream->directory, (uint32_t)number);

		if (fd < 0)
			return fail_errno(error, "cannot open the trace buffer of CPU %s", name);
		*APPEND(raw->cpus, raw->count) = (struct cpu){
			.fd = fd,
			.bytes = allocate(raw->layout.size, 1),
			.next.cpu = (uint32_t)number,
		};
		*APPEND(stream->sources, stream->source_count) = (struct pollfd){ fd, POLLIN, 0 };
	}
	return true;
}

/* Moves the CPU's oldest queued page into its hand, and returns the page's size. */
static size_t dequeue(struct raw_reader *raw, struct cpu *cpu)
{
	AUTO_FREE struct queued_page *page = cpu->first_queued;

	cpu->first_queued = page->next;
	raw->queued_bytes -= page->size;
	memcpy(cpu->bytes, page->bytes, page->size);
	return page->size;
}

static void enqueue(struct raw_reader *raw, struct cpu *cpu, const uint8_t *bytes, size_t size)
{
	struct queued_page *page = allocate(1, sizeof(*page) + size);

	page->size = size;
	memcpy(page->bytes, bytes, size);
	if (cpu->first_queued)
		cpu->last_queued->next = page;
	else
		cpu->first_queued = page;
	cpu->last_queued = page;
	raw->queued_bytes += size;
}

void raw_close(struct raw_reader *raw)
{
	FOR_EACH(struct cpu *, cpu, raw->cpus, raw->count) {
		while (cpu->first_queued)
			dequeue(raw, cpu);
		close(cpu->fd);
		free(cpu->bytes);
	}
	free(raw->cpus);
	free(raw->heap.entries);
	free(raw->spare_page);
	free(raw);
}

/*
 * Returns the size of the page that was read, or 0 if there is none.
 *
 * A CPU that has never been online has no buffer. Reading it gives ENODEV, or EAGAIN on old
 * kernels, and poll() always calls it ready, which would make us spin. So a CPU that woke us for
 * nothing is not polled until it has data. It is still read in every round, as it may come online.
 */
static size_t read_page(struct stream *stream, const struct cpu *cpu, uint8_t *bytes,
			struct error *error)
{
	struct pollfd *source = &stream->sources[cpu - stream->raw->cpus];
	ssize_t got = read(cpu->fd, bytes, stream->raw->layout.size);

	if (got < 0 && errno != EAGAIN && errno != EINTR && errno != ENODEV)
		fail_errno(error, "cannot read the trace buffer of CPU %" PRIu32, cpu->next.cpu);
	if (got > 0)
		source->fd = cpu->fd;
	else if (source->revents)
		source->fd = -1;
	source->revents = 0;
	return MAX(got, 0);
}

/*
 * A loss is known as soon as the page after it is in hand, which is before any other CPU's
 * events from the time of the gap are handed over.
 */
static bool turn_page(struct stream *stream, struct cpu *cpu, struct error *error)
{
	if (cpu->page.corrupt)
		return fail(error,
			    "the trace buffer holds a record that we do not understand" TRY_TEXT);
	cpu->page_previewed = cpu->first_queued;
	size_t size = cpu->first_queued ? dequeue(stream->raw, cpu)
					: read_page(stream, cpu, cpu->bytes, error);

	if (!size)
		return false;
	cpu->page = page_open(&stream->raw->layout, cpu->bytes, size);
	if (cpu->page.follows_loss)
		stream->last_loss = MAX(stream->last_loss, cpu->page.time);
	return true;
}

static inline bool advance(struct stream *stream, struct cpu *cpu, struct error *error)
{
	while (!page_next(&cpu->page, &cpu->next))
		if (!turn_page(stream, cpu, error))
			return false;
	return true;
}

static const struct subscription *subscription_of(const struct stream *stream,
						  const struct event *event)
{
	return map_get(&stream->by_id, load_unsigned(event->data + EVENT_ID_OFFSET, 2));
}

bool raw_drain(struct stream *stream, uint64_t horizon, struct error *error)
{
	struct raw_reader *raw = stream->raw;
	struct heap *heap = &raw->heap;

	for (size_t i = 0; i < raw->count; i++) {
		struct cpu *cpu = &raw->cpus[i];

		if (cpu->in_heap || !advance(stream, cpu, error))
			continue;
		cpu->in_heap = true;
		heap_push(heap, (struct heap_entry){ cpu->next.time, i });
	}
	while (heap->count && heap->entries[0].key <= horizon) {
		size_t index = heap->entries[0].index;
		struct cpu *cpu = &raw->cpus[index];
		const struct subscription *subscription = subscription_of(stream, &cpu->next);

		if (subscription && cpu->next.size < subscription->format.size)
			return fail(error, "a record of %s is shorter than its format" TRY_TEXT,
				    subscription->format.name);
		if (subscription)
			subscription->handle(subscription->context, &cpu->next);
		stream->delivered++;
		cpu->in_heap = advance(stream, cpu, error);
		if (cpu->in_heap)
			heap_replace_top(heap, (struct heap_entry){ cpu->next.time, index });
		else
			heap_pop(heap);
	}
	stream->holding = heap->count || raw->queued_bytes;
	return !error->status;
}

static void preview_event(const struct stream *stream, const struct event *event)
{
	const struct subscription *subscription = subscription_of(stream, event);

	if (subscription && subscription->preview && event->size >= subscription->format.size)
		subscription->preview(subscription->context, event);
}

static void preview_page(const struct stream *stream, const struct cpu *cpu, struct page page)
{
	struct event event = { .cpu = cpu->next.cpu };

	while (page_next(&page, &event))
		preview_event(stream, &event);
}

/* Returns false if the CPU has more events than we have room for. */
static bool look_ahead_on(struct stream *stream, struct cpu *cpu)
{
	struct raw_reader *raw = stream->raw;

	if (cpu->in_heap && !cpu->page_previewed) {
		preview_event(stream, &cpu->next);
		preview_page(stream, cpu, cpu->page);
		cpu->page_previewed = true;
	}
	while (raw->queued_bytes < MAX_AHEAD) {
		size_t size = read_page(stream, cpu, raw->spare_page, NULL);

		if (!size)
			return true;
		struct page page = page_open(&raw->layout, raw->spare_page, size);

		if (page.follows_loss)
			raw->queued_loss = MAX(raw->queued_loss, page.time);
		preview_page(stream, cpu, page);
		enqueue(raw, cpu, raw->spare_page,
			page.corrupt ? size : (size_t)(page.end - raw->spare_page));
	}
	return false;
}

uint64_t raw_look_ahead(struct stream *stream)
{
	FOR_EACH(struct cpu *, cpu, stream->raw->cpus, stream->raw->count)
		if (!look_ahead_on(stream, cpu))
			return UINT64_MAX;
	return MAX(stream->last_loss, stream->raw->queued_loss);
}
