/*
 * One thread reads all CPUs in time order. That lets it drop the many wake-ups that end no
 * uninterruptible sleep, and it bounds what a flood can cost to one CPU.
 */
#include "capture/waits/waits.h"

#include <stdatomic.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/heap.h"
#include "capture/ftrace/subbuffer.h"
#include "capture/system/console.h"
#include "capture/waits/setup.h"
#include "capture/waits/storage.h"

/* A short sweep finds most threads in /proc before they end. */
#define SWEEP_MS 200
/* Before Linux 6.1, poll() wakes for every event. */
#define PAUSE_MS 5
#define FLUSH_NS (400 * NS_PER_MS)
/* An event is stamped a moment before it can be read. */
#define COMMIT_LAG_NS (10 * NS_PER_MS)
#define MAX_DUMP_DELAY_NS (10 * NS_PER_S)

struct cpu_buffer {
	int fd;
	uint8_t *bytes;
	struct subbuffer page;
	const uint8_t *record; /* the next one; NULL unless the buffer is in the heap */
	size_t length;
	uint64_t lost;
};

struct waits {
	struct waits_options options;
	struct side_setup setup;
	struct side_files *files; /* one of these two is NULL */
	struct side_ring *ring;
	struct waits_totals totals;
	int failure;
	bool has_ended; /* the stream takes no more events */

	struct worker thread;
	uint64_t started_ns;
	_Atomic uint64_t stopped_ns;
	_Atomic uint64_t read_until_ns;
	atomic_bool is_cancelled;
	struct heap heap;
	struct pollfd *polled; /* the eventfd that stops the thread, and then each CPU */
	size_t cpu_count;
	struct cpu_buffer cpus[];
};

static struct side_event start_event(const struct waits *waits, uint64_t time_ns)
{
	return (struct side_event){ time_ns, waits->setup.missing, .kind = SIDE_START,
				    .start = waits->setup.start };
}

static struct side_event rest_is_lost(uint64_t time_ns)
{
	return (struct side_event){ time_ns, "", .kind = SIDE_LOST, .lost.until_ns = UINT64_MAX };
}

static void deliver(void *arg, const struct side_event *event)
{
	struct waits *waits = arg;

	if (unlikely(waits->has_ended))
		return;
	if (waits->options.listener.event)
		waits->options.listener.event(waits->options.listener.arg, event);
	if (unlikely(event->kind == SIDE_LOST)) {
		waits->totals.lost += event->lost.count;
		waits->totals.gaps++;
	} else {
		waits->totals.events++;
	}
	waits->failure = waits->ring ? side_ring_add(waits->ring, event)
				     : side_files_add(waits->files, event);
	if (unlikely(waits->options.max_bytes) &&
	    side_files_bytes(waits->files) >= waits->options.max_bytes) {
		struct side_event loss = rest_is_lost(event->time_ns);

		waits->totals.is_at_limit = true;
		waits->failure = waits->failure ?: side_files_add(waits->files, &loss);
	}
	waits->has_ended = waits->failure || waits->totals.is_at_limit;
}

static void mark_loss(struct waits *waits, uint32_t cpu, uint64_t until_ns, bool is_certain)
{
	uint64_t total = instance_lost_events(waits->setup.instance, cpu);
	uint64_t fresh = total - MIN(total, waits->cpus[cpu].lost);

	waits->cpus[cpu].lost += fresh;
	if (fresh || is_certain)
		translator_note_loss(waits->setup.translator, cpu, fresh, until_ns);
}

/* Returns false if the CPU has no record for now. */
static bool next_record(struct waits *waits, struct cpu_buffer *buffer)
{
	const struct instance *instance = waits->setup.instance;
	uint32_t cpu = buffer - waits->cpus;

	while (!(buffer->record = subbuffer_next(&buffer->page, &buffer->length))) {
		bool was_damaged = buffer->page.is_damaged;
		ssize_t length =
			read(buffer->fd, buffer->bytes, instance_subbuffer_bytes(instance));

		/* An offline CPU would end every poll at once. */
		waits->polled[1 + cpu].fd = length >= 0 || errno == EAGAIN ? buffer->fd : -1;
		if (length <= 0)
			return false;
		buffer->page = subbuffer_open(buffer->bytes, length,
					      instance_schema(instance)->long_bytes);
		if (buffer->page.follows_loss || was_damaged)
			mark_loss(waits, cpu, buffer->page.time_ns, true);
	}
	return true;
}

