#include "capture/ftrace/readers.h"

#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "capture/ftrace/decoder.h"
#include "capture/system/process.h"

#define SWEEP_MS 500
/* An ordering writer holds chunks until a sweep, so this many chunks start a sweep early. */
#define CHUNKS_PER_SWEEP 256
/* Before Linux 6.1, poll() wakes for every event. */
#define EAGER_WAKE_PAUSE_MS 2
/* An event is stamped a moment before it can be read. */
#define COMMIT_LAG_NS (10 * NS_PER_MS)
/*
 * The kernel's filter makes our events cost more and other disks' events cost less. It pays once
 * about one event in four is another disk's.
 */
#define FOREIGN_ONE_IN 4
#define MIN_FOREIGN 1000

struct reader {
	struct readers *all;
	struct decoder *decoder;
	uint8_t *page;
	uint32_t cpu;
	int fd;
	uint64_t lost; /* as marked so far */
	bool is_online;
	struct worker thread;
	pthread_mutex_t lock;
	pthread_mutex_t entry_lock; /* taken before `lock`, so that no thread starves */
};

struct readers {
	struct readers_options options;
	struct worker sweeper;
	int finish_fd, sweep_fd;
	atomic_uint chunks;
	struct decoder_counts swept;
	bool is_filtered;
	size_t count;
	struct reader list[];
};

static void fail(struct reader *reader, int result)
{
	struct error error;

	error_describe(&error, "cannot read the events of CPU %u: %s", reader->cpu,
		       strerror(-result));
	writer_fail(reader->all->options.writer, result, &error);
}

/* A sub-buffer's own count is often missing, so the kernel's running total is used. */
static int mark_loss(struct reader *reader, uint64_t time_ns, bool is_certain)
{
	uint64_t total = instance_lost_events(reader->all->options.instance, reader->cpu);
	uint64_t fresh = total - MIN(total, reader->lost);

	reader->lost += fresh;
	return fresh || is_certain ? decoder_note_loss(reader->decoder, time_ns, fresh) : 0;
}

/* Reads until the buffer is empty or has reached `until_ns`. Returns how many sub-buffers. */
static size_t drain(struct reader *reader, uint64_t until_ns)
{
	struct instance *instance = reader->all->options.instance;
	size_t size = instance_subbuffer_bytes(instance), pages = 0;
	struct subbuffer page = { 0 };
	int result = 0;

	while (!result && page.time_ns < until_ns) {
		ssize_t length = read(reader->fd, reader->page, size);

		reader->is_online = length >= 0 || errno != ENODEV;
		if (length < 0 && errno != EAGAIN && errno != ENODEV)
			result = -errno;
		if (length <= 0)
			break;
		pages++;
		page = subbuffer_open(reader->page, length, instance_schema(instance)->long_bytes);
		if (page.follows_loss)
			result = mark_loss(reader, page.time_ns, true);
		result = result ?: decoder_feed(reader->decoder, &page);
		if (result == -EPROTO)
			result = decoder_note_loss(reader->decoder, 0, 0);
	}
	if (result)
		fail(reader, result);
	return pages;
}

static void lock_reader(struct reader *reader)
{
	pthread_mutex_lock(&reader->entry_lock);
	pthread_mutex_lock(&reader->lock);
	pthread_mutex_unlock(&reader->entry_lock);
}

static void *run_reader(void *arg)
{
	struct reader *reader = arg;
	struct pollfd waits[] = { { reader->all->finish_fd, POLLIN }, { reader->fd, POLLIN } };

	while (poll(waits, ARRAY_SIZE(waits), -1) < 0 || !waits[0].revents) {
		size_t pages;

		lock_reader(reader);
		pages = drain(reader, clock_ns(CLOCK_MONOTONIC));
		pthread_mutex_unlock(&reader->lock);
		if (pages <= 1)
			poll(waits, 1, EAGER_WAKE_PAUSE_MS);
	}
	return NULL;
}

static void filter_if_it_pays(struct readers *readers, struct decoder_counts counts)
{
	uint64_t foreign = counts.foreign - readers->swept.foreign;

	if (readers->is_filtered || foreign < MIN_FOREIGN)
		return;
	readers->is_filtered = foreign * FOREIGN_ONE_IN >= counts.seen - readers->swept.seen;
	readers->swept = counts;
	if (readers->is_filtered)
		instance_filter_disks(readers->options.instance);
}

