#include "capture/flight/service.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/output.h"
#include "base/text.h"
#include "capture/system/console.h"
#include "capture/system/process.h"

#define PERIOD_NS (2 * NS_PER_S)
#define EXIT_TIMEOUT_NS (3 * NS_PER_S)
/* Passthrough commands are left out, as they are from /proc/diskstats. */
#define COUNTED_OPS OP_PASSTHROUGH
#define LABEL_BYTES (2 * NAME_MAX + 1)

/* Prometheus needs the same buckets at every scrape, so they do not follow the data. */
static const int64_t bucket_limits_us[] = { 50,     100,     250,     500,     1000,     2500,
					    5000,   10000,   25000,   50000,   100000,   250000,
					    500000, 1000000, 2500000, 5000000, 10000000, 30000000 };

enum span {
	SPAN_QUEUE,
	SPAN_SERVICE,
	SPAN_TOTAL,
	SPAN_COUNT,
};

static const struct {
	const char *name, *help;
} spans[SPAN_COUNT] = {
	{ "iocap_queue_seconds", "Time that completed requests waited in the block layer." },
	{ "iocap_service_seconds", "Time that completed requests spent in the device." },
	{ "iocap_latency_seconds", "Time of completed requests from submission to completion." },
};

struct bucket_counts {
	uint64_t counts[ARRAY_SIZE(bucket_limits_us) + 1];
	double sum_s;
};

struct device_figures {
	struct bucket_counts times[SPAN_COUNT][COUNTED_OPS];
	uint64_t errors[COUNTED_OPS];
	int64_t oldest_age_ns;
};

struct figures {
	struct recorder_status status;
	struct device_figures *devices; /* by target */
};

struct metrics {
	struct metrics_options options;
	char label[LABEL_BYTES];
	struct device_figures *counting;
	struct figures published; /* guarded by `lock` */
	struct figures writing;
	pthread_mutex_t lock;
	struct worker worker;
	struct stop_channel channel;
	bool is_failing;
};

static struct device_figures *figures_of(struct metrics *metrics, const struct request *request)
{
	const struct targets *targets = metrics->options.targets;
	const struct target *target = targets_find(targets, request->device->number);

	return target && request->op < COUNTED_OPS ? &metrics->counting[target - targets->list]
						   : NULL;
}

static void count_time(struct bucket_counts *buckets, int64_t time_ns)
{
	size_t bucket = 0;

	if (time_ns == TIME_ABSENT)
		return;
	while (bucket < ARRAY_SIZE(bucket_limits_us) &&
	       time_ns > bucket_limits_us[bucket] * NS_PER_US)
		bucket++;
	buckets->counts[bucket]++;
	buckets->sum_s += (double)time_ns / NS_PER_S;
}

void metrics_add_ended(struct metrics *metrics, const struct request *request)
{
	struct device_figures *device = figures_of(metrics, request);

	if (!device || request->outcome != OUTCOME_COMPLETED)
		return;
	count_time(&device->times[SPAN_QUEUE][request->op], request->queue_ns);
	count_time(&device->times[SPAN_SERVICE][request->op], request->service_ns);
	count_time(&device->times[SPAN_TOTAL][request->op], request_latency(request));
	device->errors[request->op] += request->error && request->error != -EAGAIN;
}

void metrics_add_in_flight(struct metrics *metrics, const struct request *request, int64_t age_ns)
{
	struct device_figures *device = figures_of(metrics, request);

	if (device)
		device->oldest_age_ns = MAX(device->oldest_age_ns, age_ns);
}

static void copy_figures(struct metrics *metrics, struct figures *to, const struct figures *from)
{
	pthread_mutex_lock(&metrics->lock);
	to->status = from->status;
	memcpy(to->devices, from->devices, metrics->options.targets->count * sizeof(*to->devices));
	pthread_mutex_unlock(&metrics->lock);
}

