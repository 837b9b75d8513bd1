#include "capture/flight/recorder.h"

#include <malloc.h>

#include "capture/flight/ring.h"
#include "capture/flight/trigger.h"
#include "capture/system/console.h"

struct recorder {
	struct sink sink;
	struct recorder_settings settings;
	struct output_folder *folder;
	struct ring ring;
	struct trigger *trigger;           /* NULL if no option needs requests to be tracked */
	struct wait_trigger *wait_trigger; /* may be NULL */
	bool has_long_wait;
	struct metrics *metrics; /* may be NULL */
	struct recorder_status status;
	struct incident incident;
	struct trouble signal; /* a SIGUSR1 that is waiting for its dump */
	uint64_t bytes_since;  /* recorded since the moment that the next dump is about */
	atomic_uint dumps;     /* those written whole */
	atomic_bool is_requested;
	uint64_t requested_ns; /* set by recorder_request() before `is_requested` */

	/* A dump has a thread of its own, since its disk may be the one that has stalled. */
	struct worker thread;
	struct flight_dump dump;
	atomic_bool dump_is_over;
	bool dump_has_failed;
};

static void *run_dump(void *arg)
{
	struct recorder *recorder = arg;
	struct error error = { 0 };
	int result = flight_dump_write(&recorder->dump, &error);

	ring_snapshot_free(&recorder->dump.snapshot);
#ifdef __GLIBC__
	/* What the dump has freed lies in the middle of the heap, where malloc would keep it. */
	malloc_trim(0);
#endif
	if (result)
		console_warn("a dump is lost, but recording goes on: %s",
			     error_message(&error, result));
	recorder->dump_has_failed = result;
	recorder->dump_is_over = true;
	return NULL;
}

static bool has_all_dumps(const struct recorder *recorder)
{
	return !recorder->settings.keep && recorder->dumps >= recorder->settings.max_dumps;
}

static void await_dump(struct recorder *recorder)
{
	worker_join(&recorder->thread);
	if (!recorder->dump_is_over)
		return;
	recorder->dump_is_over = false;
	recorder->status.failed_dumps += recorder->dump_has_failed;
	recorder->dumps += !recorder->dump_has_failed;
	recorder->status.dumps = recorder->dumps;
}

/* The report on a new incident must not lead with an earlier one that has a dump of its own. */
static uint64_t dump_since_ns(const struct recorder *recorder)
{
	uint64_t end_ns = recorder->incident.previous_end_ns;

	if (recorder->signal.reason)
		return 0;
	return recorder->dump_has_failed ? MIN(recorder->dump.since_ns, end_ns) : end_ns;
}

/* Any dump also serves a signal that is waiting. */
static void begin_dump(struct recorder *recorder, enum dump_kind kind)
{
	struct flight_dump *dump = &recorder->dump;

	dump->since_ns = dump_since_ns(recorder);
	dump->kind = kind;
	dump->trouble = kind == DUMP_SIGNAL ? recorder->signal : recorder->incident.trouble;
	dump->until_ns = recorder->status.now_ns;
	ring_take_snapshot(&recorder->ring, &dump->snapshot);
	if (kind != DUMP_SIGNAL)
		incident_count_dump(&recorder->incident, dump->until_ns);
	recorder->signal.reason = NULL;
	recorder->bytes_since = 0;
	if (worker_start(&recorder->thread, "iocap-dump", run_dump, recorder))
		run_dump(recorder);
}

static void take_trouble(struct recorder *recorder, struct trouble *trouble)
{
	struct incident *incident = &recorder->incident;

	if (!trouble->reason)
		return;
	if (incident_add(incident, trouble)) {
		console_print("Triggered: %s.", trouble->description);
		recorder->status.incidents++;
		recorder->bytes_since = 0;
	} else if (incident->dumps && !recorder->signal.reason) {
		recorder->bytes_since = 0;
	}
	trouble->reason = NULL;
}

