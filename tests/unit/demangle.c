/* A filter: prints the source name for each line, or the line itself if it is not understood. */
#include "demangle/demangle.h"

int main(void)
{
	AUTO_FREE char *names = read_all(STDIN_FILENO, 256 * MIB, NULL);
	AUTO_BUFFER struct buffer out = { 0 };
	char *rest = names;

	if (!names)
		return STATUS_FAILURE;
	for (const char *name = next_line(&rest); name; name = next_line(&rest)) {
		if (!demangle(name, &out))
			buffer_add_text(&out, name);
		buffer_add_char(&out, '\n');
	}
	return write_all(STDOUT_FILENO, out.data, out.length) ? 0 : STATUS_FAILURE;
}
