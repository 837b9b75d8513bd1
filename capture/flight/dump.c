#include "capture/flight/ring.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "capture/system/console.h"

#define STREAM_BYTES (CHUNK_BYTES / 2)

struct stream {
	struct chunk *chunk;
	uint32_t sequence;
};

struct progress {
	const struct flight_dump *dump;
	struct sink *sink;
	struct error *error;
	struct stream *streams; /* by CPU, then by target */
	uint64_t *lost;         /* by CPU */
	struct chunk_totals total;
	uint64_t first_ns;
	int64_t wall_offset_ns;
	struct dropped_name names[RING_NAME_SLOTS];
	bool is_named[RING_NAME_SLOTS];
};

/* The name is NAME-YYYYMMDD-HHMMSS, then -end for an end, and a number if that is taken. */
static void choose_name(const struct flight_dump *dump, time_t moment, char name[static NAME_MAX])
{
	const struct file_sink_options *files = &dump->files;
	char stamp[32], meta[PATH_MAX + NAME_MAX];
	struct tm local;
	int length;

	strftime(stamp, sizeof(stamp), "%Y%m%d-%H%M%S", localtime_r(&moment, &local));
	length = snprintf(name, NAME_MAX, "%.*s-%s%s", MAX_DUMP_STEM_BYTES, files->name, stamp,
			  dump->kind == DUMP_END ? "-end" : "");
	for (unsigned number = 2;; number++) {
		snprintf(meta, sizeof(meta), "%s/%s%s", files->folder, name,
			 context_suffixes[CONTEXT_META]);
		if (access(meta, F_OK))
			return;
		snprintf(name + length, NAME_MAX - length, "-%u", number);
	}
}

static int flush(struct progress *progress, struct chunk *chunk)
{
	int result = progress->sink->type->write(progress->sink, chunk, progress->error);

	chunk_cut(chunk, chunk->totals.bytes);
	chunk_totals_add(&progress->total, &chunk->totals);
	progress->lost[chunk->cpu] += chunk->totals.lost;
	chunk->totals.bytes = 0;
	return result;
}

static int put(struct progress *progress, struct stream *stream, const struct event *event)
{
	struct chunk *chunk = stream->chunk;
	int result = chunk->totals.bytes + record_room(event) > STREAM_BYTES
			     ? flush(progress, chunk)
			     : 0;

	chunk->totals.bytes =
		record_encode(chunk->records + chunk->totals.bytes, event) - chunk->records;
	return result;
}

static int put_dropped_name(struct progress *progress, struct stream *stream,
			    const struct event *event)
{
	size_t slot = event->pid % RING_NAME_SLOTS;
	const struct dropped_name *dropped = &progress->names[slot];

	if (!dropped->is_known || dropped->pid != event->pid || progress->is_named[slot])
		return 0;
	progress->is_named[slot] = true;
	return put(progress, stream,
		   &(struct event){ event->time_ns, .payload = dropped->name,
				    .device = event->device, .pid = event->pid, .cpu = event->cpu,
				    .payload_bytes = PROCESS_NAME_BYTES, .kind = EVENT_PROCESS });
}

/* Sequence numbers start from 1, as in any capture. */
static int put_record(void *arg, const uint8_t *record)
{
	struct progress *progress = arg;
	const struct targets *targets = progress->dump->files.targets;
	struct event event = raw_record_event(record);
	struct stream *stream = &progress->streams[event.cpu * targets->count];

	if (event.kind == EVENT_CLOCK)
		return 0;
	if (event.time_ns <= progress->dump->since_ns) {
		dropped_names_add(progress->names, &event);
		return 0;
	}
	stream += targets_find(targets, event.device) - targets->list;
	if (!event_is_block(&event))
		return put(progress, stream, &event);
	event.sequence = ++stream->sequence;
	return put_dropped_name(progress, stream, &event) ?: put(progress, stream, &event);
}

