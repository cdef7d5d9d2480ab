#include "output/writer.h"
#include "output/cell.h"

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
		} else if (errno != EINTR) {
			writer->failure = errno;
		} else if (writer->impatient && *writer->impatient) {
			interruptions++;
			writer->failure = interruptions == 2 ? EINTR : 0;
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

/* A character of three or more bytes may be a wide one, so it counts twice. */
static size_t columns_of(uint8_t byte)
{
	if (byte >= 0xe0)
		return 2;
	return byte < 0x80 || byte >= 0xc0;
}

bool writer_fit_line(struct writer *writer)
{
	struct buffer *pending = &writer->pending;
	size_t start = pending->length, columns = 0;

	while (start && pending->data[start - 1] != '\n')
		start--;
	if (writer->height && ++writer->lines > writer->height) {
		pending->length = start;
		return false;
	}
	for (size_t at = start, kept = start; writer->width && at < pending->length; at++) {
		columns += columns_of((uint8_t)pending->data[at]);
		if (columns + strlen(CUT_MARK) <= writer->width)
			kept = at + 1;
		if (columns > writer->width) {
			pending->length = kept;
			buffer_add_text(pending, CUT_MARK);
			break;
		}
	}
	return true;
}
