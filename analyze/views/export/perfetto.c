/* Exports a timeline of requests for Perfetto. */
#include <stdlib.h>

#include "analyze/views/export/export.h"
#include "analyze/views/export/slices.h"
#include "analyze/views/export/wait_tracks.h"
#include "analyze/views/waits/waits.h"
#include "base/array.h"
#include "base/digits.h"
#include "base/units.h"

#define MAX_EVENT_BYTES 512
/* Thread ids start above every device's process id. */
#define THREAD_ID_BASE 16384

/* Perfetto shows a device as a process and a lane as a thread. Thread ids are global there. */
struct track {
	const struct device *device;
	struct depth depth; /* as last written */
	struct lanes lanes;
	uint32_t *threads; /* the id of each lane */
	size_t thread_capacity;
};

struct perfetto {
	const struct trace_info *info;
	struct output *output;
	struct map tracks; /* by device number */
	struct slices slices;
	int64_t snapshot_due_ns;
	uint32_t thread_count;
	bool has_events;
	struct wait_tracks waits;
};

static char *put_pair(char *at, const char *key, uint64_t value)
{
	return put_unsigned(stpcpy(at, key), value);
}

static char *put_microseconds(char *at, const char *key, int64_t ns)
{
	at = put_pair(at, key, ns / NS_PER_US);
	*at++ = '.';
	return put_digits(at, ns % NS_PER_US, 3);
}

/* The text is sanitized, so it has no control codes. */
static char *put_escaped(char *at, const char *text)
{
	for (; *text; text++) {
		if (*text == '"' || *text == '\\')
			*at++ = '\\';
		*at++ = *text;
	}
	return at;
}

static char *begin_event(struct perfetto *perfetto, char type, const char *name,
			 const struct track *track)
{
	char *at = output_reserve(perfetto->output, MAX_EVENT_BYTES);

	at = stpcpy(at, perfetto->has_events ? ",\n{\"ph\":\"" : "\n{\"ph\":\"");
	perfetto->has_events = true;
	*at++ = type;
	at = stpcpy(stpcpy(at, "\",\"name\":\""), name);
	return put_pair(at, "\",\"pid\":", track->device->index + 1);
}

static void end_event(struct perfetto *perfetto, char *at)
{
	perfetto->output->cursor = stpcpy(at, "}}");
}

static void write_device_name(struct perfetto *perfetto, const struct track *track)
{
	const struct device *device = track->device;
	char *at =
		stpcpy(begin_event(perfetto, 'M', "process_name", track), ",\"args\":{\"name\":\"");

	at = put_escaped(at, device_title(device));
	if (device->name[0])
		at = stpcpy(stpcpy(stpcpy(at, " ("), device->label), ")");
	end_event(perfetto, stpcpy(at, "\""));
}

static int find_track(struct perfetto *perfetto, const struct device *device, struct track **found)
{
	struct track *track = map_get_or_add(&perfetto->tracks, device->number, sizeof(*track));

	if (!track)
		return -ENOMEM;
	if (!track->device) {
		track->device = device;
		write_device_name(perfetto, track);
	}
	*found = track;
	return 0;
}

static int add_thread(struct perfetto *perfetto, struct track *track, int lane)
{
	char *at;

	if (array_reserve(track->threads, track->thread_capacity, lane + 1))
		return -ENOMEM;
	track->threads[lane] = THREAD_ID_BASE + ++perfetto->thread_count;
	at = put_pair(begin_event(perfetto, 'M', "thread_name", track),
		      ",\"tid\":", track->threads[lane]);
	at = put_pair(at, ",\"args\":{\"name\":\"lane ", lane + 1);
	end_event(perfetto, stpcpy(at, "\""));
	return 0;
}

static void write_slice(struct perfetto *perfetto, const struct track *track, int lane,
			const struct request *request, const struct slice *slice)
{
	char *at = put_pair(begin_event(perfetto, 'X', slice->name, track),
			    ",\"tid\":", track->threads[lane]);

	at = put_microseconds(at, ",\"ts\":", slice->start_ns);
	at = put_microseconds(at, ",\"dur\":", slice->end_ns - slice->start_ns);
	at = stpcpy(stpcpy(at, ",\"cat\":\""), op_names[request->op]);
	at = put_pair(at, "\",\"args\":{\"id\":", request->id);
	at = put_pair(at, ",\"sector\":", request->sector);
	at = put_pair(at, ",\"sectors\":", request->sectors);
	at = put_pair(at, ",\"pid\":", request->process->pid);
	at = stpcpy(put_escaped(stpcpy(at, ",\"process\":\""), request->process->name), "\"");
	if (request->error)
		at = put_signed(stpcpy(at, ",\"error\":"), request->error);
	end_event(perfetto, at);
}