void metrics_publish(struct metrics *metrics, const struct recorder_status *status)
{
	copy_figures(metrics, &metrics->published, &(struct figures){ *status, metrics->counting });
	for (size_t i = 0; i < metrics->options.targets->count; i++)
		metrics->counting[i].oldest_age_ns = 0;
}

static const char *escape_label(char label[static LABEL_BYTES], const char *text)
{
	char clean[NAME_MAX + 1], *end = label;

	text_sanitize(clean, sizeof(clean), text, strlen(text));
	for (const char *next = clean; *next; *end++ = *next++)
		if (*next == '"' || *next == '\\')
			*end++ = '\\';
	*end = '\0';
	return label;
}

static void write_heading(struct output *output, const char *name, const char *type,
			  const char *help)
{
	output_printf(output, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static void write_status(struct output *output, const struct metrics *metrics, bool is_up)
{
	const struct recorder_status *status = &metrics->writing.status;
	int64_t wall_ns =
		(int64_t)status->now_ns + clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_MONOTONIC);
	const struct {
		const char *name, *type, *help;
		uint64_t value;
	} rows[] = {
		{ "iocap_up", "gauge", "1 while the recorder runs, 0 once it has stopped.", is_up },
		{ "iocap_recorded_until_timestamp_seconds", "gauge",
		  "The time up to which events are recorded. It stands still if the recorder dies.",
		  wall_ns / NS_PER_S },
		{ "iocap_incident_open", "gauge", "1 from a trigger until its incident is over.",
		  status->is_in_incident },
		{ "iocap_incidents_total", "counter", "Incidents that have begun.",
		  status->incidents },
		{ "iocap_dumps_total", "counter", "Dumps that were written whole.", status->dumps },
		{ "iocap_dump_failures_total", "counter", "Dumps that could not be written.",
		  status->failed_dumps },
		{ "iocap_on_dump_failures_total", "counter",
		  "Runs of the --on-dump command that failed or were skipped.",
		  status->failed_commands },
		{ "iocap_events_total", "counter", "Block events recorded.", status->events },
		{ "iocap_lost_events_total", "counter",
		  "Block events that the kernel's buffers lost.", status->lost_events },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		write_heading(output, rows[i].name, rows[i].type, rows[i].help);
		output_printf(output, "%s{recorder=\"%s\"} %" PRIu64 "\n", rows[i].name,
			      metrics->label, rows[i].value);
	}
}

/* Writes a series' name and labels, and leaves the braces open. `op` may be COUNTED_OPS for none.
 */
static void begin_series(struct output *output, const struct metrics *metrics, const char *name,
			 const char *suffix, size_t target, int op)
{
	char device[LABEL_BYTES];

	output_printf(output, "%s%s{recorder=\"%s\",device=\"%s\"", name, suffix, metrics->label,
		      escape_label(device, metrics->options.targets->list[target].name));
	if (op < COUNTED_OPS)
		output_printf(output, ",op=\"%s\"", op_names[op]);
}

/* A histogram appears with its first request, since many devices never discard or queue. */
static void write_histogram(struct output *output, const struct metrics *metrics, enum span span,
			    size_t target, int op)
{
	static const struct bucket_counts empty;
	const struct bucket_counts *buckets = &metrics->writing.devices[target].times[span][op];
	const char *name = spans[span].name;
	uint64_t count = 0;

	if (!memcmp(buckets->counts, empty.counts, sizeof(empty.counts)))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(buckets->counts); i++) {
		count += buckets->counts[i];
		begin_series(output, metrics, name, "_bucket", target, op);
		if (i < ARRAY_SIZE(bucket_limits_us))
			output_printf(output, ",le=\"%g\"} %" PRIu64 "\n",
				      (double)bucket_limits_us[i] / 1e6, count);
		else
			output_printf(output, ",le=\"+Inf\"} %" PRIu64 "\n", count);
	}
	begin_series(output, metrics, name, "_sum", target, op);
	output_printf(output, "} %.9f\n", buckets->sum_s);
	begin_series(output, metrics, name, "_count", target, op);
	output_printf(output, "} %" PRIu64 "\n", count);
}

