/*
 * One page of the kernel's ring buffer, as trace_pipe_raw hands it over:
 *
 *	u64 time | long commit: the data's length, and a flag for loss | records
 *
 * A record starts with 32 bits: five of type, and 27 of time since the record before. Types 1
 * to 28 are the payload's length in words. The other types use the next word too.
 */
#pragma once

#include "stream/event.h"

enum { PAGE_COMMIT_OFFSET = 8 };

/* These sizes depend on the kernel's machine and on its page size. */
struct page_layout {
	size_t word_size, header_size, size;
};

/* Both read the instance's events/header_page, and fail for an unknown layout. */
bool page_layout_parse(struct page_layout *layout, const char *header_page);
bool page_layout_read(struct page_layout *layout, int directory);

struct page {
	const uint8_t *at, *end;
	uint64_t time;
	bool follows_loss, corrupt;
};

struct page page_open(const struct page_layout *layout, const uint8_t *bytes, size_t size);

/* Sets the event's time, data and size. False at the end of the page, or if it is corrupt. */
static inline bool page_next(struct page *page, struct event *event)
{
	enum { LONG_DATA = 0, LAST_SHORT_DATA = 28, PADDING, TIME_EXTEND, TIME_STAMP };
	const uint64_t stamp_mask = (UINT64_C(1) << 59) - 1;

	while (page->end - page->at >= 8) {
		size_t left = page->end - page->at;
		const uint8_t *record = page->at;
		uint64_t header = load_unsigned(record, 4), word = load_unsigned(record + 4, 4);
		uint64_t type = header & 31, delta = header >> 5, size = 4 + type * 4;

		if (type == PADDING && delta == 0)
			break;
		if (type == LONG_DATA || type == PADDING)
			size = 4 + word;
		if (type >= TIME_EXTEND) {
			size = 8;
			delta += word << 27;
		}
		uint64_t payload = type == LONG_DATA ? 8 : 4;
		bool is_data = type <= LAST_SHORT_DATA;

		page->corrupt = size > left || (is_data && size < payload + EVENT_HEADER_SIZE);
		if (page->corrupt)
			break;
		page->at += size;
		page->time = (type == TIME_STAMP ? page->time & ~stamp_mask : page->time) + delta;
		if (is_data) {
			event->time = page->time;
			event->data = record + payload;
			event->size = (uint32_t)(size - payload);
			return true;
		}
	}
	return false;
}
