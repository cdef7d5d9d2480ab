#include "base/errnos.h"
#include "base/base.h"

#define NAMED(constant) [constant] = #constant

static const char *const names[] = {
	NAMED(EPERM),	     NAMED(ENOENT),   NAMED(ESRCH),	  NAMED(EINTR),
	NAMED(EIO),	     NAMED(ENXIO),    NAMED(E2BIG),	  NAMED(ENOEXEC),
	NAMED(EBADF),	     NAMED(EAGAIN),   NAMED(ENOMEM),	  NAMED(EACCES),
	NAMED(EFAULT),	     NAMED(EBUSY),    NAMED(EEXIST),	  NAMED(EXDEV),
	NAMED(ENODEV),	     NAMED(ENOTDIR),  NAMED(EISDIR),	  NAMED(EINVAL),
	NAMED(ENFILE),	     NAMED(EMFILE),   NAMED(ETXTBSY),	  NAMED(EFBIG),
	NAMED(ENOSPC),	     NAMED(EROFS),    NAMED(ERANGE),	  NAMED(ENAMETOOLONG),
	NAMED(ENOSYS),	     NAMED(ELOOP),    NAMED(ENODATA),	  NAMED(EBADMSG),
	NAMED(EOVERFLOW),    NAMED(ELIBBAD),  NAMED(EILSEQ),	  NAMED(EOPNOTSUPP),
	NAMED(ECONNABORTED), NAMED(ENOTCONN), NAMED(ETIMEDOUT),	  NAMED(EHOSTDOWN),
	NAMED(ESTALE),	     NAMED(EUCLEAN),  NAMED(EREMOTEIO),	  NAMED(EDQUOT),
	NAMED(ENOMEDIUM),    NAMED(ENOKEY),   NAMED(EKEYEXPIRED),
};

/* A signal interrupted the call, and the kernel may start it again. No program sees these. */
enum { FIRST_RESTART = 512 };
static const char *const restarts[] = { "ERESTARTSYS", "ERESTARTNOINTR", "ERESTARTNOHAND" };

const char *errno_name(int number)
{
	size_t index = (size_t)number;

	if (index < LENGTH(names))
		return names[index];
	if (index >= FIRST_RESTART && index < FIRST_RESTART + LENGTH(restarts))
		return restarts[index - FIRST_RESTART];
	return NULL;
}
