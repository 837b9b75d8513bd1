#include "capture/output/writer.h"

#include <sys/eventfd.h>
#include <unistd.h>

#include "capture/system/process.h"

#define MAX_QUEUED_CHUNKS (32 * 1024 * 1024 / CHUNK_BYTES)

struct shard {
	struct writer *writer;
	struct worker thread;
	struct chunk_list queue;
	pthread_cond_t has_work;
	struct error error;
};

struct writer {
	struct writer_options options;
	struct merger *merger; /* if order matters; there is then one shard */
	uint64_t merged_bytes;
	int done_fd;

	pthread_mutex_t lock; /* guards the queues and all that follows */
	pthread_cond_t has_room;
	size_t queued;
	uint64_t until_ns; /* 0 once the shard has seen it */
	bool is_ending;
	enum writer_state state;
	int failure;
	struct error error;
	struct chunk_totals *cpu_totals;
	size_t busy_shards;
	size_t shard_count;
	struct shard shards[];
};

static void wake_everyone(struct writer *writer)
{
	pthread_cond_broadcast(&writer->has_room);
	for (size_t i = 0; i < writer->shard_count; i++)
		pthread_cond_signal(&writer->shards[i].has_work);
}

static void set_final_state(struct writer *writer, enum writer_state state, int failure,
			    const struct error *error)
{
	pthread_mutex_lock(&writer->lock);
	if (writer->state == WRITER_RUNNING) {
		writer->state = state;
		writer->failure = failure;
		if (error)
			writer->error = *error;
		eventfd_write(writer->done_fd, 1);
		wake_everyone(writer);
	}
	pthread_mutex_unlock(&writer->lock);
}

void writer_fail(struct writer *writer, int result, const struct error *error)
{
	set_final_state(writer, WRITER_FAILED, result, error);
}

static int write_chunk(void *arg, const struct chunk *chunk)
{
	struct shard *shard = arg;
	struct writer *writer = shard->writer;
	struct sink *sink = writer->options.sink;
	int result = sink->type->write ? sink->type->write(sink, chunk, &shard->error) : 0;

	pthread_mutex_lock(&writer->lock);
	if (result >= 0)
		chunk_totals_add(&writer->cpu_totals[chunk->cpu], &chunk->totals);
	pthread_mutex_unlock(&writer->lock);
	return result;
}

static int write_record(void *arg, const uint8_t *record)
{
	struct shard *shard = arg;
	struct writer *writer = shard->writer;
	struct sink *sink = writer->options.sink;

	writer->merged_bytes += raw_record_bytes(record);
	if (writer->options.max_bytes && writer->merged_bytes > writer->options.max_bytes)
		return SINK_AT_LIMIT;
	return sink->type->record ? sink->type->record(sink, record, &shard->error) : 0;
}

static int process(struct shard *shard, struct chunk_list *chunks, uint64_t until_ns)
{
	struct writer *writer = shard->writer;
	struct sink *sink = writer->options.sink;
	int result = 0;

	for (struct chunk *chunk; (chunk = chunk_list_take(chunks));) {
		if (writer->merger) {
			merger_add(writer->merger, chunk);
			continue;
		}
		result = result ?: write_chunk(shard, chunk);
		free(chunk);
	}
	if (!result && until_ns && writer->merger)
		result = merger_advance(writer->merger, until_ns);
	if (!result && until_ns && until_ns != UINT64_MAX && sink->type->advance)
		result = sink->type->advance(sink, until_ns, &shard->error);
	return result;
}

static void finish(struct shard *shard, enum writer_state state)
{
	struct writer *writer = shard->writer;
	struct sink *sink = writer->options.sink;
	int result = writer->merger ? merger_cut(writer->merger) : 0;

	if (result >= 0 && sink->type->finish)
		result = sink->type->finish(sink, writer_totals(writer).lost, &shard->error);
	set_final_state(writer, result < 0 ? WRITER_FAILED : state, MIN(result, 0), &shard->error);
}

/* Runs until there is no more to do. Returns 0 or the sink's result, with the lock held. */
static int serve(struct shard *shard)
{
	struct writer *writer = shard->writer;
	bool is_last = false;
	int result = 0;

	pthread_mutex_lock(&writer->lock);
	while (!result && !is_last && writer->state == WRITER_RUNNING) {
		struct chunk_list chunks = shard->queue;
		uint64_t until_ns = writer->is_ending ? UINT64_MAX : writer->until_ns;
		size_t count = 0;

		if (!chunks.first && !until_ns) {
			pthread_cond_wait(&shard->has_work, &writer->lock);
			continue;
		}
		for (const struct chunk *chunk = chunks.first; chunk; chunk = chunk->next)
			count++;
		is_last = writer->is_ending;
		shard->queue.first = NULL;
		writer->until_ns = 0;
		pthread_mutex_unlock(&writer->lock);
		result = process(shard, &chunks, until_ns);
		pthread_mutex_lock(&writer->lock);
		writer->queued -= count;
		pthread_cond_broadcast(&writer->has_room);
	}
	return result;
}

