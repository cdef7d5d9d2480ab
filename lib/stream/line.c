#include "stream/line.h"

enum { MAX_EVENT_NAME = 63, MAX_ATTEMPTS = 4096 };

static bool number_after_spaces(const char **at, uint64_t *value)
{
	*at += strspn(*at, " ");
	return scan_number(at, 10, value);
}

/*
 * With the option `irq-info`, a word such as "d.h1." follows the CPU. The letter for interrupts is
 * the third, or with lazy preemption the fourth, and no other place in the word has these letters.
 */
static uint8_t take_flags(const char **at)
{
	const char *word = *at + strspn(*at, " ");
	size_t length = strcspn(word, " ");

	if (length < 4 || (*word >= '0' && *word <= '9'))
		return 0;
	*at = word + length;
	switch (word[strcspn(word, "ZzHhs ")]) {
	case 'Z': return IN_NMI | IN_HARDIRQ;
	case 'z': return IN_NMI;
	case 'H': return IN_HARDIRQ | IN_SOFTIRQ;
	case 'h': return IN_HARDIRQ;
	case 's': return IN_SOFTIRQ;
	default: return 0;
	}
}

bool line_parse(struct line *line, const char *text)
{
	uint64_t tid, cpu, seconds, microseconds;
	const char *at = text;

	if (!skip(&at, "-") || !scan_number(&at, 10, &tid))
		return false;
	at += strspn(at, " ");
	if (!skip(&at, "[") || !scan_number(&at, 10, &cpu) || !skip(&at, "]"))
		return false;
	line->flags = take_flags(&at);
	if (!number_after_spaces(&at, &seconds) || !skip(&at, ".") ||
	    !scan_number(&at, 10, &microseconds) || !skip(&at, ": "))
		return false;
	size_t length = 0;

	while (length < MAX_EVENT_NAME && at[length] && at[length] != ':' && at[length] != ' ' &&
	       at[length] != '(')
		length++;
	line->tid = (pid_t)tid;
	line->cpu = (uint32_t)cpu;
	line->time = seconds * SECOND + microseconds * MICROSECOND;
	line->body = at + length;
	if (starts_with(at, STACK_HEADING)) {
		strcpy(line->name, STACK_EVENT);
		return true;
	}

	/* System calls have their own forms: "sys_dup(fildes: 3)" and "sys_dup -> 0x4". */
	char *name = line->name;

	if (*line->body != ':' && skip(&at, "sys_"))
		name = stpcpy(name, *line->body == '(' ? "sys_enter_" : "sys_exit_");
	*(char *)mempcpy(name, at, line->body - at) = '\0';
	return true;
}

static void store(struct buffer *record, size_t offset, size_t size, uint64_t value)
{
	memcpy(record->data + offset, &value, MIN(size, sizeof(value)));
}

/* What is not a number, such as "true" or a symbol, counts as 0; no tool reads those fields. */
static uint64_t read_number(const char *text, bool bare_hex)
{
	uint64_t hex = 0;
	int64_t number = 0;

	text += *text == '(';
	if (bare_hex)
		return scan_number(&text, 16, &hex) ? hex : 0;
	return scan_signed(&text, &number) ? number : 0;
}

static void store_array(struct buffer *record, const struct field *field, const char *text,
			size_t length)
{
	size_t count = 1;

	for (size_t i = 1; i < length; i++)
		count += text[i] == ',';
	size_t size = field->size / count;

	for (size_t i = 0; *text && i < count; i++, text = strchrnul(text + 1, ','))
		store(record, field->offset + i * size, size, read_number(text + 1, false));
}

/* With the option `fields`, text that is not ASCII is dotted out and dumped: "a.. (61:e9:00)". */
static bool add_hex_dump(struct buffer *record, const char *text, size_t length)
{
	/* Each byte, and the NUL, takes one character in the text and three in the dump. */
	size_t count = length / 4;
	const char *at = text + count + 2;
	uint64_t byte;

	if (count < 2 || length % 4 != 2 || memcmp(text + count, " (", 2) != 0 ||
	    memcmp(text + length - 4, ":00)", 4) != 0)
		return false;
	for (size_t i = 1; i < count && scan_number(&at, 16, &byte) && *at; i++, at++)
		buffer_add_char(record, (char)byte);
	return true;
}

