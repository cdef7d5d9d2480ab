/* The raw reader: one page in hand for each CPU, and a heap that says whose event is next. */
#include "base/heap.h"
#include "stream/page.h"
#include "stream/stream.h"

#define TRY_TEXT "; try --reader text"

struct cpu {
	int fd;
	uint8_t *bytes;
	struct page page;
	struct event next;
	bool in_heap;
	uint64_t retry_at; /* a CPU that has never been online has no buffer yet */
};

struct raw_reader {
	struct cpu *cpus; /* cpus[i] is polled as sources[i] */
	size_t count, page_size;
	struct heap heap;
};

static size_t read_page_size(int directory)
{
	AUTO_FREE char *text = read_file(directory, "events/header_page");
	struct format header = { 0 };
	bool parsed = text && format_parse(&header, text);
	const struct field *commit = format_field(&header, "commit"),
			   *data = format_field(&header, "data");
	bool known = parsed && commit && data && commit->offset == 8 && commit->size == 8 &&
		     data->offset == PAGE_HEADER_SIZE;
	size_t size = known ? data->offset + data->size : 0;

	free(header.fields);
	return size;
}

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

	raw->heap.entries = allocate(names.count, sizeof(*raw->heap.entries));
	raw->page_size = read_page_size(stream->directory);
	if (!raw->page_size || !names.count)
		return fail(error,
			    "the layout of this kernel's trace buffer is unknown to us" TRY_TEXT);
	for (size_t i = 0; i < names.count; i++) {
		const char *name = names.items[i];

		if (!skip(&name, "cpu") || !parse_number(name, 10, &number))
			continue;
		int fd = open_cpu(stream->directory, (uint32_t)number);

		if (fd < 0)
			return fail_errno(error, "cannot open the trace buffer of CPU %s", name);
		*APPEND(raw->cpus, raw->count) = (struct cpu){ .fd = fd,
							       .bytes = allocate(raw->page_size, 1),
							       .next.cpu = (uint32_t)number };
		*APPEND(stream->sources, stream->source_count) = (struct pollfd){ fd, POLLIN, 0 };
	}
	return true;
}

void raw_close(struct raw_reader *raw)
{
	for (size_t i = 0; i < raw->count; i++) {
		close(raw->cpus[i].fd);
		free(raw->cpus[i].bytes);
	}
	free(raw->cpus);
	free(raw->heap.entries);
	free(raw);
}

/*
 * A loss is known as soon as the page after it is in hand, which is before any other CPU's
 * events from the time of the gap are handed over.
 */
static bool read_page(struct stream *stream, struct cpu *cpu, struct error *error)
{
	ssize_t got = read(cpu->fd, cpu->bytes, stream->raw->page_size);
	bool absent = got < 0 && errno == ENODEV;

	stream->sources[cpu - stream->raw->cpus].fd = absent ? -1 : cpu->fd;
	if (absent)
		cpu->retry_at = stream_now(stream) + SECOND / 2;
	else if (got < 0 && errno != EAGAIN && errno != EINTR)
		fail_errno(error, "cannot read the trace buffer of CPU %" PRIu32, cpu->next.cpu);
	if (got <= 0)
		return false;
	cpu->page = page_open(cpu->bytes, got);
	if (cpu->page.follows_loss)
		stream->blind_until = MAX(stream->blind_until, cpu->page.time);
	return true;
}

static inline bool advance(struct stream *stream, struct cpu *cpu, struct error *error)
{
	while (!page_next(&cpu->page, &cpu->next)) {
		if (cpu->page.corrupt)
			return fail(error, "the trace buffer holds a record that we do not "
					   "understand" TRY_TEXT);
		if (!read_page(stream, cpu, error))
			return false;
	}
	return true;
}

bool raw_drain(struct stream *stream, uint64_t horizon, struct error *error)
{
	struct raw_reader *raw = stream->raw;
	struct heap *heap = &raw->heap;

	for (size_t i = 0; i < raw->count; i++) {
		struct cpu *cpu = &raw->cpus[i];

		if (!cpu->in_heap && horizon >= cpu->retry_at &&
		    (cpu->in_heap = advance(stream, cpu, error)))
			heap_push(heap, (struct heap_entry){ cpu->next.time, i });
	}
	while (heap->count && heap->entries[0].key <= horizon) {
		size_t index = heap->entries[0].index;
		struct cpu *cpu = &raw->cpus[index];
		const struct subscription *subscription =
			map_get(&stream->by_id, load_unsigned(cpu->next.data + EVENT_ID_OFFSET, 2));

		if (subscription && cpu->next.size < subscription->format.size)
			return fail(error, "a record of %s is shorter than its format" TRY_TEXT,
				    subscription->format.name);
		if (subscription)
			subscription_deliver(subscription, &cpu->next);
		stream->delivered++;
		if ((cpu->in_heap = advance(stream, cpu, error)))
			heap_replace_top(heap, (struct heap_entry){ cpu->next.time, index });
		else
			heap_pop(heap);
	}
	stream->holding = heap->count;
	return !error->status;
}
