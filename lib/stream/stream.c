#include "stream/stream.h"

enum { BUSY_WAIT_MS = 10, IDLE_WAIT_MS = 200 };

/* The trace clock ignores time namespaces. */
static int64_t time_namespace_offset(void)
{
	AUTO_FREE char *offsets = read_file(AT_FDCWD, "/proc/self/timens_offsets");
	const char *line = offsets;
	char *rest;

	if (!line || !skip(&line, "monotonic"))
		return 0;
	int64_t seconds = strtoll(line, &rest, 10);

	return seconds * (int64_t)SECOND + strtoll(rest, NULL, 10);
}

bool stream_open(struct stream *stream, int directory, enum reader reader, struct error *error)
{
	*stream =
		(struct stream){ .directory = directory, .clock_offset = time_namespace_offset() };
	*APPEND(stream->sources, stream->source_count) = (struct pollfd){ .fd = -1 };
	return reader == READER_RAW ? raw_open(stream, error) : text_open(stream, error);
}

void stream_close(struct stream *stream)
{
	if (stream->raw)
		raw_close(stream->raw);
	if (stream->text)
		text_close(stream->text);
	stream->raw = NULL;
	stream->text = NULL;
}

const struct format *stream_subscribe(struct stream *stream, const char *event,
				      event_handler *handle, void *context, struct error *error)
{
	struct format format = { 0 };

	if (!format_read(&format, stream->directory, event, error)) {
		free(format.fields);
		return NULL;
	}
	uint64_t name = hash_text(0, format.name);
	const struct subscription *namesake = map_get(&stream->by_name, name);
	struct subscription *subscription = allocate(1, sizeof(*subscription));

	*subscription = (struct subscription){ format, handle, context };
	map_put(&stream->by_id, format.id, subscription);
	map_put(&stream->by_name, name, subscription);
	if (stream->text && namesake && namesake->format.id != format.id) {
		fail(error, "trace_pipe shows two events as \"%s\"; use --reader raw", format.name);
		return NULL;
	}
	return &subscription->format;
}

bool stream_drain(struct stream *stream, uint64_t horizon, struct error *error)
{
	return stream->raw ? raw_drain(stream, horizon, error) : text_drain(stream, horizon, error);
}

uint64_t stream_now(const struct stream *stream)
{
	return monotonic_now() - stream->clock_offset;
}

/*
 * While events flow we sleep rather than wait on the buffers: a waiter would cost the traced
 * programs a wake-up for each event, and us a round for each.
 */
bool stream_wait(struct stream *stream, int output, bool busy)
{
	busy |= stream->holding;
	stream->sources[0] = (struct pollfd){ .fd = output };
	poll(stream->sources, busy ? 1 : stream->source_count, busy ? BUSY_WAIT_MS : IDLE_WAIT_MS);
	return !(stream->sources[0].revents & (POLLERR | POLLHUP));
}
