/* What the stream and its two readers know of each other. */
#pragma once

#include "stream/stream.h"

/* Looking ahead moves events from the kernel's memory into ours, up to this many bytes. */
#define MAX_AHEAD (8 * MIB)

bool raw_open(struct stream *stream, struct error *error);
bool raw_drain(struct stream *stream, uint64_t horizon, struct error *error);
uint64_t raw_look_ahead(struct stream *stream);
void raw_close(struct raw_reader *raw);

bool text_open(struct stream *stream, struct error *error);
bool text_drain(struct stream *stream, uint64_t horizon, struct error *error);
uint64_t text_look_ahead(struct stream *stream);
void text_close(struct text_reader *text);