static void sweep(struct readers *readers)
{
	int64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	struct decoder_counts sum = { 0 };

	for (struct reader *reader = readers->list; reader < readers->list + readers->count;
	     reader++) {
		bool is_online;

		lock_reader(reader);
		drain(reader, now_ns);
		decoder_flush(reader->decoder);
		sum.seen += decoder_counts(reader->decoder).seen;
		sum.foreign += decoder_counts(reader->decoder).foreign;
		is_online = reader->is_online;
		pthread_mutex_unlock(&reader->lock);
		/* If the thread cannot start, sweeps still read this CPU and mark its losses. */
		if (is_online && !reader->thread.is_running)
			worker_start(&reader->thread, "iocap-reader", run_reader, reader);
	}
	writer_advance(readers->options.writer, now_ns - COMMIT_LAG_NS);
	filter_if_it_pays(readers, sum);
}

static void sweep_last(struct readers *readers)
{
	int64_t now_ns = clock_ns(CLOCK_MONOTONIC);

	for (struct reader *reader = readers->list; reader < readers->list + readers->count;
	     reader++) {
		int result;

		worker_join(&reader->thread);
		drain(reader, UINT64_MAX);
		result = mark_loss(reader, now_ns, false);
		if (result)
			fail(reader, result);
		decoder_flush(reader->decoder);
	}
	writer_end(readers->options.writer);
}

static void *run_sweeper(void *arg)
{
	struct readers *readers = arg;
	struct pollfd waits[] = { { readers->finish_fd, POLLIN }, { readers->sweep_fd, POLLIN } };
	eventfd_t count;

	do {
		if (waits[1].revents)
			eventfd_read(readers->sweep_fd, &count);
		sweep(readers);
	} while (poll(waits, ARRAY_SIZE(waits), SWEEP_MS) < 0 || !waits[0].revents);
	sweep_last(readers);
	return NULL;
}

static void deliver(void *arg, struct chunk *chunk)
{
	struct readers *readers = arg;

	if (chunk->totals.bytes > CHUNK_BYTES / 2 && ++readers->chunks % CHUNKS_PER_SWEEP == 0)
		eventfd_write(readers->sweep_fd, 1);
	writer_add(readers->options.writer, chunk);
}

static int add_reader(struct readers *readers, uint64_t time_ns, uint64_t wall_ns)
{
	const struct readers_options *options = &readers->options;
	struct decoder_options decoding = { instance_schema(options->instance),
					    options->targets,
					    options->mask,
					    options->repeat_names,
					    readers,
					    deliver };
	uint32_t cpu = readers->count++;
	struct reader *reader = &readers->list[cpu];

	*reader = (struct reader){ readers,
				   decoder_create(&decoding, cpu),
				   malloc(instance_subbuffer_bytes(options->instance)),
				   cpu,
				   instance_open_cpu(options->instance, cpu),
				   .lock = PTHREAD_MUTEX_INITIALIZER,
				   .entry_lock = PTHREAD_MUTEX_INITIALIZER };
	if (reader->fd < 0)
		return reader->fd;
	if (!reader->decoder || !reader->page)
		return -ENOMEM;
	return decoder_note_clock(reader->decoder, time_ns, wall_ns);
}

int readers_create(struct readers **created, const struct readers_options *options,
		   struct error *error)
{
	struct readers *readers =
		calloc(1, sizeof(*readers) + options->cpu_count * sizeof(struct reader));
	int64_t time_ns = clock_ns(CLOCK_MONOTONIC), wall_ns = clock_ns(CLOCK_REALTIME);
	int result;

	if (!readers)
		return -ENOMEM;
	readers->options = *options;
	readers->finish_fd = eventfd(0, EFD_CLOEXEC);
	readers->sweep_fd = eventfd(0, EFD_CLOEXEC);
	result = readers->finish_fd < 0 || readers->sweep_fd < 0 ? -errno : 0;
	while (!result && readers->count < options->cpu_count)
		result = add_reader(readers, time_ns, wall_ns);
	if (result) {
		readers_free(readers);
		return tracefs_failure(error, -result, "open the CPUs' buffers");
	}
	*created = readers;
	return 0;
}

int readers_start(struct readers *readers, struct error *error)
{
	int result = worker_start(&readers->sweeper, "iocap-sweeper", run_sweeper, readers);

	return result ? error_set(error, -result, "cannot start a thread: %s", strerror(-result))
		      : 0;
}

void readers_finish(struct readers *readers)
{
	eventfd_write(readers->finish_fd, 1);
}

void readers_free(struct readers *readers)
{
	if (!readers)
		return;
	readers_finish(readers);
	worker_join(&readers->sweeper);
	for (size_t i = 0; i < readers->count; i++) {
		close(readers->list[i].fd);
		free(readers->list[i].page);
		decoder_free(readers->list[i].decoder);
	}
	close(readers->finish_fd);
	close(readers->sweep_fd);
	free(readers);
}