static void write_devices(struct output *output, const struct metrics *metrics)
{
	static const char oldest[] = "iocap_oldest_request_age_seconds";
	static const char errors[] = "iocap_request_errors_total";
	const struct device_figures *devices = metrics->writing.devices;
	size_t count = metrics->options.targets->count;

	write_heading(output, oldest, "gauge", "Age of the oldest request in flight, or 0.");
	for (size_t i = 0; i < count; i++) {
		begin_series(output, metrics, oldest, "", i, COUNTED_OPS);
		output_printf(output, "} %.6f\n", (double)devices[i].oldest_age_ns / NS_PER_S);
	}
	write_heading(output, errors, "counter", "Requests that failed, other than with EAGAIN.");
	for (size_t i = 0; i < count; i++) {
		for (int op = 0; op < COUNTED_OPS; op++) {
			begin_series(output, metrics, errors, "", i, op);
			output_printf(output, "} %" PRIu64 "\n", devices[i].errors[op]);
		}
	}
	for (int span = 0; span < SPAN_COUNT; span++) {
		write_heading(output, spans[span].name, "histogram", spans[span].help);
		for (size_t i = 0; i < count; i++)
			for (int op = 0; op < COUNTED_OPS; op++)
				write_histogram(output, metrics, span, i, op);
	}
}

static int write_file(struct metrics *metrics, bool is_up, struct error *error)
{
	struct output *output;
	int result = output_open(&output, metrics->options.path, error);

	if (result)
		return result;
	copy_figures(metrics, &metrics->writing, &metrics->published);
	write_status(output, metrics, is_up);
	write_devices(output, metrics);
	return output_commit(output, error);
}

static void *run(void *arg)
{
	struct metrics *metrics = arg;
	bool is_up;

	do {
		struct error error = { 0 };
		int result;

		is_up = stop_channel_wait(metrics->channel.worker, -1, deadline_after(PERIOD_NS)) !=
			CHANNEL_CLOSED;
		result = write_file(metrics, is_up, &error);
		if (result && !metrics->is_failing)
			console_warn("the metrics are out of date: %s",
				     error_message(&error, result));
		metrics->is_failing = result;
	} while (is_up);
	stop_channel_shut(metrics->channel.worker);
	return NULL;
}

int metrics_open(struct metrics **opened, const struct metrics_options *options,
		 struct error *error)
{
	struct metrics *metrics = malloc(sizeof(*metrics));
	size_t count = options->targets->count;
	int result;

	if (!metrics)
		return -ENOMEM;
	*metrics = (struct metrics){ *options,
				     .counting = calloc(3 * count, sizeof(struct device_figures)),
				     .published.status.now_ns = clock_ns(CLOCK_MONOTONIC),
				     .lock = PTHREAD_MUTEX_INITIALIZER };
	escape_label(metrics->label, options->name);
	result = stop_channel_open(&metrics->channel) ?: metrics->counting ? 0 : -ENOMEM;
	if (!result) {
		metrics->published.devices = metrics->counting + count;
		metrics->writing.devices = metrics->counting + 2 * count;
		result = write_file(metrics, true, error)
				 ?: worker_start(&metrics->worker, "iocap-metrics", run, metrics);
	}
	if (result)
		metrics_free(metrics);
	else
		*opened = metrics;
	return result;
}

void metrics_free(struct metrics *metrics)
{
	if (!metrics)
		return;
	stop_channel_shut(metrics->channel.owner);
	/* A thread that is stuck in a write still uses the metrics, so they are not freed. */
	if (metrics->worker.is_running &&
	    stop_channel_wait(metrics->channel.owner, -1, deadline_after(EXIT_TIMEOUT_NS)) !=
		    CHANNEL_CLOSED)
		return;
	worker_join(&metrics->worker);
	stop_channel_free(&metrics->channel);
	free(metrics->counting);
	free(metrics);
}
