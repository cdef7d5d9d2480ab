/* The text reader: the kernel merges the CPUs and formats each event, and we parse it back. */
#include "stream/line.h"
#include "stream/stream.h"
#include "tracefs/instance.h"

enum { READ_SIZE = 65536 };

struct text_reader {
	int fd;
	struct buffer input, record;
	size_t consumed;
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
	return true;
}

void text_close(struct text_reader *text)
{
	close(text->fd);
	buffer_free(&text->input);
	buffer_free(&text->record);
	free(text);
}

static bool read_more(struct stream *stream, struct error *error)
{
	struct text_reader *text = stream->text;
	struct buffer *input = &text->input;

	input->length -= text->consumed;
	memmove(input->data, input->data + text->consumed, input->length);
	text->consumed = 0;
	ssize_t got = read(text->fd, buffer_reserve(input, READ_SIZE), READ_SIZE);

	if (got < 0 && errno != EAGAIN && errno != EINTR)
		fail_errno(error, "cannot read trace_pipe");
	input->length += MAX(got, 0);
	input->data[input->length] = '\0';
	if (got <= 0)
		return false;

	/* The line that tells of a loss comes after other CPUs' events from that time: too late. */
	struct losses losses = instance_losses(stream->directory);

	if (losses.count != text->lost)
		stream->blind_until = MAX(stream->blind_until, losses.until);
	text->lost = losses.count;
	return true;
}

static void deliver(struct stream *stream, const struct line *line)
{
	struct text_reader *text = stream->text;
	const struct subscription *subscription =
		map_get(&stream->by_name, hash_text(0, line->name));

	if (text->after_gap)
		stream->blind_until = MAX(stream->blind_until, line->time);
	text->after_gap = subscription && !line_encode(line, &subscription->format, &text->record);
	stream->garbled += text->after_gap;
	stream->delivered++;
	if (subscription && !text->after_gap)
		subscription_deliver(subscription,
				     &(struct event){ line->time, line->cpu,
						      (uint32_t)text->record.length,
						      (const uint8_t *)text->record.data });
}

bool text_drain(struct stream *stream, uint64_t horizon, struct error *error)
{
	struct text_reader *text = stream->text;

	for (stream->holding = false; !stream->holding;) {
		char *start = text->input.data + text->consumed;
		size_t left = text->input.length - text->consumed;
		size_t comm = left > LINE_COMM_WIDTH && start[LINE_COMM_WIDTH] == '-'
				      ? LINE_COMM_WIDTH
				      : 0;
		char *end = memchr(start + comm, '\n', left - comm);
		struct line line;

		if (!end && read_more(stream, error))
			continue;
		if (!end)
			break;
		*end = '\0';
		if (!comm || !line_parse(&line, start + comm)) {
			stream->garbled += !starts_with(start, "CPU:");
			text->after_gap = true;
		} else if (!(stream->holding = line.time > horizon)) {
			deliver(stream, &line);
		}
		*end = '\n';
		if (!stream->holding)
			text->consumed += end + 1 - start;
	}
	return !error->status;
}
