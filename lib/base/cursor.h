/* Reading untrusted bytes. Past the end every read gives zero, and `failed` stays set. */
#pragma once

#include "base/base.h"

struct cursor {
	const uint8_t *at;
	size_t left;
	bool failed;
};

static inline struct cursor cursor_over(const struct buffer *bytes, uint64_t offset)
{
	if (!bytes->data || offset > bytes->length)
		return (struct cursor){ .failed = true };
	return (struct cursor){ (const uint8_t *)bytes->data + offset,
				bytes->length - (size_t)offset, false };
}

/* Steps over `size` bytes, and returns a cursor for just those. */
static inline struct cursor take_bytes(struct cursor *cursor, uint64_t size)
{
	struct cursor part = { cursor->at, (size_t)size, false };

	if (cursor->failed || size > cursor->left) {
		*cursor = (struct cursor){ .failed = true };
		return *cursor;
	}
	cursor->at += size;
	cursor->left -= size;
	return part;
}

/* Takes a little-endian number of up to 8 bytes. */
static inline uint64_t take(struct cursor *cursor, size_t size)
{
	struct cursor part = take_bytes(cursor, size);
	uint64_t value = 0;

	if (!part.failed)
		memcpy(&value, part.at, size);
	return value;
}

static inline const char *take_string(struct cursor *cursor)
{
	const char *text = (const char *)cursor->at;

	take_bytes(cursor, cursor->left ? strnlen(text, cursor->left) + 1 : 1);
	return cursor->failed ? "" : text;
}

static inline uint64_t take_leb128(struct cursor *cursor, bool is_signed)
{
	uint64_t value = 0, byte = 0x80;
	unsigned bits = 0;

	for (; (byte & 0x80) && bits < 64; bits += 7) {
		byte = take(cursor, 1);
		value |= (byte & 0x7f) << bits;
	}
	return is_signed && bits < 64 ? sign_extend(value, bits) : value;
}

static inline bool is_all_zeros(const char *bytes, size_t length)
{
	return !length || (!*bytes && memcmp(bytes, bytes + 1, length - 1) == 0);
}