/* Asks the triggers about what is still going on. */
static int poll_triggers(struct recorder *recorder, uint64_t now_ns)
{
	int result = recorder->trigger ? trigger_advance(recorder->trigger, now_ns) : 0;
	struct trouble waits;

	if (recorder->trigger)
		take_trouble(recorder, trigger_trouble(recorder->trigger));
	if (recorder->wait_trigger) {
		waits = wait_trigger_take(recorder->wait_trigger, &recorder->has_long_wait);
		take_trouble(recorder, &waits);
	}
	return result;
}

static void take_signal(struct recorder *recorder)
{
	if (!recorder->is_requested || recorder->requested_ns > recorder->status.now_ns)
		return;
	if (!recorder->signal.reason) {
		recorder->signal = (struct trouble){ "signal", recorder->requested_ns,
						     .description = "SIGUSR1" };
		console_print("Triggered: SIGUSR1.");
		if (!recorder->incident.trouble.reason || recorder->incident.dumps)
			recorder->bytes_since = 0;
	}
	recorder->is_requested = false;
}

static bool is_hanging(const struct recorder *recorder)
{
	return recorder->has_long_wait ||
	       (recorder->trigger && trigger_sees_hang(recorder->trigger));
}

/* An incident's first dump comes before a signal's, and its last one comes after. */
static enum dump_kind next_dump(const struct recorder *recorder, uint64_t *due_ns)
{
	enum dump_kind kind = incident_next_dump(&recorder->incident, due_ns);

	if (kind == DUMP_START || !recorder->signal.reason)
		return kind;
	*due_ns = recorder->signal.first_ns + recorder->settings.after_ns;
	return DUMP_SIGNAL;
}

/* `next` is the record about to be added, or NULL. */
static int dump_if_due(struct recorder *recorder, const uint8_t *next)
{
	enum dump_kind kind;
	uint64_t due_ns;

	if (recorder->trigger)
		take_trouble(recorder, trigger_trouble(recorder->trigger));
	take_signal(recorder);
	if (recorder->dump_is_over)
		await_dump(recorder);
	if (has_all_dumps(recorder))
		return SINK_AT_LIMIT;
	kind = next_dump(recorder, &due_ns);
	if (!kind || recorder->thread.is_running || (kind == DUMP_END && is_hanging(recorder)))
		return 0;
	if (recorder->status.now_ns < due_ns) {
		/* The events after that moment must not push out the events that led to it. */
		if (!next || recorder->bytes_since < recorder->settings.ring_bytes / 2 ||
		    !ring_is_full_for(&recorder->ring, next))
			return 0;
		console_warn("the ring is too small for all of --after, so this dump ends early");
	}
	begin_dump(recorder, kind);
	return 0;
}

static int take_record(struct sink *sink, const uint8_t *record, struct error *error)
{
	struct recorder *recorder = container_of(sink, struct recorder, sink);
	struct recorder_status *status = &recorder->status;
	struct event event = raw_record_event(record);
	int result;

	status->now_ns = MAX(status->now_ns, event.time_ns);
	status->events += event_is_block(&event);
	status->lost_events += event.kind == EVENT_LOST ? event.lost.count : 0;
	result = dump_if_due(recorder, record) ?: ring_add(&recorder->ring, record);
	recorder->bytes_since += raw_record_bytes(record);
	return result || !recorder->trigger ? result
					    : trigger_feed(recorder->trigger, &event, error);
}

static void publish_status(struct recorder *recorder)
{
	if (recorder->dump.hook)
		recorder->status.failed_commands = hook_reap(recorder->dump.hook);
	recorder->status.is_in_incident = recorder->incident.trouble.reason;
	if (recorder->metrics)
		metrics_publish(recorder->metrics, &recorder->status);
}

static int advance(struct sink *sink, uint64_t until_ns, struct error *error)
{
	struct recorder *recorder = container_of(sink, struct recorder, sink);
	int result;

	(void)error;
	recorder->status.now_ns = MAX(recorder->status.now_ns, until_ns);
	result = poll_triggers(recorder, until_ns) ?: dump_if_due(recorder, NULL);
	if (incident_close(&recorder->incident, until_ns, is_hanging(recorder)))
		console_print("%s", is_hanging(recorder)
					    ? "The hang has lasted ten minutes. Armed again."
					    : "The incident is over. Armed again.");
	publish_status(recorder);
	return result;
}

