#include "parse/listing/listing.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/array.h"
#include "formats/blktrace/layout.h"

#define WINDOW_BYTES 32768
#define PEEK_BYTES (RECORD_HEADER_BYTES + PROCESS_NAME_BYTES)
#define FINISHED UINT64_MAX

struct window {
	int fd;
	uint64_t start, end; /* offsets in the file */
	uint8_t bytes[WINDOW_BYTES];
};

/* The walk needs only these fields of a record. */
struct record_head {
	uint64_t time_ns;
	uint32_t action, pid, device;
	uint16_t payload_bytes;
	const uint8_t *name; /* the start of the payload */
	size_t name_bytes;
};

#define FIELD(bits, offset)                                                                        \
	(little ? load_le##bits(record + (offset)) : load_be##bits(record + (offset)))

/* Fails at the end of the file and at damage, where blkparse stops too. The reader warns of it. */
static bool peek(struct window *window, uint64_t offset, struct record_head *head)
{
	const uint32_t magic = RECORD_MAGIC | RECORD_VERSION_NARROW;
	const uint8_t *record;
	bool little;

	if (offset + PEEK_BYTES > window->end) {
		ssize_t length = pread(window->fd, window->bytes, WINDOW_BYTES, (off_t)offset);

		if (length < RECORD_HEADER_BYTES)
			return false;
		window->start = offset;
		window->end = offset + length;
	}
	record = window->bytes + (offset - window->start);
	little = load_le32(record) == magic;
	*head = (struct record_head){
		.time_ns = FIELD(64, RECORD_AT_TIME),
		.action = FIELD(32, RECORD_AT_ACTION),
		.pid = FIELD(32, RECORD_AT_PID),
		.device = FIELD(32, RECORD_AT_DEVICE),
		.payload_bytes = FIELD(16, RECORD_AT_PAYLOAD_BYTES),
		.name = record + RECORD_HEADER_BYTES,
	};
	head->name_bytes = MIN(head->payload_bytes, window->end - offset - RECORD_HEADER_BYTES);
	return FIELD(32, RECORD_AT_MAGIC) == magic;
}

static int walk_batch(struct window *window, struct read_ahead_file *file, uint32_t batch,
		      struct listing_programs *programs)
{
	const uint32_t note = CATEGORY_NOTIFY << ACTION_CATEGORY_SHIFT;
	struct record_head record = { 0 };
	int result = 0;

	while (batch && !result && peek(window, file->offset, &record)) {
		file->offset += RECORD_HEADER_BYTES + record.payload_bytes;
		file->device = record.device;
		if (record.action == (note | NOTE_PROCESS))
			result =
				programs_name(programs, record.pid, record.name, record.name_bytes);
		else if (!(record.action & note) || record.action == (note | NOTE_MESSAGE))
			batch--;
	}
	file->due_ns = batch ? FINISHED : record.time_ns;
	return result;
}

/* The file is not kept open, because the reader may hold nearly every descriptor. */
static int read_batch(struct read_ahead_file *file, uint32_t batch,
		      struct listing_programs *programs)
{
	struct window window;
	int result;

	window.start = window.end = 0;
	window.fd = open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (window.fd < 0) {
		file->due_ns = FINISHED;
		return 0;
	}
	result = walk_batch(&window, file, batch, programs);
	close(window.fd);
	return result;
}

void read_ahead_free(struct read_ahead *ahead)
{
	free(ahead->files);
}

int read_ahead_add(struct read_ahead *ahead, const char *path, struct listing_programs *programs,
		   uint32_t *device)
{
	struct read_ahead_file *file;
	int result;

	if (array_reserve(ahead->files, ahead->capacity, ahead->count + 1))
		return -ENOMEM;
	file = &ahead->files[ahead->count++];
	file->path = path;
	result = read_batch(file, ahead->batch, programs);
	*device = file->device;
	return result ? result : file->offset > 0;
}

int read_ahead_until(struct read_ahead *ahead, uint64_t time_ns, struct listing_programs *programs)
{
	int result = 0;

	while (!result && ahead->count && ahead->due_ns < time_ns) {
		struct read_ahead_file *next = ahead->files;

		for (size_t i = 1; i < ahead->count; i++)
			if (ahead->files[i].due_ns < next->due_ns)
				next = &ahead->files[i];
		ahead->due_ns = next->due_ns;
		if (next->due_ns < time_ns)
			result = read_batch(next, ahead->batch, programs);
	}
	return result;
}
