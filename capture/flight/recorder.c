#include "capture/flight/recorder.h"

#include "capture/flight/ring.h"
#include "capture/output/folder.h"
#include "capture/system/console.h"
#include "capture/system/process.h"

struct recorder {
	struct sink sink;
	struct recorder_settings settings;
	struct output_folder *folder;
	struct ring ring;
	struct trigger *trigger;  /* NULL if only signals count */
	uint64_t now_ns;          /* every record up to this time is in the ring */
	struct incident incident; /* the incident that is waiting for its dump */
	uint64_t bytes_since;     /* recorded since that incident */
	atomic_uint dumps;
	atomic_bool is_requested;
	uint64_t requested_ns; /* set by recorder_request() before `is_requested` */

	/* A dump has a thread of its own, since its disk may be the one that has stalled. */
	struct worker thread;
	struct flight_dump dump;
	atomic_bool dump_is_over;
	int dump_result;
	struct error dump_error;
};

static void *run_dump(void *arg)
{
	struct recorder *recorder = arg;

	recorder->dump_result = flight_dump_write(&recorder->dump, &recorder->dump_error);
	ring_snapshot_free(&recorder->dump.snapshot);
	recorder->dump_is_over = true;
	return NULL;
}

static int await_dump(struct recorder *recorder, struct error *error)
{
	worker_join(&recorder->thread);
	if (recorder->dump_result)
		*error = recorder->dump_error;
	return recorder->dump_result;
}

static int begin_dump(struct recorder *recorder)
{
	recorder->dump.incident = recorder->incident;
	recorder->dump.until_ns = recorder->now_ns;
	ring_take_snapshot(&recorder->ring, &recorder->dump.snapshot);
	recorder->incident.reason = NULL;
	recorder->dump_is_over = false;
	if (recorder->trigger)
		trigger_arm(recorder->trigger, recorder->now_ns);
	if (worker_start(&recorder->thread, "iocap-dump", run_dump, recorder))
		run_dump(recorder);
	return ++recorder->dumps == recorder->settings.max_dumps ? SINK_AT_LIMIT : 0;
}

/* A signal that arrives while an incident waits for its dump shares that dump. */
static void notice_incident(struct recorder *recorder)
{
	const struct incident *found =
		recorder->trigger ? trigger_incident(recorder->trigger) : NULL;
	bool was_waiting = recorder->incident.reason;

	if (!was_waiting && found && found->reason)
		recorder->incident = *found;
	if (recorder->is_requested && recorder->requested_ns <= recorder->now_ns) {
		if (!recorder->incident.reason)
			recorder->incident =
				(struct incident){ "signal", recorder->requested_ns, "SIGUSR1" };
		recorder->is_requested = false;
	}
	if (!was_waiting && recorder->incident.reason) {
		recorder->bytes_since = 0;
		console_print("Triggered: %s.", recorder->incident.description);
	}
}

/* `next` is the record about to be added, or NULL. */
static int dump_if_due(struct recorder *recorder, const uint8_t *next, struct error *error)
{
	bool is_due;

	notice_incident(recorder);
	if (!recorder->incident.reason || (recorder->thread.is_running && !recorder->dump_is_over))
		return 0;
	is_due = recorder->now_ns >= recorder->incident.time_ns + recorder->settings.after_ns;
	/* The events after an incident must not push the events that led to it out of the ring. */
	if (!is_due && next && recorder->bytes_since >= recorder->settings.ring_bytes / 2 &&
	    ring_is_full_for(&recorder->ring, next)) {
		console_warn("the ring is too small for all of --after, so this dump ends early");
		is_due = true;
	}
	return is_due ? await_dump(recorder, error) ?: begin_dump(recorder) : 0;
}

static int take_record(struct sink *sink, const uint8_t *record, struct error *error)
{
	struct recorder *recorder = container_of(sink, struct recorder, sink);
	struct event event = raw_record_event(record);
	int result;

	recorder->now_ns = MAX(recorder->now_ns, event.time_ns);
	result = dump_if_due(recorder, record, error) ?: ring_add(&recorder->ring, record);
	recorder->bytes_since += raw_record_bytes(record);
	return result || !recorder->trigger ? result
					    : trigger_feed(recorder->trigger, &event, error);
}

static int advance(struct sink *sink, uint64_t until_ns, struct error *error)
{
	struct recorder *recorder = container_of(sink, struct recorder, sink);

	recorder->now_ns = MAX(recorder->now_ns, until_ns);
	if (recorder->trigger)
		trigger_advance(recorder->trigger, until_ns);
	if (recorder->dump_is_over && await_dump(recorder, error))
		return recorder->dump_result;
	return dump_if_due(recorder, NULL, error);
}

/* An incident whose --after has not yet passed gets its dump now. */
static int finish(struct sink *sink, uint64_t lost_events, struct error *error)
{
	struct recorder *recorder = container_of(sink, struct recorder, sink);
	int result = await_dump(recorder, error);

	(void)lost_events;
	if (result || recorder->dumps == recorder->settings.max_dumps)
		return result;
	if (recorder->is_requested)
		recorder->now_ns = MAX(recorder->now_ns, recorder->requested_ns);
	notice_incident(recorder);
	if (recorder->incident.reason)
		begin_dump(recorder);
	return await_dump(recorder, error);
}

static void free_sink(struct sink *sink)
{
	struct recorder *recorder = container_of(sink, struct recorder, sink);

	worker_join(&recorder->thread);
	trigger_free(recorder->trigger);
	ring_free(&recorder->ring);
	output_folder_free(recorder->folder);
	free(recorder);
}

/* Try the folder at once, so that the user learns of a problem now and not at the incident. */
static int try_folder(struct recorder *recorder, struct error *error)
{
	const struct file_sink_options *files = &recorder->dump.files;
	int result = output_folder_open(&recorder->folder, files->folder, files->may_create_folder,
					error);
	struct file_sink *trial;
	struct file_sink_options options = *files;

	options.name = "dump";
	result = result ?: file_sink_open(&trial, &options, error);
	if (!result)
		sink_free(file_sink_base(trial));
	return result;
}

int recorder_open(struct recorder **opened, const struct recorder_settings *settings,
		  const struct file_sink_options *files, struct context *context,
		  struct error *error)
{
	static const struct sink_type type = { NULL, take_record, advance, finish, free_sink };
	struct recorder *recorder = calloc(1, sizeof(*recorder));
	int result;

	if (!recorder)
		return -ENOMEM;
	recorder->sink.type = &type;
	recorder->settings = *settings;
	recorder->ring.max_bytes = settings->ring_bytes;
	recorder->dump.files = *files;
	recorder->dump.context = context;
	result = try_folder(recorder, error);
	if (!result && (settings->latency_ns || settings->on_error)) {
		recorder->trigger = trigger_create(&(struct trigger_options){
			files->targets, settings->latency_ns, settings->on_error });
		result = recorder->trigger ? 0 : -ENOMEM;
	}
	if (result) {
		free_sink(&recorder->sink);
		return result;
	}
	*opened = recorder;
	return 0;
}

struct sink *recorder_sink(struct recorder *recorder)
{
	return &recorder->sink;
}

void recorder_add_waits(struct recorder *recorder, struct waits *waits)
{
	recorder->dump.waits = waits;
}

void recorder_request(struct recorder *recorder, uint64_t time_ns)
{
	if (recorder->is_requested)
		return;
	recorder->requested_ns = time_ns;
	recorder->is_requested = true;
}

unsigned recorder_dumps(struct recorder *recorder)
{
	return recorder->dumps;
}
