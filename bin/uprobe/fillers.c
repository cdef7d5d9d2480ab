/* The well-known functions that fill a buffer of their caller's. */
#include "probes/buffers.h"
#include "uprobe.h"

static const struct filler fillers[] = {
	{ 1, 1, "fread fread_unlocked fread_chk fgets fgets_unlocked fgets_chk getcwd getcwd_chk" },
	{ 1, 1, "gethostname getrandom getentropy pipe pipe2 uname gettimeofday strftime" },
	{ 1, 1, "sprintf snprintf vsprintf vsnprintf sprintf_chk snprintf_chk vsnprintf_chk" },
	{ 1, 1, "memcpy memmove memset strcpy strncpy stpcpy RAND_bytes" },
	{ 1, 2, "getline getdelim" },
	{ 2, 1, "read read_chk read_nocancel libc_read pread pread64 pread_chk pread64_chk" },
	{ 2, 1, "recv recv_chk recvfrom recvfrom_chk readlink readlink_chk realpath realpath_chk" },
	{ 2, 1,
	  "stat stat64 lstat lstat64 fstat fstat64 statfs statfs64 getdents64 clock_gettime" },
	{ 2, 1, "accept accept4 getsockname getpeername epoll_wait epoll_pwait waitpid wait4" },
	{ 2, 1,
	  "SSL_read SSL_read_ex SSL_read_early_data SSL_peek SSL_peek_ex BIO_read BIO_read_ex" },
	{ 2, 1,
	  "BIO_gets gnutls_record_recv PR_Read PR_Recv mbedtls_ssl_read wolfSSL_read gzread" },
	{ 2, 1,
	  "syscall.read syscall.Read os.(*File).Read net.(*conn).Read crypto/tls.(*Conn).Read" },
	{ 2, 2, "readv preadv preadv64 preadv2 preadv64v2" },
	{ 2, 3, "recvmsg recvmmsg" },
	{ 3, 1, "readlinkat fstatat fstatat64 inet_ntop" },
	{ 4, 1, "getaddrinfo getsockopt socketpair SSL_read_ex SSL_peek_ex BIO_read_ex" },
	{ 5, 1, "recvfrom statx" },
	{ 0 },
};

bool fillers_check(struct plan *plan, const struct match *match, struct error *error)
{
	const struct functions *functions = &match->functions;

	FOR_EACH(const struct function *, function, functions->items, functions->count)
		if (!buffers_check(plan, &match->arguments, function->name, fillers, error))
			return false;
	return true;
}
