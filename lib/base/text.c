#include "base/base.h"

#include <ctype.h>

static unsigned digit_value(char c)
{
	if (c >= '0' && c <= '9')
		return c - '0';
	c |= 'a' - 'A';
	return c >= 'a' && c <= 'f' ? c - 'a' + 10U : UINT_MAX;
}

/* Unlike strtoull(), this takes no space, sign or octal. */
bool scan_number(const char **cursor, unsigned base, uint64_t *value)
{
	const char *at = *cursor;
	uint64_t sum = 0;

	if ((base == 0 || base == 16) && at[0] == '0' && (at[1] == 'x' || at[1] == 'X')) {
		base = 16;
		at += 2;
	} else if (base == 0) {
		base = 10;
	}
	const char *first = at;

	for (unsigned digit; (digit = digit_value(*at)) < base; at++)
		if (__builtin_mul_overflow(sum, base, &sum) ||
		    __builtin_add_overflow(sum, digit, &sum))
			return false;
	if (at == first)
		return false;
	*cursor = at;
	*value = sum;
	return true;
}

bool scan_signed(const char **cursor, int64_t *value)
{
	const char *at = *cursor + (**cursor == '-' || **cursor == '+');
	uint64_t magnitude;

	if (!scan_number(&at, 0, &magnitude))
		return false;
	*value = (int64_t)(**cursor == '-' ? -magnitude : magnitude);
	*cursor = at;
	return true;
}

bool parse_number(const char *text, unsigned base, uint64_t *value)
{
	return scan_number(&text, base, value) && !*text;
}

bool parse_id(const char *text, pid_t *id)
{
	uint64_t value;

	if (!parse_number(text, 10, &value) || value == 0 || value > INT32_MAX)
		return false;
	*id = (pid_t)value;
	return true;
}

bool parse_duration(const char *text, uint64_t bare_unit, uint64_t *nanoseconds)
{
	static const struct {
		const char *name;
		uint64_t length;
	} units[] = {
		{ "ns", 1 },
		{ "us", MICROSECOND },
		{ "\xc2\xb5s", MICROSECOND },
		{ "ms", MILLISECOND },
		{ "s", SECOND },
		{ "m", 60 * SECOND },
		{ "h", 3600 * SECOND },
		{ "d", 86400 * SECOND },
	};
	char *name;
	double value = strtod(text, &name);

	if (name == text || name > text + strspn(text, "0123456789."))
		return false;
	name += strspn(name, " ");
	uint64_t unit = *name ? 0 : bare_unit;

	for (size_t i = 0; i < LENGTH(units); i++)
		if (strcasecmp(name, units[i].name) == 0)
			unit = units[i].length;
	value = value * (double)unit + 0.5;
	if (!unit || value > 0x1p62)
		return false;
	*nanoseconds = (uint64_t)value;
	return true;
}

bool skip(const char **cursor, const char *prefix)
{
	const char *at = *cursor;

	for (; *prefix; prefix++, at++)
		if (*at != *prefix)
			return false;
	*cursor = at;
	return true;
}

bool starts_with(const char *text, const char *prefix)
{
	return skip(&text, prefix);
}

bool ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text), wanted = strlen(suffix);

	return length >= wanted && strcmp(text + length - wanted, suffix) == 0;
}

bool is_glob(const char *text)
{
	return strpbrk(text, "*?[") != NULL;
}

bool is_identifier(const char *text)
{
	for (const char *at = text; *at; at++)
		if (!isalnum((unsigned char)*at) && *at != '_')
			return false;
	return *text && !isdigit((unsigned char)*text);
}

const char *base_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

/* With its final slash, or empty. */
char *directory_name(const char *path)
{
	return text_slice(path, base_name(path) - path);
}

char *next_line(char **cursor)
{
	return *cursor && **cursor ? strsep(cursor, "\n") : NULL;
}

/* Stored in the cache, so the result for given bytes must never change. */
uint64_t hash_bytes(uint64_t seed, const void *bytes, size_t length)
{
	const uint8_t *at = bytes;
	uint64_t hash = seed + length, word;

	for (; length >= sizeof(word); at += sizeof(word), length -= sizeof(word)) {
		memcpy(&word, at, sizeof(word));
		hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
		hash ^= hash >> 29;
	}
	for (word = 0; length; length--)
		word = word << 8 | *at++;
	hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
	return hash ^ hash >> 32;
}

uint64_t hash_text(uint64_t seed, const char *text)
{
	return hash_bytes(seed, text, strlen(text));
}

struct strings split_words(const char *text, const char *separators)
{
	struct strings words = { 0 };

	while (*(text += strspn(text, separators)))
		text += strlen(strings_take(&words, text_slice(text, strcspn(text, separators))));
	return words;
}

bool has_word(const char *list, const char *word)
{
	size_t length = strlen(word);

	for (const char *at = list; length && (at = strstr(at, word)); at++)
		if ((at == list || at[-1] == ' ') && (!at[length] || at[length] == ' '))
			return true;
	return false;
}
