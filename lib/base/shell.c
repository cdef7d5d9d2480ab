#include "base/shell.h"

#define PLAIN "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+.,/:@%"

/*
 * A message cannot hold control characters, so a word that has any is written as $'...'. Its quotes
 * become \x27, which keeps it one word even in a shell that lacks that form.
 */
static void add_word(struct buffer *out, const char *word)
{
	AUTO_BUFFER struct buffer shown = { 0 };
	size_t length = strlen(word);

	if (length && strspn(word, PLAIN) == length) {
		buffer_add_text(out, word);
		return;
	}
	escape(&shown, word, length, 0);
	bool has_escapes = shown.length > length;

	shown.length = 0;
	escape(&shown, word, length, has_escapes ? ESCAPE_BACKSLASH : 0);
	buffer_add_text(out, has_escapes ? "$'" : "'");
	for (const char *at = shown.data; *at; at++) {
		if (*at == '\'')
			buffer_add_text(out, has_escapes ? "\\x27" : "'\\''");
		else
			buffer_add_char(out, *at);
	}
	buffer_add_char(out, '\'');
}

char *shell_command(const char *const *words)
{
	struct buffer out = { 0 };

	for (; *words; words++) {
		add_word(&out, *words);
		if (words[1])
			buffer_add_char(&out, ' ');
	}
	return out.data;
}