/* A dump that is not yet due is written now. */
static int finish(struct sink *sink, uint64_t lost_events, struct error *error)
{
	struct recorder *recorder = container_of(sink, struct recorder, sink);
	uint64_t due_ns, failed;
	enum dump_kind kind;

	(void)lost_events;
	if (recorder->is_requested)
		recorder->status.now_ns = MAX(recorder->status.now_ns, recorder->requested_ns);
	poll_triggers(recorder, recorder->status.now_ns);
	take_signal(recorder);
	await_dump(recorder);
	kind = next_dump(recorder, &due_ns);
	if (kind && !has_all_dumps(recorder))
		begin_dump(recorder, kind);
	await_dump(recorder);
	publish_status(recorder);
	failed = recorder->status.failed_dumps;
	if (failed && !recorder->settings.keep)
		return error_set(error, EIO, "%s dump%s could not be written",
				 format_count(failed).text, failed == 1 ? "" : "s");
	return 0;
}

static void free_sink(struct sink *sink)
{
	struct recorder *recorder = container_of(sink, struct recorder, sink);

	worker_join(&recorder->thread);
	trigger_free(recorder->trigger);
	wait_trigger_free(recorder->wait_trigger);
	metrics_free(recorder->metrics);
	hook_free(recorder->dump.hook);
	retention_free(recorder->dump.retention);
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

static int open_parts(struct recorder *recorder, struct error *error)
{
	const struct recorder_settings *settings = &recorder->settings;
	struct flight_dump *dump = &recorder->dump;
	const struct targets *targets = dump->files.targets;
	int result = try_folder(recorder, error);

	if (!result && settings->metrics_path)
		result = metrics_open(&recorder->metrics,
				      &(struct metrics_options){ settings->metrics_path,
								 dump->files.name, targets },
				      error);
	if (result)
		return result;
	if (settings->keep && !(dump->retention = retention_create(
					recorder->folder, dump->files.name, settings->keep)))
		return -ENOMEM;
	/* A service that takes its memory at the start cannot run short of it months later. */
	if (settings->keep && ring_reserve(&recorder->ring))
		return -ENOMEM;
	if (settings->on_dump && !(dump->hook = hook_create(settings->on_dump)))
		return -ENOMEM;
	if (settings->wait_ns && !(recorder->wait_trigger = wait_trigger_create(settings->wait_ns)))
		return -ENOMEM;
	if (!settings->latency_ns && !settings->on_error && !recorder->metrics)
		return 0;
	recorder->trigger = trigger_create(&(struct trigger_options){
		targets, settings->latency_ns, settings->on_error, recorder->metrics });
	return recorder->trigger ? 0 : -ENOMEM;
}

int recorder_open(struct recorder **opened, const struct recorder_settings *settings,
		  const struct file_sink_options *files, struct context *context,
		  struct error *error)
{
	static const struct sink_type type = {
		.record = take_record, .advance = advance, .finish = finish, .free = free_sink
	};
	struct recorder *recorder = calloc(1, sizeof(*recorder));
	int result;

	if (!recorder)
		return -ENOMEM;
	recorder->sink.type = &type;
	recorder->settings = *settings;
	recorder->ring.max_bytes = settings->ring_bytes;
	recorder->incident.after_ns = settings->after_ns;
	recorder->incident.limit_ns = MAX(settings->latency_ns, settings->wait_ns);
	recorder->dump.files = *files;
	recorder->dump.files.name = files->name ?: files->targets->list[0].name;
	recorder->dump.context = context;
	result = open_parts(recorder, error);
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

struct waits_listener recorder_waits_listener(struct recorder *recorder)
{
	return recorder->wait_trigger ? wait_trigger_listener(recorder->wait_trigger)
				      : (struct waits_listener){ 0 };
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
