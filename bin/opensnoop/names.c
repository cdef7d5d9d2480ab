/* Names for the flags of an open. */
#include "arch/arch.h"
#include "opensnoop.h"

#define NAMED(constant)                                                                            \
	{                                                                                          \
		constant, #constant                                                                \
	}

struct name {
	uint32_t value;
	const char *text;
};

/* Flags that include others come before them. */
static const struct name flags[] = {
	NAMED(O_CREAT),	  NAMED(O_EXCL),     NAMED(O_NOCTTY),	NAMED(O_TRUNC),
	NAMED(O_APPEND),  NAMED(O_NONBLOCK), NAMED(O_SYNC),	NAMED(O_DSYNC),
	NAMED(O_ASYNC),	  NAMED(O_DIRECT),   NAMED(O_NOFOLLOW), NAMED(O_NOATIME),
	NAMED(O_CLOEXEC), NAMED(O_PATH),     NAMED(O_TMPFILE),	NAMED(O_DIRECTORY),
};

void format_flags(char text[static 256], uint64_t value)
{
	text = stpcpy(text,
		      (const char *[]){ "O_RDONLY", "O_WRONLY", "O_RDWR", "O_ACCMODE" }[value & 3]);
	/* The kernel adds O_LARGEFILE to every 64-bit open, so showing it would say nothing. */
	value &= ~(uint64_t)(3 | OWN_MACHINE->largefile_flag);
	for (size_t i = 0; i < LENGTH(flags); i++) {
		if ((value & flags[i].value) == flags[i].value) {
			text = stpcpy(stpcpy(text, "|"), flags[i].text);
			value &= ~(uint64_t)flags[i].value;
		}
	}
	if (value)
		sprintf(text, "|0x%" PRIx64, value);
}