static int request_ended(void *arg, const struct request *request)
{
	struct perfetto *perfetto = arg;
	const struct slices *slices = &perfetto->slices;
	int lane, result = slices_divide(&perfetto->slices, request);
	struct track *track;
	size_t known_lanes;

	if (result || !slices->count || !filter_selects_request(&perfetto->info->filter, request))
		return result;
	if (find_track(perfetto, request->device, &track))
		return -ENOMEM;
	known_lanes = track->lanes.count;
	lane = lanes_place(&track->lanes, slices->list[0].start_ns, request->ended_ns);
	if (lane < 0 || (track->lanes.count > known_lanes && add_thread(perfetto, track, lane)))
		return -ENOMEM;
	for (size_t i = 0; i < slices->count; i++)
		write_slice(perfetto, track, lane, request, &slices->list[i]);
	wait_tracks_note_request(&perfetto->waits,
				 (struct request_lane){ request->id, request->device->index + 1,
							track->threads[lane] });
	return 0;
}

static int request_requeued(void *arg, const struct request *request)
{
	return slices_note_requeue(&((struct perfetto *)arg)->slices, request);
}

static int add_device(struct perfetto *perfetto, const struct device *device)
{
	struct track *track;

	if (map_get(&perfetto->tracks, device->number) ||
	    !filter_selects_device(&perfetto->info->filter, device))
		return 0;
	return find_track(perfetto, device, &track);
}

static int bio_queued(void *arg, const struct bio *bio)
{
	return add_device(arg, bio->device);
}

static int request_issued(void *arg, const struct request *request)
{
	return add_device(arg, request->device);
}

/* The depth ignores the filter, because it shows what the selected requests competed with. */
static void write_depth(struct perfetto *perfetto, struct track *track, struct depth depth,
			int64_t time_ns)
{
	char *at;

	if (!filter_selects_time(&perfetto->info->filter, time_ns) ||
	    (track->depth.queued == depth.queued && track->depth.in_device == depth.in_device))
		return;
	track->depth = depth;
	at = put_microseconds(begin_event(perfetto, 'C', "depth", track), ",\"ts\":", time_ns);
	at = put_pair(at, ",\"args\":{\"queued\":", depth.queued);
	end_event(perfetto, put_pair(at, ",\"in_device\":", depth.in_device));
}

static int add_event(void *arg, const struct record *record)
{
	struct perfetto *perfetto = arg;
	struct track *track;

	if (record->kind == RECORD_WAIT_ENDED &&
	    filter_selects_wait(&perfetto->info->filter, record->wait))
		return wait_tracks_write(&perfetto->waits, record->wait);
	if (record->kind != RECORD_EVENT || !record->event->id)
		return 0;
	track = map_get(&perfetto->tracks, record->event->event.device);
	if (track)
		write_depth(perfetto, track, record->event->depth, record->time_ns);
	return 0;
}

/* The window may start in a stall, where no event shows the depth, so it is written here. */
static int open_window(void *arg, const struct snapshot *in_flight)
{
	struct perfetto *perfetto = arg;
	int64_t start_ns = perfetto->info->filter.start_ns;

	perfetto->snapshot_due_ns = in_flight->time_ns < start_ns ? start_ns : INT64_MAX;
	for (size_t i = 0; in_flight->time_ns >= start_ns && i < perfetto->tracks.capacity; i++) {
		struct track *track = perfetto->tracks.slots[i].value;

		if (track)
			write_depth(perfetto, track, in_flight->devices[track->device->index].depth,
				    start_ns);
	}
	return 0;
}

static void track_free(void *value)
{
	struct track *track = value;

	lanes_free(&track->lanes);
	free(track->threads);
	free(track);
}

static int consume(void *view, const struct batch *batch)
{
	return batch_visit(batch, view,
			   (struct record_handlers){ bio_queued, NULL, request_issued,
						     request_requeued, request_ended, add_event,
						     open_window });
}

static int64_t snapshot_due(const void *view)
{
	return ((const struct perfetto *)view)->snapshot_due_ns;
}

static void *create(const struct trace_info *info, struct output *output, struct error *error)
{
	struct perfetto *perfetto = malloc(sizeof(*perfetto));

	(void)error;
	if (perfetto)
		*perfetto = (struct perfetto){ info, output,
					       .waits = { output, &perfetto->has_events } };
	output_string(output, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[");
	return perfetto;
}

static int finish(void *view)
{
	output_string(((struct perfetto *)view)->output, "\n]}\n");
	return 0;
}

static void perfetto_free(void *view)
{
	struct perfetto *perfetto = view;

	map_free(&perfetto->tracks, track_free);
	slices_free(&perfetto->slices);
	wait_tracks_free(&perfetto->waits);
	free(perfetto);
}

#define RECORDS                                                                                    \
	(RECORD_BIT(BIO_QUEUED) | RECORD_BIT(REQUEST_ISSUED) | RECORD_BIT(REQUEST_REQUEUED) |      \
	 RECORD_BIT(REQUEST_ENDED) | RECORD_BIT(EVENT) | RECORD_BIT(WAIT_ENDED))

const struct exporter perfetto_exporter = {
	create, { { RECORDS, consume, snapshot_due }, finish, perfetto_free }
};
