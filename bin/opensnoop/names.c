/* Names for errors and flags. musl has no strerrorname_np(). */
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

static const struct name errors[] = {
	NAMED(EPERM),
	NAMED(ENOENT),
	NAMED(ESRCH),
	NAMED(EINTR),
	NAMED(EIO),
	NAMED(ENXIO),
	NAMED(E2BIG),
	NAMED(EBADF),
	NAMED(EAGAIN),
	NAMED(ENOMEM),
	NAMED(EACCES),
	NAMED(EFAULT),
	NAMED(EBUSY),
	NAMED(EEXIST),
	NAMED(EXDEV),
	NAMED(ENODEV),
	NAMED(ENOTDIR),
	NAMED(EISDIR),
	NAMED(EINVAL),
	NAMED(ENFILE),
	NAMED(EMFILE),
	NAMED(ETXTBSY),
	NAMED(EFBIG),
	NAMED(ENOSPC),
	NAMED(EROFS),
	NAMED(ENAMETOOLONG),
	NAMED(ENOSYS),
	NAMED(ELOOP),
	NAMED(ENODATA),
	NAMED(EBADMSG),
	NAMED(EOVERFLOW),
	NAMED(EILSEQ),
	NAMED(EOPNOTSUPP),
	NAMED(ENOTCONN),
	NAMED(ETIMEDOUT),
	NAMED(EHOSTDOWN),
	NAMED(ESTALE),
	NAMED(EUCLEAN),
	NAMED(EREMOTEIO),
	NAMED(EDQUOT),
	NAMED(ENOMEDIUM),
	NAMED(ENOKEY),
	NAMED(EKEYEXPIRED),
	NAMED(ECONNABORTED),
	/* A signal interrupted the open, and the kernel may start it again. */
	{ 512, "ERESTARTSYS" },
	{ 513, "ERESTARTNOINTR" },
	{ 514, "ERESTARTNOHAND" },
};

/* Flags that include others come before them. */
static const struct name flags[] = {
	NAMED(O_CREAT),	  NAMED(O_EXCL),     NAMED(O_NOCTTY),	NAMED(O_TRUNC),
	NAMED(O_APPEND),  NAMED(O_NONBLOCK), NAMED(O_SYNC),	NAMED(O_DSYNC),
	NAMED(O_ASYNC),	  NAMED(O_DIRECT),   NAMED(O_NOFOLLOW), NAMED(O_NOATIME),
	NAMED(O_CLOEXEC), NAMED(O_PATH),     NAMED(O_TMPFILE),	NAMED(O_DIRECTORY),
};

const char *errno_name(int number)
{
	for (size_t i = 0; i < LENGTH(errors); i++)
		if (errors[i].value == (uint32_t)number)
			return errors[i].text;
	return NULL;
}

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
