#include "formats/export/spool.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/array.h"
#include "base/heap.h"
#include "formats/stream/stream.h"

#define MEMORY_BYTES (4 << 20)
#define REREAD_BYTES (256 << 10)
#define PATCH_BYTES 8192
#define MAX_LATE_FATES (1 << 17)

struct item {
	uint8_t fate; /* comes first, so that an item's place is also this byte's */
	struct event event;
	uint8_t payload[];
};

/* A place is an offset in all bytes ever added. Older bytes are in the file, newer in `memory`. */
struct spool {
	spool_consumer *consume;
	void *arg;
	struct error *error;
	bool finishing;
	int fd;
	uint64_t file_place;   /* of the file's first byte */
	uint64_t next_place;   /* of the first item not yet passed on */
	uint64_t memory_place; /* of memory[0] */
	size_t used;
	/*
	 * Fates of items in the file wait here, since a write for each is slow. The key is the
	 * place, and the rank is the fate.
	 */
	struct heap late_fates;
	_Alignas(struct item) uint8_t memory[MEMORY_BYTES];
	_Alignas(struct item) uint8_t reread[REREAD_BYTES];
};

struct spool *spool_create(spool_consumer *consume, void *arg, struct error *error)
{
	struct spool *spool = calloc(1, sizeof(*spool));

	if (!spool)
		return NULL;
	spool->consume = consume;
	spool->arg = arg;
	spool->error = error;
	spool->fd = -1;
	return spool;
}

void spool_free(struct spool *spool)
{
	if (!spool)
		return;
	if (spool->fd >= 0)
		close(spool->fd);
	free(spool->late_fates.entries);
	free(spool);
}

static int file_failed(const struct spool *spool, int code)
{
	return error_set(
		spool->error, code,
		"cannot hold events in %s: %s; set TMPDIR to a folder with room for the trace",
		temporary_folder(), strerror(code));
}

static int open_file(struct spool *spool)
{
	spool->fd = temporary_file_open();
	return spool->fd < 0 ? file_failed(spool, errno) : 0;
}

static int write_file(struct spool *spool, const uint8_t *bytes, size_t length, uint64_t place)
{
	for (size_t done = 0; done < length;) {
		ssize_t written = pwrite(spool->fd, bytes + done, length - done,
					 (off_t)(place - spool->file_place + done));

		if (written < 0)
			return file_failed(spool, errno);
		done += written;
	}
	return 0;
}

/* Reads at most `length` bytes into `reread`. Returns how many. */
static ssize_t read_file(struct spool *spool, size_t length, uint64_t place)
{
	ssize_t done = pread(spool->fd, spool->reread, MIN(length, spool->memory_place - place),
			     (off_t)(place - spool->file_place));

	return done > 0 ? done : file_failed(spool, done ? errno : EIO);
}

/* Takes the earliest late fate if it belongs in `bytes`, which hold `length` from `place` on. */
static bool apply_late_fate(struct spool *spool, uint8_t *bytes, size_t length, uint64_t place)
{
	struct heap *fates = &spool->late_fates;

	if (!fates->count || fates->entries[0].key - place >= length)
		return false;
	bytes[fates->entries[0].key - place] = fates->entries[0].rank;
	heap_pop(fates);
	return true;
}

static int store_late_fates(struct spool *spool)
{
	int result = 0;

	while (!result && spool->late_fates.count) {
		uint64_t place = spool->late_fates.entries[0].key;
		ssize_t length = read_file(spool, PATCH_BYTES, place);

		if (length < 0)
			return (int)length;
		while (apply_late_fate(spool, spool->reread, length, place))
			continue;
		result = write_file(spool, spool->reread, length, place);
	}
	return result;
}

static size_t item_size(const struct event *event)
{
	return roundup(sizeof(struct item) + event->payload_bytes, _Alignof(struct item));
}

/* Passes on the whole, decided items that `bytes` begins with. Returns their length. */
static ssize_t pass_on(struct spool *spool, uint8_t *bytes, size_t length)
{
	size_t done = 0;

	while (length - done >= sizeof(struct item)) {
		struct item *item = (struct item *)(bytes + done);
		int result;

		if (length - done < item_size(&item->event))
			break;
		if (item->fate == FATE_UNDECIDED &&
		    !apply_late_fate(spool, &item->fate, 1, spool->next_place + done) &&
		    !spool->finishing)
			break;
		item->event.payload = item->payload;
		result = spool->consume(spool->arg, &item->event, item->fate == FATE_KEPT);
		if (result)
			return result;
		done += item_size(&item->event);
	}
	spool->next_place += done;
	return (ssize_t)done;
}

static int drain_file(struct spool *spool)
{
	ssize_t done = 1;

	while (done > 0 && spool->next_place < spool->memory_place) {
		ssize_t length = read_file(spool, REREAD_BYTES, spool->next_place);

		done = length < 0 ? length : pass_on(spool, spool->reread, length);
	}
	return done < 0 ? (int)done : 0;
}

static int drain(struct spool *spool)
{
	ssize_t done = drain_file(spool);

	if (done < 0 || spool->next_place < spool->memory_place)
		return (int)done;
	done = pass_on(spool, spool->memory, spool->used);
	if (done < 0)
		return (int)done;
	spool->used -= done;
	memmove(spool->memory, spool->memory + done, spool->used);
	spool->file_place = spool->memory_place = spool->next_place;
	return 0;
}

static int make_room(struct spool *spool)
{
	int result = drain(spool);

	if (result || spool->used <= MEMORY_BYTES / 2)
		return result;
	if (spool->fd < 0)
		result = open_file(spool);
	result = result ?: write_file(spool, spool->memory, spool->used, spool->memory_place);
	spool->memory_place += spool->used;
	spool->used = 0;
	return result;
}

int spool_add(struct spool *spool, const struct event *event, enum fate fate, uint64_t *place)
{
	int result = MEMORY_BYTES - spool->used < item_size(event) ? make_room(spool) : 0;
	struct item *item = (struct item *)(spool->memory + spool->used);

	if (result)
		return result;
	item->fate = fate;
	item->event = *event;
	if (event->payload_bytes)
		memcpy(item->payload, event->payload, event->payload_bytes);
	if (place)
		*place = spool->memory_place + spool->used;
	spool->used += item_size(event);
	return 0;
}

int spool_decide(struct spool *spool, uint64_t place, bool kept)
{
	struct heap *fates = &spool->late_fates;
	uint8_t fate = kept ? FATE_KEPT : FATE_DROPPED;

	if (place >= spool->memory_place) {
		spool->memory[place - spool->memory_place] = fate;
		return 0;
	}
	if (array_reserve(fates->entries, fates->capacity, fates->count + 1))
		return -ENOMEM;
	heap_push(fates, (struct heap_entry){ place, fate });
	return fates->count < MAX_LATE_FATES ? 0 : store_late_fates(spool);
}

int spool_finish(struct spool *spool)
{
	spool->finishing = true;
	return drain(spool);
}