static int begin_stream(struct progress *progress, size_t index)
{
	const struct targets *targets = progress->dump->files.targets;
	struct stream *stream = &progress->streams[index];

	stream->chunk = chunk_create(index / targets->count, index % targets->count, STREAM_BYTES);
	if (!stream->chunk)
		return -ENOMEM;
	return put(progress, stream,
		   &(struct event){ progress->first_ns,
				    .clock.wall_ns = progress->first_ns + progress->wall_offset_ns,
				    .device = targets->list[stream->chunk->target].number,
				    .cpu = stream->chunk->cpu, .kind = EVENT_CLOCK });
}

static int write_all(struct progress *progress, struct file_sink *files, struct error *error)
{
	const struct flight_dump *dump = progress->dump;
	size_t stream_count = dump->files.cpu_count * dump->files.targets->count;
	struct context_output output = file_sink_context_output(files);
	struct context_dump span = { dump->trouble.reason,
				     progress->first_ns,
				     dump->until_ns,
				     { progress->lost, dump->files.cpu_count } };
	int result = 0;

	for (size_t i = 0; !result && i < stream_count; i++)
		result = begin_stream(progress, i);
	result = result ?: ring_snapshot_walk(&dump->snapshot, put_record, progress);
	for (size_t i = 0; i < stream_count; i++) {
		result = result ?: flush(progress, progress->streams[i].chunk);
		free(progress->streams[i].chunk);
	}
	result =
		result ?: progress->sink->type->finish(progress->sink, progress->total.lost, error);
	if (!result && dump->waits)
		result =
			waits_dump(dump->waits, &output, progress->first_ns, dump->until_ns, error);
	return result ?: context_dump(dump->context, &output, &span, error);
}

static void hand_over(const struct progress *progress, struct file_sink *files, const char *name)
{
	const struct flight_dump *dump = progress->dump;
	const char *folder = dump->files.folder;
	char text[PATH_MAX + NAME_MAX];

	if (dump->retention)
		retention_add(dump->retention, file_sink_folder(files));
	file_sink_describe(files, text, sizeof(text));
	console_print("Wrote %s events over %s, %s lost. Next: ioparse report %s",
		      format_count(progress->total.events).text,
		      format_duration((int64_t)(dump->until_ns - progress->first_ns)).text,
		      format_count(progress->total.lost).text, text);
	snprintf(text, sizeof(text), "%s%s%s", folder, folder[strlen(folder) - 1] == '/' ? "" : "/",
		 name);
	if (dump->hook)
		hook_run(dump->hook, text, dump->kind, &dump->trouble);
}

static int write_files(struct progress *progress, struct error *error)
{
	const struct flight_dump *dump = progress->dump;
	struct file_sink_options options = dump->files;
	char name[NAME_MAX];
	struct file_sink *files;
	int result;

	choose_name(dump, (time_t)((dump->trouble.first_ns + progress->wall_offset_ns) / NS_PER_S),
		    name);
	options.name = name;
	result = file_sink_open(&files, &options, error);
	if (result)
		return result;
	progress->sink = file_sink_base(files);
	/* The files are published first, so that a full disk still leaves part of the incident. */
	result = file_sink_publish(files, error) ?: write_all(progress, files, error);
	if (!result)
		hand_over(progress, files, name);
	else if (dump->retention) /* Parts would fill the disk, or push out whole dumps. */
		output_folder_remove_made(file_sink_folder(files));
	sink_free(progress->sink);
	return result;
}

int flight_dump_write(const struct flight_dump *dump, struct error *error)
{
	size_t cpu_count = dump->files.cpu_count;
	struct progress progress = {
		dump,
		.error = error,
		.streams = calloc(cpu_count * dump->files.targets->count, sizeof(struct stream)),
		.lost = calloc(cpu_count, sizeof(uint64_t)),
		.first_ns = dump->snapshot.count ? raw_record_time(dump->snapshot.oldest->records)
						 : dump->until_ns,
		.wall_offset_ns = clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_MONOTONIC),
	};
	int result;

	progress.first_ns = MAX(progress.first_ns, dump->since_ns);
	memcpy(progress.names, dump->snapshot.names, sizeof(progress.names));
	result = progress.streams && progress.lost ? write_files(&progress, error) : -ENOMEM;
	free(progress.streams);
	free(progress.lost);
	return result;
}
