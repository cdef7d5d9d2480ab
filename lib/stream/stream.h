/* An instance's events, in time order, each handed to whoever subscribed to its kind. */
#pragma once

#include "base/map.h"
#include "stream/event.h"

#include <poll.h>

enum reader { READER_RAW, READER_TEXT };

typedef void event_handler(void *context, const struct event *event);

struct subscriber {
	event_handler *handle;
	void *context;
};

struct subscription {
	struct format format;
	struct subscriber *subscribers;
	size_t count;
};

struct stream {
	int directory;
	struct raw_reader *raw;
	struct text_reader *text;
	struct map by_id, by_name;
	struct pollfd *sources; /* the readers' descriptors */
	size_t source_count;
	int64_t clock_offset;

	/* Events before this time may be missing, so nothing begun before it can be paired. */
	uint64_t blind_until;
	uint64_t delivered, garbled;
	bool holding; /* events wait that were too recent to hand over */
};

bool stream_open(struct stream *stream, int directory, enum reader reader, struct error *error);
void stream_close(struct stream *stream);

/* `event` is "GROUP/EVENT". The format lives as long as the program. */
const struct format *stream_subscribe(struct stream *stream, const char *event,
				      event_handler *handle, void *context, struct error *error);

/* Hands over every event up to `horizon`. */
bool stream_drain(struct stream *stream, uint64_t horizon, struct error *error);

/* The time on the trace clock. */
uint64_t stream_now(const struct stream *stream);

/* Waits until there may be more to drain, for a signal, or for one of the caller's descriptors. */
void stream_wait(struct stream *stream, struct pollfd *others, size_t count, bool busy);

/* For the readers. */
void subscription_deliver(const struct subscription *subscription, const struct event *event);
bool raw_open(struct stream *stream, struct error *error);
bool raw_drain(struct stream *stream, uint64_t horizon, struct error *error);
void raw_close(struct raw_reader *raw);
bool text_open(struct stream *stream, struct error *error);
bool text_drain(struct stream *stream, uint64_t horizon, struct error *error);
void text_close(struct text_reader *text);
