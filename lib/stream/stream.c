#include "stream/page.h"
#include "stream/readers.h"

enum { BUSY_WAIT_MS = 10, IDLE_WAIT_MS = 200 };

bool stream_open(struct stream *stream, int directory, enum reader reader, struct error *error)
{
	struct page_layout layout;

	*stream = (struct stream){ .directory = directory };
	if (!trace_clock_open(&stream->clock, directory, error))
		return false;
	stream->word_size = page_layout_read(&layout, directory) ? layout.word_size : sizeof(long);
	return reader == READER_RAW ? raw_open(stream, error) : text_open(stream, error);
}

void stream_close(struct stream *stream)
{
	if (stream->raw)
		raw_close(stream->raw);
	if (stream->text)
		text_close(stream->text);
	if (stream->directory)
		trace_clock_close(&stream->clock);
	stream->raw = NULL;
	stream->text = NULL;
}

struct subscription *stream_subscribe(struct stream *stream, const char *event,
				      event_handler *handle, void *context, struct error *error)
{
	struct format format = { 0 };
	bool is_known = format_read(&format, stream->directory, event, error);
	struct key name = text_key(format.name);

	if (is_known && stream->text && dictionary_get(&stream->by_name, name))
		is_known = fail(error, "trace_pipe shows two events as \"%s\"; use --reader raw",
				format.name);
	if (!is_known) {
		free(format.fields);
		return NULL;
	}
	struct subscription *subscription = allocate(1, sizeof(*subscription));

	*subscription = (struct subscription){ format, handle, NULL, context };
	map_put(&stream->by_id, format.id, subscription);
	dictionary_put(&stream->by_name, name, subscription);
	return subscription;
}

uint64_t stream_look_ahead(struct stream *stream)
{
	return stream->raw ? raw_look_ahead(stream) : text_look_ahead(stream);
}

bool stream_drain(struct stream *stream, uint64_t horizon, struct error *error)
{
	return stream->raw ? raw_drain(stream, horizon, error) : text_drain(stream, horizon, error);
}

bool stream_catch_up(struct stream *stream, struct error *error)
{
	/* trace_pipe rounds times to the nearest microsecond. */
	return stream_drain(stream, stream_now(stream) + MICROSECOND, error);
}

uint64_t stream_now(const struct stream *stream)
{
	return trace_clock_now(&stream->clock);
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
	memcpy(stream->sources, all + count, stream->source_count * sizeof(*all));
}
