/* "snoopkit KIND VERSION", then lines of escaped words, then "end CHECKSUM". */
#include "symbols/cache.h"

enum { VERSION = 1, MAX_RECORD_MIB = 640 };

static char *path_of(const char *kind, const char *name)
{
	return text_format(CACHE_OWN "/%s/%s", kind, name);
}

const char *hex_word(char text[static 17], uint64_t number)
{
	sprintf(text, "%" PRIx64, number);
	return text;
}

void record_add(struct buffer *body, ...)
{
	va_list words;

	va_start(words, body);
	for (const char *word; (word = va_arg(words, const char *));) {
		escape(body, word, strlen(word), ESCAPE_SPACE | ESCAPE_BACKSLASH);
		buffer_add_char(body, ' ');
	}
	va_end(words);
	body->data[body->length - 1] = '\n';
}

bool record_write(const struct cache *cache, const char *kind, const char *name,
		  const struct buffer *body, struct error *error)
{
	AUTO_FREE char *path = path_of(kind, name);
	AUTO_BUFFER struct buffer text = { 0 };

	buffer_printf(&text, "snoopkit %s %d\n", kind, VERSION);
	buffer_add(&text, body->data, body->length);
	buffer_printf(&text, "end %016" PRIx64 "\n", hash_bytes(0, text.data, text.length));
	if (text.length > MAX_RECORD_MIB * MIB)
		return fail(error, "%s would be above the limit of %d MiB for a cache entry", path,
			    MAX_RECORD_MIB);
	return cache_put(cache, path, text.data, -1, text.length, error);
}

bool record_parse(struct record *record, const char *kind, char *text, size_t length,
		  struct error *error)
{
	const size_t trailer = strlen("end 0123456789abcdef\n");
	const char *at = text, *end = text + (length > trailer ? length - trailer : 0);
	uint64_t version = 0, checksum;

	record->text = text;
	if (skip(&at, "snoopkit ") && skip(&at, kind) && skip(&at, " ") &&
	    scan_number(&at, 10, &version) && version > VERSION)
		return fail(error, "has format version %" PRIu64 ", which needs a newer snoopkit",
			    version);
	if (!version || !skip(&end, "end ") || !scan_number(&end, 16, &checksum) ||
	    length <= trailer || checksum != hash_bytes(0, text, length - trailer))
		return fail(error, "is damaged");
	text[length - trailer] = '\0';
	next_line(&text);
	for (char *line; (line = next_line(&text));) {
		struct record_line *words = APPEND(record->lines, record->count);

		for (size_t i = 0; i < RECORD_WORDS; i++) {
			char *word = strsep(&line, " ");

			if (word)
				unescape(word);
			words->words[i] = word ? word : "";
		}
	}
	return true;
}

bool record_read(const struct cache *cache, const char *kind, const char *name,
		 struct record *record)
{
	AUTO_FREE char *path = path_of(kind, name);
	struct error error = { 0 };
	AUTO_CLOSE int fd = cache_open_file(cache, path, &error);
	size_t length;

	if (error.status)
		notice("%s", error.text);
	if (fd < 0)
		return false;
	char *text =
		fstat(fd, &record->file) == 0 ? read_all(fd, MAX_RECORD_MIB * MIB, &length) : NULL;

	if (text ? record_parse(record, kind, text, length, &error)
		 : fail_errno(&error, "is damaged"))
		return true;
	notice("the cache entry %s/%s %s, and is ignored", cache->path, path, error.text);
	return false;
}

void record_free(struct record *record)
{
	free(record->lines);
	free(record->text);
	*record = (struct record){ 0 };
}

const char *const *record_find(const struct record *record, const char *key)
{
	static const struct record_line none = { { "", "", "", "", "", "", "", "" } };

	for (size_t i = 0; i < record->count; i++)
		if (strcmp(record->lines[i].words[0], key) == 0)
			return record->lines[i].words;
	return none.words;
}

uint64_t record_number(const char *word)
{
	uint64_t number;

	return parse_number(word, 16, &number) ? number : 0;
}

struct strings records_list(const struct cache *cache, const char *kind)
{
	AUTO_FREE char *path = path_of(kind, "");
	AUTO_CLOSE int directory = cache_open_directory(cache, path, false, NULL);
	struct strings names = list_directory(directory, ".");

	strings_sort(&names);
	return names;
}

bool record_has_build_id(const char *name, const char *prefix, char **build_id, struct error *error)
{
	if (!*prefix || strncasecmp(name, prefix, strlen(prefix)) != 0)
		return false;
	if (!*build_id)
		*build_id = text_slice(name, strcspn(name, "-") + 1);
	return starts_with(name, *build_id) ||
	       fail_usage(error, "the build id %s is ambiguous; give more of it", prefix);
}

bool record_stat(const struct cache *cache, const char *kind, const char *name, struct stat *file)
{
	AUTO_FREE char *path = path_of(kind, name);

	return fstatat(cache->fd, path, file, AT_SYMLINK_NOFOLLOW) == 0;
}

void record_delete(const struct cache *cache, const char *kind, const char *name)
{
	AUTO_FREE char *path = path_of(kind, name);

	cache_delete(cache, path);
}
