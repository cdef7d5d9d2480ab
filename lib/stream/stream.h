/*
 * The events of a trace instance, in time order, each handed to whoever subscribed to its kind.
 * Open a stream, subscribe, and then call stream_drain() and stream_wait() in turn.
 *
 * Two readers can feed it. The raw one merges the binary buffers of the CPUs. The text one parses
 * trace_pipe back into records; it is slower, but needs to know nothing of the buffer's layout.
 */
#pragma once

#include "base/dictionary.h"
#include "stream/clock.h"
#include "stream/event.h"

#include <poll.h>

enum reader { READER_RAW, READER_TEXT };

typedef void event_handler(void *context, const struct event *event);

/*
 * Handlers run some time after their event, so what they read in /proc may be too new. A handler
 * can find out by looking ahead: that shows `preview` the events that have been recorded but not
 * handed over, in no particular order. They are still delivered later, as usual.
 */
struct subscription {
	struct format format;
	event_handler *handle, *preview; /* the second may be NULL */
	void *context;
};

struct stream {
	int directory; /* of the instance */
	struct raw_reader *raw;
	struct text_reader *text;
	struct map by_id; /* subscriptions */
	struct dictionary by_name;
	struct pollfd *sources; /* the reader's descriptors */
	size_t source_count;
	struct trace_clock clock;
	size_t word_size; /* of the kernel, which need not be ours */

	/* Events before this time may be missing, so nothing that began before it can be paired. */
	uint64_t last_loss;
	uint64_t delivered, garbled;
	bool holding; /* events wait that were too recent to hand over */
};

bool stream_open(struct stream *stream, int directory, enum reader reader, struct error *error);
void stream_close(struct stream *stream);

/* Each event, as "GROUP/EVENT", has one subscriber. Returns NULL on failure. */
struct subscription *stream_subscribe(struct stream *stream, const char *event,
				      event_handler *handle, void *context, struct error *error);

/* Hands over every event up to `horizon`. */
bool stream_drain(struct stream *stream, uint64_t horizon, struct error *error);

/* Hands over all that has been recorded so far. This is for set-up, not for handlers. */
bool stream_catch_up(struct stream *stream, struct error *error);

/* Waits until there may be more to drain, for a signal, or for one of the caller's descriptors. */
void stream_wait(struct stream *stream, struct pollfd *others, size_t count, bool busy);

/* The time on the trace clock. */
uint64_t stream_now(const struct stream *stream);

/* Returns the time of the last loss, even one that lies ahead; UINT64_MAX if we are far behind. */
uint64_t stream_look_ahead(struct stream *stream);
