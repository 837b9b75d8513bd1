#include "capture/context/line.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/util.h"

int line_open(struct line *line)
{
	int ends[2] = { -1, -1 };
	int result = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) ? -errno : 0;

	*line = (struct line){ ends[0], ends[1] };
	return result;
}

void line_free(struct line *line)
{
	close(line->owner);
	close(line->worker);
}

void line_hang_up(int end)
{
	shutdown(end, SHUT_WR);
}

enum line_event line_wait(int end, int other, int64_t deadline_ns)
{
	struct pollfd fds[] = { { end, POLLIN }, { other, POLLIN } };
	int64_t left_ns;
	int ready;

	do {
		left_ns = deadline_ns - clock_ns(CLOCK_MONOTONIC);
		ready = poll(fds, ARRAY_SIZE(fds),
			     left_ns > 0 ? (int)(left_ns / NS_PER_MS) + 1 : 0);
	} while (ready < 0 && errno == EINTR);
	if (fds[0].revents)
		return LINE_HUNG_UP;
	return fds[1].revents && left_ns > 0 ? LINE_OTHER : LINE_TIMEOUT;
}
