#include "capture/context/journal.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/util.h"

#define BUFFER_BYTES (256 * 1024)

/* Mapped shared, so that it stays one object across a fork. */
struct journal_state {
	atomic_uint page; /* counts up; odd and even pages take turns at the two descriptors */
	atomic_int failure;
};

struct text {
	char *bytes;
	size_t length, capacity;
};

struct journal {
	struct journal_state *state;
	int fds[2];
	size_t page_bytes; /* 0 for a file */
	size_t written;    /* to this page, since its first flush */
	bool page_is_new;
	struct text pending;
};

static struct journal *create(int first, int second, size_t page_bytes)
{
	struct journal *journal = malloc(sizeof(*journal));
	void *state = mmap(NULL, sizeof(*journal->state), PROT_READ | PROT_WRITE,
			   MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (journal && state != MAP_FAILED && first >= 0 && (second >= 0 || !page_bytes)) {
		*journal = (struct journal){
			state, { first, second }, page_bytes, .page_is_new = true
		};
		return journal;
	}
	if (state != MAP_FAILED)
		munmap(state, sizeof(*journal->state));
	free(journal);
	close(first);
	close(second);
	return NULL;
}

struct journal *journal_create(int fd)
{
	return create(fd, -1, 0);
}

struct journal *journal_create_in_memory(size_t page_bytes)
{
	return create(memfd_create("iocap", MFD_CLOEXEC), memfd_create("iocap", MFD_CLOEXEC),
		      page_bytes);
}

void journal_free(struct journal *journal)
{
	if (!journal)
		return;
	close(journal->fds[0]);
	if (journal->page_bytes)
		close(journal->fds[1]);
	munmap(journal->state, sizeof(*journal->state));
	free(journal->pending.bytes);
	free(journal);
}

int journal_failure(const struct journal *journal)
{
	return journal->state->failure;
}

static void fail(struct journal *journal, int failure)
{
	if (!journal_failure(journal))
		journal->state->failure = failure;
}

void journal_write(struct journal *journal)
{
	struct text *pending = &journal->pending;
	int fd = journal->fds[journal->state->page % 2];

	for (size_t done = 0; done < pending->length && !journal_failure(journal);) {
		ssize_t count = write(fd, pending->bytes + done, pending->length - done);

		if (count >= 0)
			done += (size_t)count;
		else if (errno != EINTR)
			fail(journal, -errno);
	}
	journal->written += pending->length;
	pending->length = 0;
}

static int append(const char *bytes, size_t length, void *target)
{
	struct text *text = target;

	if (array_reserve(text->bytes, text->capacity, text->length + length))
		return -1;
	memcpy(text->bytes + text->length, bytes, length);
	text->length += length;
	return 0;
}

void journal_add(struct journal *journal, json_t *record)
{
	if (!record || json_dump_callback(record, append, &journal->pending, JSON_COMPACT) ||
	    append("\n", 1, &journal->pending))
		fail(journal, -ENOMEM);
	json_decref(record);
	if (journal->pending.length >= BUFFER_BYTES)
		journal_write(journal);
}

void journal_flush(struct journal *journal)
{
	journal_write(journal);
	if (journal->page_is_new)
		journal->written = 0;
	journal->page_is_new = false;
}

bool journal_turn_page(struct journal *journal)
{
	int older = journal->fds[(journal->state->page + 1) % 2];

	if (!journal->page_bytes || journal->written < journal->page_bytes)
		return false;
	if (ftruncate(older, 0) || lseek(older, 0, SEEK_SET))
		fail(journal, -errno);
	journal->state->page++;
	journal->page_is_new = true;
	return true;
}

/* Leaves the page out if the writer emptied it meanwhile. */
static int read_whole_lines(int fd, struct text *text)
{
	struct stat status;
	const char *last;
	size_t size;

	if (fstat(fd, &status))
		return -errno;
	size = (size_t)status.st_size;
	if (array_reserve(text->bytes, text->capacity, text->length + size + 1))
		return -ENOMEM;
	if (pread(fd, text->bytes + text->length, size, 0) != (ssize_t)size)
		return 0;
	last = memrchr(text->bytes + text->length, '\n', size);
	if (last)
		text->length = (size_t)(last + 1 - text->bytes);
	return 0;
}

int journal_copy(const struct journal *journal, struct journal *target)
{
	size_t length = target->pending.length;
	unsigned page;
	int result;

	do {
		page = journal->state->page;
		target->pending.length = length;
		result = read_whole_lines(journal->fds[(page + 1) % 2], &target->pending)
				 ?: read_whole_lines(journal->fds[page % 2], &target->pending);
	} while (!result && page != journal->state->page);
	journal_flush(target);
	return result ?: journal_failure(target);
}

bool journal_uses_descriptor(const struct journal *journal, int fd)
{
	return fd == journal->fds[0] || fd == journal->fds[1];
}
