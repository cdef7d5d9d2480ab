#include "output/writer.h"

#include <poll.h>

void writer_flush(struct writer *writer)
{
	int interruptions = 0;

	for (size_t done = 0; done < writer->pending.length && !writer->failure;) {
		ssize_t written = write(writer->fd, writer->pending.data + done,
					writer->pending.length - done);

		if (written >= 0) {
			done += written;
			interruptions = 0;
		} else if (errno == EAGAIN &&
			   poll(&(struct pollfd){ writer->fd, POLLOUT, 0 }, 1, -1) > 0) {
			continue;
		} else if (errno != EINTR ||
			   (writer->impatient && *writer->impatient && ++interruptions == 2)) {
			writer->failure = errno;
		}
	}
	writer->pending.length = 0;
}

bool writer_finish(struct writer *writer, struct error *error)
{
	writer_flush(writer);
	buffer_free(&writer->pending);
	if (writer->failure == EINTR)
		notice("the output was not being read, so the last rows were lost");
	errno = writer->failure;
	return !errno || errno == EPIPE || errno == EINTR ||
	       fail_errno(error, "cannot write the output");
}
