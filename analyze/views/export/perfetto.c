/* Exports a timeline of requests for Perfetto. */
#include <stdlib.h>

#include "analyze/views/export/export.h"
#include "analyze/views/export/slices.h"
#include "base/array.h"
#include "base/digits.h"
#include "base/units.h"

#define MAX_EVENT_BYTES 512

/* Perfetto shows a device as a process and a lane as a thread. Thread ids are global there. */
struct track {
	const struct device *device;
	uint32_t queued, in_device; /* as last written */
	struct lanes lanes;
	uint32_t *threads; /* the id of each lane */
	size_t thread_capacity;
};

struct perfetto {
	const struct analysis *analysis;
	struct output *output;
	struct map tracks; /* by device number */
	struct slices slices;
	int64_t window_alarm_ns;
	uint32_t thread_count;
	bool has_events;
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
	struct track *track = map_get(&perfetto->tracks, device->number);

	if (!track) {
		track = calloc(1, sizeof(*track));
		if (!track || map_put(&perfetto->tracks, device->number, track)) {
			free(track);
			return -ENOMEM;
		}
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
	track->threads[lane] = TRACKER_MAX_DEVICES + ++perfetto->thread_count;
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

	if (result || !slices->count ||
	    !filter_selects_request(&perfetto->analysis->filter, request))
		return result;
	if (find_track(perfetto, request->device, &track))
		return -ENOMEM;
	known_lanes = track->lanes.count;
	lane = lanes_place(&track->lanes, slices->list[0].start_ns, request->ended_ns);
	if (lane < 0 || (track->lanes.count > known_lanes && add_thread(perfetto, track, lane)))
		return -ENOMEM;
	for (size_t i = 0; i < slices->count; i++)
		write_slice(perfetto, track, lane, request, &slices->list[i]);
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
	    !filter_selects_device(&perfetto->analysis->filter, device))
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
static void write_depth(struct perfetto *perfetto, struct track *track, int64_t time_ns)
{
	char *at;

	if (!filter_selects_time(&perfetto->analysis->filter, time_ns) ||
	    (track->queued == track->device->queued &&
	     track->in_device == track->device->in_device))
		return;
	track->queued = track->device->queued;
	track->in_device = track->device->in_device;
	at = put_microseconds(begin_event(perfetto, 'C', "depth", track), ",\"ts\":", time_ns);
	at = put_pair(at, ",\"args\":{\"queued\":", track->queued);
	end_event(perfetto, put_pair(at, ",\"in_device\":", track->in_device));
}

static int event_tracked(void *arg, const struct event *event, uint64_t id)
{
	struct perfetto *perfetto = arg;
	struct track *track = id ? map_get(&perfetto->tracks, event->device) : NULL;

	if (track)
		write_depth(perfetto, track,
			    tracker_totals(perfetto->analysis->tracker)->duration_ns);
	return 0;
}

/* The window may start in a stall, where no event shows the depth, so it is written here. */
static int open_window(void *arg, int64_t now_ns)
{
	struct perfetto *perfetto = arg;
	int64_t start_ns = perfetto->analysis->filter.start_ns;

	perfetto->window_alarm_ns = now_ns < start_ns ? start_ns : INT64_MAX;
	for (size_t i = 0; now_ns >= start_ns && i < perfetto->tracks.capacity; i++)
		if (perfetto->tracks.slots[i].value)
			write_depth(perfetto, perfetto->tracks.slots[i].value, start_ns);
	return 0;
}

static void track_free(void *value)
{
	struct track *track = value;

	lanes_free(&track->lanes);
	free(track->threads);
	free(track);
}

int perfetto_export(struct analysis *analysis, struct output *output, struct error *error)
{
	struct perfetto perfetto = { analysis, output };
	const struct tracker_listener listener = {
		.arg = &perfetto,
		.bio_queued = bio_queued,
		.request_issued = request_issued,
		.request_requeued = request_requeued,
		.request_ended = request_ended,
		.event_tracked = event_tracked,
		.alarm = open_window,
		.alarm_ns = &perfetto.window_alarm_ns,
	};
	int result = tracker_listen(analysis->tracker, &listener);

	output_string(output, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[");
	if (!result)
		result = analysis_run(analysis, error);
	output_string(output, "\n]}\n");
	map_free(&perfetto.tracks, track_free);
	slices_free(&perfetto.slices);
	return result;
}