static void store_field(struct buffer *record, const struct field *field, const char *text,
			size_t length)
{
	if (field->kind == FIELD_NUMBER) {
		store(record, field->offset, field->size,
		      read_number(text, field->prints_bare_hex));
	} else if (field->kind == FIELD_ARRAY) {
		store_array(record, field, text, length);
	} else if (field->kind == FIELD_CHARS) {
		memcpy(record->data + field->offset, text, MIN(length, field->size));
	} else if (field->kind == FIELD_STRING) {
		size_t start = record->length;
		size_t origin = field->is_relative ? field->offset + field->size : 0;

		if (!add_hex_dump(record, text, length))
			buffer_add(record, text, length);
		buffer_add_char(record, '\0');
		store(record, field->offset, field->size,
		      (record->length - start) << 16 | (start - origin));
	}
}

/* A probe's body starts with "(IP)", or "(CALLER <- FUNCTION)" for a return. */
static const char *store_addresses(struct buffer *record, const struct format *format,
				   const char *body)
{
	const char *end = strchr(body, ')'), *arrow = strstr(body, " <- ");

	for (size_t i = 0; end && i < format->count; i++) {
		const struct field *field = &format->fields[i];
		bool is_function = strcmp(field->name, "__probe_func") == 0;

		if (starts_with(field->name, "__probe_"))
			store(record, field->offset, field->size,
			      read_number(is_function && arrow ? arrow + 4
							       : body + strspn(body, ": "),
					  false));
	}
	return end ? end + 1 : NULL;
}

/*
 * Finds a field in " NAME=VALUE ...". Traced text without quotes can imitate the next field's key,
 * so after such text the `last` match is the real one.
 */
static const char *find_key(const char *text, const struct field *field, bool last)
{
	size_t length = strlen(field->name);
	const char *found = NULL;

	for (const char *at = text; (last || !found) && (at = strchr(at, ' ')); at++)
		if (strncmp(at + 1, field->name, length) == 0 && at[length + 1] == '=')
			found = at;
	return found;
}

/* A system call's arguments are "(NAME: HEX, ...)". Text that the kernel adds stays unknown. */
static void store_arguments(struct buffer *record, const struct format *format, const char *body)
{
	/* Kernels that add text to some calls, or "0x" to some numbers, use decimal. */
	bool is_bare = !strstr(body, "0x") && !strchr(body, '"');

	FOR_EACH(const struct field *, field, format->fields, format->count) {
		char key[sizeof(field->name) + 2];

		stpcpy(stpcpy(key, field->name), ": ");
		const char *found = field->kind == FIELD_NUMBER ? strstr(body, key) : NULL;

		if (!found)
			continue;
		body = found + strlen(key);
		store(record, field->offset, field->size, read_number(body, is_bare));
	}
}

/* With `sym-addr`, each frame ends with its address: " => vfs_read <ffffffff81234567>". */
static bool store_frames(struct buffer *record, const struct format *format, const char *body)
{
	const struct field *depth = format_field(format, "size"),
			   *frames = format_field(format, "caller");
	uint64_t count = 0;

	if (!depth || !frames)
		return false;
	for (const char *at = body; (at = strstr(at, FRAME_LEAD)); count++) {
		const char *end = strchrnul(++at, '\n'), *bracket = memrchr(at, '<', end - at);
		uint64_t address = read_number(bracket ? bracket + 1 : at + strlen(" => "), true);

		buffer_reserve(record, frames->item_size);
		store(record, record->length, frames->item_size, address);
		record->length += frames->item_size;
	}
	store(record, depth->offset, depth->size, count);
	return true;
}

/* One search for the way in which a tracepoint's text fits its pattern. */
struct reading {
	const struct format *format;
	struct buffer *record;
	bool is_greedy; /* each text is as long as it can be, rather than as short */
	unsigned attempts;
};

static bool fits(struct reading *reading, const char *pattern, const char *text);

static bool fits_after_text(struct reading *reading, const struct field *field, const char *pattern,
			    const char *text)
{
	size_t most = strlen(text);

	if (field && field->kind == FIELD_CHARS)
		most = MIN(most, field->size);
	for (size_t i = 0; i <= most && reading->attempts < MAX_ATTEMPTS; i++) {
		size_t length = reading->is_greedy ? most - i : i;

		if (*pattern != '%' && *pattern != text[length])
			continue;
		reading->attempts++;
		if (!fits(reading, pattern, text + length))
			continue;
		if (field)
			store_field(reading->record, field, text, length);
		return true;
	}
	return false;
}

