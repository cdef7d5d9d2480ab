/* An entry is the line "snoopkit KIND VERSION", lines of escaped words, and "end CHECKSUM". */
#include "cache/cache.h"

enum { VERSION = 1, MAX_ENTRY_MIB = 640, TRAILER_SIZE = sizeof("end 0123456789abcdef\n") - 1 };

static char *path_of(const char *kind, const char *name)
{
	return text_format(CACHE_OWN "/%s/%s", kind, name);
}

const char *hex_word(char text[static 17], uint64_t number)
{
	sprintf(text, "%" PRIx64, number);
	return text;
}

void entry_add(struct buffer *body, ...)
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

bool entry_write(const struct cache *cache, const char *kind, const char *name,
		 const struct buffer *body, struct error *error)
{
	AUTO_FREE char *path = path_of(kind, name);
	AUTO_BUFFER struct buffer text = { 0 };

	buffer_printf(&text, "snoopkit %s %d\n", kind, VERSION);
	if (text.length + body->length + TRAILER_SIZE > MAX_ENTRY_MIB * MIB)
		return fail(error, "%s would be above the limit of %d MiB for a cache entry", path,
			    MAX_ENTRY_MIB);
	buffer_add(&text, body->data, body->length);
	buffer_printf(&text, "end %016" PRIx64 "\n", hash_bytes(0, text.data, text.length));
	return cache_put(cache, path, text.data, -1, text.length, error);
}

/* Checks the title, and the checksum of all that comes before `trailer`. */
static bool check_frame(const char *kind, const char *title, const char *trailer, uint64_t checksum,
			struct error *error)
{
	uint64_t version = 0, stated;

	if (skip(&title, "snoopkit ") && skip(&title, kind) && skip(&title, " ") &&
	    scan_number(&title, 10, &version) && version > VERSION)
		return fail(error, "has format version %" PRIu64 ", which needs a newer snoopkit",
			    version);
	return (version && skip(&trailer, "end ") && scan_number(&trailer, 16, &stated) &&
		stated == checksum) ||
	       fail(error, "is damaged");
}

static void add_line(struct cache_entry *entry, char *line)
{
	struct entry_line *words = APPEND(entry->lines, entry->count);

	for (size_t i = 0; i < ENTRY_WORDS; i++) {
		char *word = strsep(&line, " ");

		if (word)
			unescape(word);
		words->words[i] = word ? word : "";
	}
}

bool entry_parse(struct cache_entry *entry, const char *kind, char *text, size_t length,
		 struct error *error)
{
	size_t body = length > TRAILER_SIZE ? length - TRAILER_SIZE : 0;

	entry->text = text;
	if (!check_frame(kind, text, text + body, hash_bytes(0, text, body), error))
		return false;
	text[body] = '\0';
	next_line(&text);
	for (char *line; (!entry->is_brief || !entry->count) && (line = next_line(&text));)
		add_line(entry, line);
	return true;
}

/* The size is checked first, as a sparse file of any size costs its maker nothing. */
static bool read_entry(struct cache_entry *entry, const char *kind, int fd, struct error *error)
{
	size_t length;

	if (fstat(fd, &entry->file) == 0 && (uint64_t)entry->file.st_size > MAX_ENTRY_MIB * MIB)
		return fail(error, "is above the limit of %d MiB", MAX_ENTRY_MIB);
	char *text = read_all(fd, MAX_ENTRY_MIB * MIB, &length);

	if (!text)
		return fail(error, "cannot be read (%s)", strerror(errno));
	return entry_parse(entry, kind, text, length, error);
}

bool entry_read(const struct cache *cache, const char *kind, const char *name,
		struct cache_entry *entry)
{
	AUTO_FREE char *path = path_of(kind, name);
	struct error error = { 0 };
	AUTO_CLOSE int fd = cache_open_file(cache, path, &error);

	if (error.status)
		notice("%s", error.text);
	if (fd < 0)
		return false;
	if (read_entry(entry, kind, fd, &error))
		return true;
	notice("the cache entry %s/%s %s, and is ignored", cache->path, path, error.text);
	return false;
}

void entry_free(struct cache_entry *entry)
{
	free(entry->lines);
	free(entry->text);
	*entry = (struct cache_entry){ 0 };
}

const char *const *entry_find(const struct cache_entry *entry, const char *key)
{
	static const struct entry_line none = { { "", "", "", "", "", "", "", "" } };

	for (size_t i = 0; i < entry->count; i++)
		if (strcmp(entry->lines[i].words[0], key) == 0)
			return entry->lines[i].words;
	return none.words;
}

uint64_t entry_number(const char *word)
{
	uint64_t number;

	return parse_number(word, 16, &number) ? number : 0;
}

struct strings entries_list(const struct cache *cache, const char *kind)
{
	AUTO_FREE char *path = path_of(kind, "");
	AUTO_CLOSE int directory = cache_open_directory(cache, path, false, NULL);
	struct strings names = list_directory(directory, ".");

	strings_sort(&names);
	return names;
}

struct strings entries_with_prefix(const struct strings *names, const char *prefix)
{
	size_t first, count = 0;

	LOWER_BOUND(first, names->count, strcmp(names->items[first], prefix) < 0);
	while (first + count < names->count && starts_with(names->items[first + count], prefix))
		count++;
	return (struct strings){ count ? names->items + first : NULL, count };
}

bool entry_stat(const struct cache *cache, const char *kind, const char *name, struct stat *file)
{
	AUTO_FREE char *path = path_of(kind, name);

	return fstatat(cache->fd, path, file, AT_SYMLINK_NOFOLLOW) == 0;
}

bool entry_delete(const struct cache *cache, const char *kind, const char *name,
		  struct error *error)
{
	AUTO_FREE char *path = path_of(kind, name);

	return cache_delete(cache, path, error);
}

bool is_newer(const struct stat *a, const struct stat *b)
{
	return a->st_mtim.tv_sec != b->st_mtim.tv_sec ? a->st_mtim.tv_sec > b->st_mtim.tv_sec
						      : a->st_mtim.tv_nsec > b->st_mtim.tv_nsec;
}