static void drain(struct waits *waits, uint64_t until_ns)
{
	struct heap *heap = &waits->heap;

	for (struct cpu_buffer *buffer = waits->cpus; buffer < waits->cpus + waits->cpu_count;
	     buffer++)
		if (!buffer->record && next_record(waits, buffer))
			heap_push(heap, (struct heap_entry){ buffer->page.time_ns,
							     buffer - waits->cpus, buffer });
	while (heap->count && heap->entries[0].key <= until_ns && !waits->is_cancelled) {
		struct heap_entry first = heap->entries[0];
		struct cpu_buffer *buffer = first.item;

		translator_feed(waits->setup.translator, first.rank, first.key, buffer->record,
				buffer->length);
		if (next_record(waits, buffer))
			heap_replace_first(heap, (struct heap_entry){ buffer->page.time_ns,
								      first.rank, buffer });
		else
			heap_pop(heap);
	}
}

static void read_until_stopped(struct waits *waits)
{
	int64_t flushed_ns = 0;

	while (!waits->has_ended && !waits->polled[0].revents &&
	       (!waits->files || writer_state(side_files_writer(waits->files)) == WRITER_RUNNING)) {
		int64_t now_ns = clock_ns(CLOCK_MONOTONIC);
		uint64_t until_ns = MIN((uint64_t)now_ns - COMMIT_LAG_NS, waits->stopped_ns);

		drain(waits, until_ns);
		translator_advance(waits->setup.translator, until_ns);
		waits->read_until_ns = until_ns;
		if (waits->options.listener.advance)
			waits->options.listener.advance(waits->options.listener.arg, until_ns);
		if (waits->files && now_ns - flushed_ns >= FLUSH_NS) {
			side_files_flush(waits->files);
			flushed_ns = now_ns;
		}
		poll(waits->polled, 1, PAUSE_MS);
		poll(waits->polled, 1 + waits->cpu_count, SWEEP_MS);
	}
}

static void *run(void *arg)
{
	struct waits *waits = arg;
	struct side_event event = start_event(waits, waits->started_ns);
	struct error ignored;
	uint64_t end_ns;

	if (waits->files)
		waits->failure = side_files_add(waits->files, &event);
	waits->has_ended = waits->failure;
	translator_report_sleepers(waits->setup.translator, waits->started_ns);
	read_until_stopped(waits);
	instance_switch(waits->setup.instance, false, &ignored);
	end_ns = MIN((uint64_t)clock_ns(CLOCK_MONOTONIC), waits->stopped_ns);
	drain(waits, end_ns);
	for (uint32_t cpu = 0; cpu < waits->cpu_count; cpu++)
		mark_loss(waits, cpu, end_ns, false);
	if (!waits->has_ended)
		waits->read_until_ns = UINT64_MAX;
	if (waits->files) {
		if (!waits->failure)
			waits->failure = side_files_add(
				waits->files, &(struct side_event){ end_ns, "", .kind = SIDE_END });
		side_files_flush(waits->files);
		writer_end(side_files_writer(waits->files));
	}
	return NULL;
}

static int open_buffers(struct waits *waits, struct error *error)
{
	struct instance *instance = waits->setup.instance;

	while (waits->cpu_count < waits->options.cpu_count) {
		struct cpu_buffer *buffer = &waits->cpus[waits->cpu_count];

		buffer->fd = instance_open_cpu(instance, waits->cpu_count);
		if (buffer->fd < 0)
			return tracefs_failure(error, -buffer->fd, "open the CPUs' buffers");
		waits->polled[++waits->cpu_count] = (struct pollfd){ buffer->fd, POLLIN };
		buffer->bytes = malloc(instance_subbuffer_bytes(instance));
		if (!buffer->bytes)
			return -ENOMEM;
	}
	return 0;
}

static int open_parts(struct waits *waits, const struct context_output *output, struct error *error)
{
	const struct waits_options *options = &waits->options;
	int result;

	waits->heap.entries = calloc(options->cpu_count, sizeof(*waits->heap.entries));
	waits->polled = calloc(1 + options->cpu_count, sizeof(*waits->polled));
	if (!waits->polled)
		return -ENOMEM;
	waits->polled[0] = (struct pollfd){ eventfd(0, EFD_CLOEXEC), POLLIN };
	if (waits->polled[0].fd < 0 || !waits->heap.entries)
		return -errno;
	if (options->ring_bytes)
		result = (waits->ring = side_ring_create(options->ring_bytes)) ? 0 : -ENOMEM;
	else
		result = side_files_open(&waits->files,
					 &(struct side_files_options){ output, options->file_count,
								       options->compress },
					 error);
	result = result
			 ?: side_setup(
				    &waits->setup, options,
				    (struct translator_options){ .arg = waits, .deliver = deliver },
				    error);
	return result ?: open_buffers(waits, error);
}

