/*
 * Running out of memory is the one error that exits on the spot. That is safe while probes
 * exist, because the watcher removes them (tracefs/watcher.c).
 */
#include "base/base.h"

static void *checked(void *memory)
{
	if (!memory) {
		dprintf(STDERR_FILENO, "%s: out of memory\n", program_invocation_short_name);
		_exit(STATUS_FAILURE);
	}
	return memory;
}

void *allocate(size_t count, size_t size)
{
	return checked(calloc(MAX(count, 1), size));
}

void *reallocate(void *items, size_t count, size_t size)
{
	return checked(reallocarray(items, MAX(count, 1), size));
}

/* The capacity is implied: the array doubles whenever its count is a power of two. */
void *grow_by_one(void *items, size_t count, size_t size)
{
	if ((count & (count - 1)) == 0)
		items = reallocate(items, count * 2, size);
	memset((char *)items + count * size, 0, size);
	return items;
}

void free_variable(void *variable)
{
	int saved = errno;

	free(*(void **)variable);
	errno = saved;
}

char *text_copy(const char *text)
{
	return checked(strdup(text));
}

char *text_slice(const char *text, size_t length)
{
	return checked(strndup(text, length));
}

char *text_format(const char *format, ...)
{
	struct buffer text = { 0 };
	va_list arguments;

	va_start(arguments, format);
	buffer_vprintf(&text, format, arguments);
	va_end(arguments);
	return text.data;
}

void buffer_grow(struct buffer *buffer, size_t extra)
{
	buffer->capacity = MAX(buffer->capacity * 2, buffer->length + extra + 1);
	buffer->data = reallocate(buffer->data, buffer->capacity, 1);
}

void buffer_add_text(struct buffer *buffer, const char *text)
{
	buffer_add(buffer, text, strlen(text));
}

void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments)
{
	va_list again;

	va_copy(again, arguments);
	size_t length = vsnprintf(NULL, 0, format, again);

	va_end(again);
	vsnprintf(buffer_reserve(buffer, length), length + 1, format, arguments);
	buffer->length += length;
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	buffer_vprintf(buffer, format, arguments);
	va_end(arguments);
}

void buffer_free(struct buffer *buffer)
{
	free_variable(&buffer->data);
	*buffer = (struct buffer){ 0 };
}

char *strings_take(struct strings *list, char *text)
{
	return *APPEND(list->items, list->count) = text;
}

bool strings_contain(const struct strings *list, const char *text)
{
	for (size_t i = 0; i < list->count; i++)
		if (strcmp(list->items[i], text) == 0)
			return true;
	return false;
}

static int by_text(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

void strings_sort(struct strings *list)
{
	sort(list->items, list->count, sizeof(*list->items), by_text);
}

void strings_free(struct strings *list)
{
	for (size_t i = 0; i < list->count; i++)
		free(list->items[i]);
	free(list->items);
	*list = (struct strings){ 0 };
}