static bool take_number(const char **text, char letter, uint64_t *number)
{
	const char *start = *text;
	int base = letter == 'x' ? 16 : 10;
	char *end;

	*number = strtoull(start, &end, letter == 'o' ? 8 : base);
	*text = end;
	return end != start;
}

static bool fits(struct reading *reading, const char *pattern, const char *text)
{
	uint64_t index, number;

	for (; *pattern && (*pattern != '%' || pattern[1] == '%');
	     pattern += 1 + (*pattern == '%'), text++)
		if (*pattern != *text)
			return false;
	if (!skip(&pattern, "%"))
		return !*text;
	const struct field *field =
		scan_number(&pattern, 10, &index) ? &reading->format->fields[index] : NULL;
	char letter = *pattern++;

	if (letter == 's' || letter == '?')
		return fits_after_text(reading, field, pattern, text);
	if (!take_number(&text, letter, &number) || !fits(reading, pattern, text))
		return false;
	if (field)
		store(reading->record, field->offset, field->size, number);
	return true;
}

/* Traced text can imitate what follows it, so the fields count only if both readings agree. */
static bool store_by_pattern(struct buffer *record, const struct format *format, const char *body)
{
	AUTO_BUFFER struct buffer greedy = { 0 };
	AUTO_BUFFER struct buffer modest = { 0 };

	buffer_add(&greedy, record->data, record->length);
	buffer_add(&modest, record->data, record->length);
	if (!skip(&body, ": ") ||
	    !fits(&(struct reading){ format, &greedy, true, 0 }, format->pattern, body) ||
	    !fits(&(struct reading){ format, &modest, false, 0 }, format->pattern, body) ||
	    greedy.length != modest.length || memcmp(greedy.data, modest.data, greedy.length) != 0)
		return false;
	record->length = 0;
	buffer_add(record, greedy.data, greedy.length);
	return true;
}

bool line_encode(const struct line *line, const struct format *format, struct buffer *record)
{
	/* An event probe has no field for its address, and names its tracepoint in that place. */
	bool is_probe = (format->count && starts_with(format->fields[0].name, "__probe_")) ||
			starts_with(line->body, ": (syscalls.");
	const char *at = line->body;
	const struct field *result = skip(&at, " -> ") ? format_field(format, "ret") : NULL;

	record->length = 0;
	memset(buffer_reserve(record, format->size), 0, format->size);
	record->length = format->size;
	store(record, EVENT_ID_OFFSET, 2, format->id);
	store(record, EVENT_TID_OFFSET, 4, line->tid);
	store(record, EVENT_FLAGS_OFFSET, 1, line->flags);
	if (strcmp(line->name, STACK_EVENT) == 0)
		return store_frames(record, format, at);
	if (result) {
		store(record, result->offset, result->size, read_number(at, false));
		return true;
	}
	if (*at == '(') {
		store_arguments(record, format, at);
		return true;
	}
	if (!is_probe && store_by_pattern(record, format, at))
		return record->length <= UINT16_MAX;
	at = is_probe ? store_addresses(record, format, at) : at + (*at == ':');

	for (size_t i = 0; at && i < format->count; i++) {
		const struct field *field = &format->fields[i];

		if (starts_with(field->name, "__probe_"))
			continue;
		if (find_key(at, field, false) != at)
			return false;
		const char *value = at + strlen(field->name) + 2;
		bool is_text = field->kind == FIELD_STRING || field->kind == FIELD_CHARS;
		bool quoted = is_probe && is_text && *value == '"';
		const char *from = quoted ? strchrnul(value + 1, '"') : value;

		at = i + 1 < format->count ? find_key(from, field + 1, is_text && !is_probe)
					   : strchr(from, '\0');
		if (!at || (quoted && (at - value < 2 || at[-1] != '"')))
			return false;
		/* A probe's string without quotes is "(fault)". */
		if (quoted || !is_probe || !is_text)
			store_field(record, field, value + quoted, at - value - (quoted ? 2 : 0));
	}
	return at && record->length <= UINT16_MAX;
}
