/* Names a trace by its content, so that a copy has the same name and another capture does not. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/bytes.h"
#include "base/util.h"
#include "formats/trace.h"

/* Records hold times in nanoseconds, so the two ends of a file tell it from any other. */
#define END_BYTES 16384

static uLong add_part(uLong crc, int fd, off_t offset)
{
	uint8_t bytes[END_BYTES];
	ssize_t length = pread(fd, bytes, sizeof(bytes), offset);

	return length > 0 ? crc32(crc, bytes, length) : crc;
}

bool trace_fingerprint(const struct trace *trace, uint64_t *fingerprint)
{
	uLong heads = 0, tails = 0;

	for (size_t i = 0; i < trace_file_count(trace); i++) {
		const char *path = trace_file(trace, i)->path;
		struct stat status;
		uint8_t size[8];
		int fd;

		if (!path || stat(path, &status) || !S_ISREG(status.st_mode) ||
		    (fd = open(path, O_RDONLY | O_CLOEXEC)) < 0)
			return false;
		store_le64(size, status.st_size);
		heads = add_part(crc32(heads, size, sizeof(size)), fd, 0);
		tails = add_part(tails, fd, MAX(status.st_size - END_BYTES, 0));
		close(fd);
	}
	*fingerprint = (uint64_t)heads << 32 | tails;
	return true;
}
