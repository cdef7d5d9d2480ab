/* Mangled names. */
#include "demangle/demangle.h"
#include "fuzz.h"

FUZZ_TARGET(demangle)
{
	/* A copy of the exact size lets the sanitizer see a read past the NUL. */
	AUTO_FREE char *name = text_copy(input->data);
	AUTO_BUFFER struct buffer out = { 0 };

	buffer_add_char(&out, '=');
	bool understood = demangle(name, &out);

	if (understood != (out.length > 1) || out.length > 1 + 4096)
		abort();
	if (out.data[0] != '=' || strlen(out.data) != out.length)
		abort();
}
