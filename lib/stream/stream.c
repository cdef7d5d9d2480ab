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
	struct subscription *subscription = map_get(&stream->by_id, format.id);
	uint64_t name = hash_text(0, format.name);

	if (!subscription && stream->text && map_get(&stream->by_name, name)) {
		fail(error, "trace_pipe shows two events as \"%s\"; use --reader raw", format.name);
		free(format.fields);
		return NULL;
	}
	if (subscription) {
		free(format.fields);
	} else {
		subscription = allocate(1, sizeof(*subscription));
		subscription->format = format;
		map_put(&stream->by_id, format.id, subscription);
		map_put(&stream->by_name, name, subscription);
	}
	*APPEND(subscription->subscribers, subscription->count) =
		(struct subscriber){ handle, context };
	return &subscription->format;
}

void subscription_deliver(const struct subscription *subscription, const struct event *event)
{
	for (size_t i = 0; i < subscription->count; i++)
		subscription->subscribers[i].handle(subscription->subscribers[i].context, event);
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
void stream_wait(struct stream *stream, struct pollfd *others, size_t count, bool busy)
{
	if (busy || stream->holding) {
		poll(others, count, BUSY_WAIT_MS);
		return;
	}
	AUTO_FREE struct pollfd *all = allocate(count + stream->source_count, sizeof(*all));

	memcpy(all, others, count * sizeof(*all));
	memcpy(all + count, stream->sources, stream->source_count * sizeof(*all));
	poll(all, count + stream->source_count, IDLE_WAIT_MS);
	memcpy(others, all, count * sizeof(*all));
}
