#include "fuzz.h"

#include <dlfcn.h>
#include <sys/mman.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

struct binary *as_binary(const struct buffer *input)
{
	int fd = memfd_create("input", 0);

	write_all(fd, input->data, input->length);
	return binary_adopt(fd, "/input", &OWN_ROOT, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	static void (*target)(struct buffer *);
	AUTO_BUFFER struct buffer input = { 0 };

	if (!target) {
		AUTO_FREE char *name = text_format("fuzz_%s", getenv("FUZZ_TARGET"));

		*(void **)&target = dlsym(RTLD_DEFAULT, name);
	}
	if (!target)
		abort();
	buffer_add(&input, bytes, size);
	target(&input);
	return 0;
}
