/* Picks the scheme of a mangled name, and keeps its reader within bounds. */
#include "demangle/demangle.h"
#include "demangle/mangled.h"

enum { MAX_DEPTH = 256, MAX_PATH_BYTES = 4096, STEPS_PER_BYTE = 8, MAX_DIGITS = 9 };

void mangled_reject(struct mangled *name)
{
	name->rejected = true;
	name->at = name->end;
}

void mangled_unprintable(struct mangled *name)
{
	if (!name->muted)
		mangled_reject(name);
}

bool mangled_skip_any(struct mangled *name, const char *set)
{
	for (; *set; set++) {
		if (*name->at == *set) {
			name->at++;
			return true;
		}
	}
	return false;
}

void mangled_expect(struct mangled *name, const char *code)
{
	if (!mangled_skip(name, code))
		mangled_reject(name);
}

bool mangled_has_item(struct mangled *name)
{
	return !name->rejected && !mangled_skip(name, "E");
}

/* A number has no leading zeros, so a digit after a first 0 belongs to what follows. */
size_t mangled_decimal(struct mangled *name)
{
	size_t number = 0, digits = 0;

	if (mangled_skip(name, "0"))
		return 0;
	for (; is_digit(*name->at) && digits <= MAX_DIGITS; digits++)
		number = number * 10 + (*name->at++ - '0');
	if (!digits || digits > MAX_DIGITS)
		mangled_reject(name);
	return number;
}

struct word mangled_word(struct mangled *name, size_t length)
{
	if (length > (size_t)(name->end - name->at)) {
		mangled_reject(name);
		length = 0;
	}
	name->at += length;
	return (struct word){ name->at - length, length };
}

void mangled_descend(struct mangled *name, grammar_rule *rule)
{
	if (name->rejected || name->depth == MAX_DEPTH || !name->steps) {
		mangled_reject(name);
		return;
	}
	name->steps--;
	name->depth++;
	rule(name);
	name->depth--;
}

void mangled_mute(struct mangled *name, grammar_rule *rule)
{
	bool was_muted = name->muted;

	name->muted = true;
	mangled_descend(name, rule);
	name->muted = was_muted;
}

void mangled_print_word(struct mangled *name, struct word word)
{
	if (name->muted)
		return;
	if (word.length > name->room) {
		mangled_reject(name);
		return;
	}
	name->room -= word.length;
	buffer_add(name->out, word.text, word.length);
}

void mangled_print(struct mangled *name, const char *text)
{
	if (!name->muted)
		mangled_print_word(name, (struct word){ text, strlen(text) });
}

void mangled_print_number(struct mangled *name, uint64_t number)
{
	char digit = (char)('0' + number % 10);

	if (number >= 10)
		mangled_print_number(name, number / 10);
	mangled_print_word(name, (struct word){ &digit, 1 });
}

/* One suffix is a word with any numbers after it: ".isra.0.cold" holds two. */
static void read_clone_suffix(struct mangled *name)
{
	const char *start = name->at;

	mangled_expect(name, ".");
	size_t length = strspn(name->at, "abcdefghijklmnopqrstuvwxyz0123456789_");

	if (!length)
		mangled_reject(name);
	name->at += length;
	while (name->at[0] == '.' && is_digit(name->at[1]))
		name->at += 1 + strspn(name->at + 1, "0123456789");
	mangled_print(name, " [clone ");
	mangled_print_word(name, (struct word){ start, name->at - start });
	mangled_print(name, "]");
}

static bool read_whole(const char *text, grammar_rule *scheme, struct buffer *out)
{
	size_t length = strlen(text), before = out->length;
	struct mangled name = {
		.start = text,
		.at = text,
		.end = text + length,
		.out = out,
		.room = MAX_PATH_BYTES,
		.steps = STEPS_PER_BYTE * length,
	};

	scheme(&name);
	if (out->length == before)
		mangled_reject(&name);
	while (*name.at)
		read_clone_suffix(&name);
	if (name.rejected && out->data) {
		out->length = before;
		out->data[before] = '\0';
	}
	return !name.rejected;
}

bool demangle(const char *name, struct buffer *out)
{
	if (skip(&name, "_R"))
		return read_whole(name, read_rust_v0, out);
	if (skip(&name, "_Z"))
		return read_whole(name, is_rust_legacy(name) ? read_rust_legacy : read_itanium,
				  out);
	return false;
}