static void *run_shard(void *arg)
{
	struct shard *shard = arg;
	struct writer *writer = shard->writer;
	int result = serve(shard);
	bool finishes = !--writer->busy_shards && writer->state == WRITER_RUNNING;

	pthread_mutex_unlock(&writer->lock);
	if (result < 0)
		writer_fail(writer, result, &shard->error);
	else if (finishes)
		finish(shard, result ? WRITER_AT_LIMIT : WRITER_ENDED);
	return NULL;
}

int writer_create(struct writer **created, const struct writer_options *options)
{
	const struct sink *sink = options->sink;
	bool is_ordered = options->max_bytes || sink->type->record;
	size_t shard_count = is_ordered ? 1 : MAX(sink->shards, 1);
	struct writer *writer = calloc(1, sizeof(*writer) + shard_count * sizeof(struct shard));

	if (!writer)
		return -ENOMEM;
	writer->options = *options;
	writer->shard_count = writer->busy_shards = shard_count;
	pthread_mutex_init(&writer->lock, NULL);
	pthread_cond_init(&writer->has_room, NULL);
	for (size_t i = 0; i < shard_count; i++)
		writer->shards[i] = (struct shard){ writer, .has_work = PTHREAD_COND_INITIALIZER };
	writer->done_fd = eventfd(0, EFD_CLOEXEC);
	writer->cpu_totals = calloc(options->cpu_count, sizeof(*writer->cpu_totals));
	if (is_ordered)
		writer->merger = merger_create(
			&(struct merger_options){ options->cpu_count, options->target_count,
						  writer->shards, write_record, write_chunk });
	if (writer->done_fd < 0 || !writer->cpu_totals || (is_ordered && !writer->merger)) {
		int result = writer->done_fd < 0 ? -EMFILE : -ENOMEM;

		writer_free(writer);
		return result;
	}
	*created = writer;
	return 0;
}

int writer_start(struct writer *writer)
{
	int result = 0;

	for (size_t i = 0; !result && i < writer->shard_count; i++)
		result = worker_start(&writer->shards[i].thread, "iocap-writer", run_shard,
				      &writer->shards[i]);
	return result;
}

void writer_free(struct writer *writer)
{
	if (!writer)
		return;
	writer_fail(writer, -ECANCELED, NULL);
	for (size_t i = 0; i < writer->shard_count; i++) {
		worker_join(&writer->shards[i].thread);
		chunk_list_free(&writer->shards[i].queue);
	}
	merger_free(writer->merger);
	close(writer->done_fd);
	free(writer->cpu_totals);
	free(writer);
}

void writer_add(struct writer *writer, struct chunk *chunk)
{
	struct shard *shard = &writer->shards[chunk->cpu % writer->shard_count];

	pthread_mutex_lock(&writer->lock);
	while (writer->state == WRITER_RUNNING && writer->queued >= MAX_QUEUED_CHUNKS)
		pthread_cond_wait(&writer->has_room, &writer->lock);
	if (writer->state == WRITER_RUNNING) {
		chunk_list_add(&shard->queue, chunk);
		writer->queued++;
	} else {
		free(chunk);
	}
	pthread_mutex_unlock(&writer->lock);
	pthread_cond_signal(&shard->has_work);
}

void writer_advance(struct writer *writer, uint64_t until_ns)
{
	if (!writer->merger && !writer->options.sink->type->advance)
		return;
	pthread_mutex_lock(&writer->lock);
	writer->until_ns = until_ns - MIN(until_ns, writer->options.delay_ns);
	wake_everyone(writer);
	pthread_mutex_unlock(&writer->lock);
}

void writer_end(struct writer *writer)
{
	pthread_mutex_lock(&writer->lock);
	writer->is_ending = true;
	wake_everyone(writer);
	pthread_mutex_unlock(&writer->lock);
}

int writer_done_fd(const struct writer *writer)
{
	return writer->done_fd;
}

enum writer_state writer_state(struct writer *writer)
{
	enum writer_state state;

	pthread_mutex_lock(&writer->lock);
	state = writer->state;
	pthread_mutex_unlock(&writer->lock);
	return state;
}

int writer_failure(struct writer *writer, struct error *error)
{
	if (writer_state(writer) != WRITER_FAILED)
		return 0;
	*error = writer->error;
	return writer->failure;
}

struct chunk_totals writer_cpu_totals(struct writer *writer, size_t cpu)
{
	struct chunk_totals totals;

	pthread_mutex_lock(&writer->lock);
	totals = writer->cpu_totals[cpu];
	pthread_mutex_unlock(&writer->lock);
	return totals;
}

struct chunk_totals writer_totals(struct writer *writer)
{
	struct chunk_totals total = { 0 };

	pthread_mutex_lock(&writer->lock);
	for (size_t cpu = 0; cpu < writer->options.cpu_count; cpu++)
		chunk_totals_add(&total, &writer->cpu_totals[cpu]);
	pthread_mutex_unlock(&writer->lock);
	return total;
}
