/* The text reader: the kernel merges the CPUs and formats each event, and we parse it back. */
#include "stream/line.h"
#include "stream/readers.h"
#include "tracefs/losses.h"

enum { BATCH_SIZE = 65536 };

struct text_reader {
	int fd;
	struct buffer input;
	size_t consumed, previewed; /* offsets into `input` */
	struct buffer record, previewed_record;
	struct loss_counters counters;
	uint64_t lost;
	bool after_gap;
};

bool text_open(struct stream *stream, struct error *error)
{
	int fd = openat(stream->directory, "trace_pipe", O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	if (fd < 0)
		return fail_errno(error, "cannot open trace_pipe");
	stream->text = allocate(1, sizeof(*stream->text));
	stream->text->fd = fd;
	buffer_add_text(&stream->text->input, "");
	*APPEND(stream->sources, stream->source_count) = (struct pollfd){ fd, POLLIN, 0 };
	return loss_counters_open(&stream->text->counters, stream->directory, error);
}

void text_close(struct text_reader *text)
{
	close(text->fd);
	loss_counters_close(&text->counters);
	buffer_free(&text->input);
	buffer_free(&text->record);
	buffer_free(&text->previewed_record);
	free(text);
}

/* The line about a loss comes too late: after other CPUs' events from that time. */
static void check_for_loss(struct stream *stream)
{
	struct losses losses = loss_counters_read(&stream->text->counters);

	if (losses.count != stream->text->lost)
		stream->last_loss = MAX(stream->last_loss, losses.until);
	stream->text->lost = losses.count;
}

/* Adds a batch to the input, and returns its size. One read gives a page or two at most. */
static size_t read_batch(struct stream *stream, struct error *error)
{
	struct text_reader *text = stream->text;
	struct buffer *input = &text->input;
	size_t total = 0;

	if (text->consumed > input->length / 2) {
		input->length -= text->consumed;
		memmove(input->data, input->data + text->consumed, input->length);
		text->previewed -= MIN(text->previewed, text->consumed);
		text->consumed = 0;
	}
	while (total < BATCH_SIZE) {
		ssize_t got = read(text->fd, buffer_reserve(input, BATCH_SIZE), BATCH_SIZE);

		if (got < 0 && errno != EAGAIN && errno != EINTR)
			fail_errno(error, "cannot read trace_pipe");
		if (got <= 0)
			break;
		input->length += got;
		total += got;
	}
	input->data[input->length] = '\0';
	if (total)
		check_for_loss(stream);
	return total;
}

/* One whole line of the input. While it is open, a NUL stands in for its newline. */
struct input_line {
	char *start, *end;
	bool is_event;
	struct line line;
	const struct subscription *subscription;
};

static bool open_line(const struct stream *stream, size_t offset, struct input_line *next)
{
	const struct buffer *input = &stream->text->input;
	char *start = input->data + offset;
	size_t left = input->length - offset;
	bool has_comm = left > LINE_COMM_WIDTH && start[LINE_COMM_WIDTH] == '-';
	size_t skipped = has_comm ? LINE_COMM_WIDTH : 0;

	next->start = start;
	next->end = memchr(start + skipped, '\n', left - skipped);
	bool is_stack = next->end && has_comm &&
			memmem(start, next->end + 1 - start, ": " STACK_HEADING "\n",
			       strlen(STACK_HEADING) + 3);

	while (is_stack && next->end && starts_with(next->end, FRAME_LEAD))
		next->end = strchr(next->end + 1, '\n');
	if (!next->end)
		return false;
	*next->end = '\0';
	next->is_event = has_comm && line_parse(&next->line, start + skipped);
	next->subscription =
		next->is_event ? dictionary_get(&stream->by_name, text_key(next->line.name)) : NULL;
	return true;
}

/* Returns the offset of the line after it. */
static size_t close_line(const struct stream *stream, const struct input_line *next)
{
	*next->end = '\n';
	return next->end + 1 - stream->text->input.data;
}

static void call(event_handler *handle, void *context, const struct line *line,
		 const struct buffer *record)
{
	const struct event event = { line->time, line->cpu, (uint32_t)record->length,
				     (const uint8_t *)record->data };

	handle(context, &event);
}

/* The line is closed first, because a handler that looks ahead moves the input. */
static void consume(struct stream *stream, const struct input_line *next)
{
	struct text_reader *text = stream->text;
	const struct subscription *subscription = next->subscription;
	bool understood = next->is_event;

	if (subscription)
		understood = line_encode(&next->line, &subscription->format, &text->record);
	if (!understood && !starts_with(next->start, "CPU:"))
		stream->garbled++;
	if (next->is_event && text->after_gap)
		stream->last_loss = MAX(stream->last_loss, next->line.time);
	text->after_gap = !understood;
	text->consumed = close_line(stream, next);
	stream->delivered += next->is_event;
	if (subscription && understood)
		call(subscription->handle, subscription->context, &next->line, &text->record);
}

bool text_drain(struct stream *stream, uint64_t horizon, struct error *error)
{
	struct input_line next;

	stream->holding = false;
	do {
		while (open_line(stream, stream->text->consumed, &next)) {
			if (next.is_event && next.line.time > horizon) {
				close_line(stream, &next);
				stream->holding = true;
				return !error->status;
			}
			consume(stream, &next);
		}
	} while (read_batch(stream, error));
	return !error->status;
}

uint64_t text_look_ahead(struct stream *stream)
{
	struct text_reader *text = stream->text;
	struct input_line next;

	do {
		if (text->input.length - text->consumed > MAX_AHEAD)
			return UINT64_MAX;
	} while (read_batch(stream, NULL) >= BATCH_SIZE);
	text->previewed = MAX(text->previewed, text->consumed);
	while (open_line(stream, text->previewed, &next)) {
		const struct subscription *subscription = next.subscription;

		if (subscription && subscription->preview &&
		    line_encode(&next.line, &subscription->format, &text->previewed_record))
			call(subscription->preview, subscription->context, &next.line,
			     &text->previewed_record);
		text->previewed = close_line(stream, &next);
	}
	return stream->last_loss;
}
