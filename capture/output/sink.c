#include "capture/output/sink.h"

#include <poll.h>
#include <unistd.h>

int write_fully(int fd, const void *bytes, size_t length)
{
	const char *next = bytes;

	while (length) {
		ssize_t written = write(fd, next, length);

		if (written >= 0) {
			next += written;
			length -= written;
		} else if (errno == EAGAIN) {
			poll(&(struct pollfd){ fd, POLLOUT }, 1, -1);
		} else if (errno != EINTR) {
			return -errno;
		}
	}
	return 0;
}