int waits_create(struct waits **created, const struct waits_options *options,
		 const struct context_output *output, struct error *error)
{
	struct waits *waits =
		calloc(1, sizeof(*waits) + options->cpu_count * sizeof(struct cpu_buffer));
	int result;

	if (!waits)
		return -ENOMEM;
	waits->options = *options;
	waits->stopped_ns = UINT64_MAX;
	result = open_parts(waits, output, error);
	if (result) {
		waits_free(waits);
		return result;
	}
	if (*waits->setup.missing)
		console_warn("%s", waits->setup.missing);
	*created = waits;
	return 0;
}

int waits_start(struct waits *waits, struct error *error)
{
	int result;

	if (waits->setup.start.features & FEATURE_SLEEPS)
		translator_find_sleepers(waits->setup.translator);
	waits->started_ns = clock_ns(CLOCK_MONOTONIC);
	result = instance_switch(waits->setup.instance, true, error);
	if (!result && (result = worker_start(&waits->thread, "iocap-waits", run, waits)))
		return error_set(error, -result, "cannot start a thread: %s", strerror(-result));
	return result;
}

void waits_stop(struct waits *waits)
{
	struct error ignored;

	if (waits->stopped_ns != UINT64_MAX)
		return;
	waits->stopped_ns = clock_ns(CLOCK_MONOTONIC);
	if (waits->setup.instance)
		instance_switch(waits->setup.instance, false, &ignored);
	if (waits->polled)
		eventfd_write(waits->polled[0].fd, 1);
}

int waits_done_fd(const struct waits *waits)
{
	return waits->files ? writer_done_fd(side_files_writer(waits->files)) : -1;
}

void waits_leave_kernel(struct waits *waits)
{
	if (!waits)
		return;
	waits->is_cancelled = true;
	waits_stop(waits);
	if (waits->files)
		writer_fail(side_files_writer(waits->files), -ECANCELED, NULL);
	worker_join(&waits->thread);
	for (; waits->cpu_count; waits->cpu_count--) {
		close(waits->cpus[waits->cpu_count - 1].fd);
		free(waits->cpus[waits->cpu_count - 1].bytes);
	}
	instance_free(waits->setup.instance);
	waits->setup.instance = NULL;
}

int waits_result(struct waits *waits, struct waits_totals *totals, struct error *error)
{
	*totals = waits->totals;
	if (!waits->files)
		return waits->failure;
	totals->bytes = side_files_bytes(waits->files);
	return writer_failure(side_files_writer(waits->files), error) ?: waits->failure;
}

void waits_free(struct waits *waits)
{
	if (!waits)
		return;
	waits_leave_kernel(waits);
	side_files_free(waits->files);
	side_ring_free(waits->ring);
	translator_free(waits->setup.translator);
	if (waits->polled)
		close(waits->polled[0].fd);
	free(waits->polled);
	free(waits->heap.entries);
	free(waits);
}

/* Returns the time up to which the ring is complete, which is earlier if the thread is stuck. */
static uint64_t await_ring(struct waits *waits, uint64_t until_ns)
{
	int64_t deadline_ns = deadline_after(MAX_DUMP_DELAY_NS);

	while (waits->read_until_ns < until_ns && !waits->is_cancelled &&
	       clock_ns(CLOCK_MONOTONIC) < deadline_ns)
		poll(NULL, 0, PAUSE_MS);
	return MIN(waits->read_until_ns, until_ns);
}

int waits_dump(struct waits *waits, const struct context_output *output, uint64_t first_ns,
	       uint64_t until_ns, struct error *error)
{
	struct side_files_options options = { output, waits->options.file_count,
					      waits->options.compress };
	uint64_t whole_ns = await_ring(waits, until_ns);
	struct side_event start = start_event(waits, MAX(first_ns, waits->started_ns)),
			  loss = rest_is_lost(MAX(whole_ns, start.time_ns));
	struct side_files *files;
	int result = side_files_open(&files, &options, error);
	struct pollfd done;

	if (result)
		return result;
	result = side_files_add(files, &start)
			 ?: side_ring_replay(waits->ring, files, start.time_ns, loss.time_ns);
	if (!result && whole_ns < until_ns)
		result = side_files_add(files, &loss);
	result = result
			 ?: side_files_add(files,
					   &(struct side_event){ until_ns, "", .kind = SIDE_END });
	side_files_flush(files);
	writer_end(side_files_writer(files));
	done = (struct pollfd){ writer_done_fd(side_files_writer(files)), POLLIN };
	while (poll(&done, 1, -1) < 0)
		continue;
	result = result ?: writer_failure(side_files_writer(files), error);
	side_files_free(files);
	return result;
}
