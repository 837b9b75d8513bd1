/* Answers "queue or device?" in a sentence, for each device and for the whole trace. */
#include <math.h>
#include <string.h>

#include "analyze/views/reading.h"
#include "analyze/views/report/sections.h"
#include "render/figures.h"

/* One place is named on its own if it has at least this share of the time. */
#define MIN_DOMINANT_SHARE 0.6
#define MIN_FLUSH_SHARE 0.05
/* A request is an outlier if it takes this many times the mean, and at least MIN_OUTLIER_NS. */
#define OUTLIER_FACTOR 20
#define MIN_OUTLIER_NS (10 * NS_PER_MS)

static const struct place {
	const char *span; /* This is the span's key in the report. */
	const char *where, *answer, *phrase;
} places[] = {
	{ "queue", "queue", "The queue", "in the queue" },
	{ "service", "device", "The device", "in the device" },
	{ "flush", "flush", "Cache flushes", "awaiting flushes" },
}, both = { NULL, "mixed", "Both" };

enum {
	QUEUE,
	SERVICE,
	FLUSH
};

static bool is_outlier(const json_t *device, double time_ns)
{
	return time_ns >= fmax(MIN_OUTLIER_NS,
			       OUTLIER_FACTOR * tree_number(report_device_latency(device), "mean"));
}

/* Describes a hung or very slow request that the mean hides. Returns NULL if there is none. */
static json_t *describe_exception(const json_t *device)
{
	const json_t *oldest = json_array_get(tree_at(device, "unfinished"), 0);
	const json_t *slowest = json_array_get(tree_at(device, "slowest"), 0);
	double age_ns = tree_number(oldest, "age_ns"), total_ns = tree_number(slowest, "total_ns");
	const double spans_ns[] = { [QUEUE] = tree_number(slowest, "queue_ns"),
				    [SERVICE] = tree_number(slowest, "service_ns"),
				    [FLUSH] = tree_number(slowest, "flush_ns") };

	if (report_device_saw(device, "C") && is_outlier(device, age_ns) && !(total_ns > age_ns))
		return json_sprintf(
			"That leaves out a request still unfinished after %s (last stage: %s).",
			FIGURE(TYPE_DURATION, oldest, "age_ns"), tree_string(oldest, "stage"));
	if (!is_outlier(device, total_ns))
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(places); i++)
		if (spans_ns[i] >= MIN_DOMINANT_SHARE * total_ns)
			return json_sprintf("The slowest took %s, mostly %s.",
					    FIGURE(TYPE_DURATION, slowest, "total_ns"),
					    places[i].phrase);
	return json_sprintf("The slowest took %s.", FIGURE(TYPE_DURATION, slowest, "total_ns"));
}

static json_t *verdict(const json_t *device, const char *where, json_t *summary)
{
	return json_pack("{ss ss? so so?}", "device", tree_string(device, "device"), "where", where,
			 "summary", summary, "exception", describe_exception(device));
}

static double time_in(const json_t *summary)
{
	return fmax(tree_number(summary, "count") * tree_number(summary, "mean"), 0);
}

static const struct place *find_place(const double *shares)
{
	if (shares[QUEUE] >= MIN_DOMINANT_SHARE)
		return &places[QUEUE];
	if (shares[SERVICE] >= MIN_DOMINANT_SHARE)
		return &places[SERVICE];
	return shares[FLUSH] >= MAX(shares[QUEUE], shares[SERVICE]) ? &places[FLUSH] : &both;
}

/* Time before a request is allocated shows in no depth, and in none of iostat's figures. */
static bool waits_for_allocation(const json_t *device)
{
	return time_in(tree_at(device, "latency_ns.q2g")) >=
	       MIN_DOMINANT_SHARE * time_in(tree_at(device, "latency_ns.queue"));
}

static json_t *split_verdict(const json_t *device)
{
	double shares[ARRAY_SIZE(places)];
	const struct place *place;
	char flushing[64] = "";

	for (size_t i = 0; i < ARRAY_SIZE(places); i++)
		shares[i] = tree_number(tree_at(device, "time_shares"), places[i].span);
	place = find_place(shares);
	if (shares[FLUSH] >= MIN_FLUSH_SHARE)
		snprintf(flushing, sizeof(flushing), ", %s %s",
			 format_figure(TYPE_SHARE, shares[FLUSH]).text, places[FLUSH].phrase);
	return verdict(device, place->where,
		       json_sprintf("%s: requests on %s took %s on average, %s in the queue%s%s "
				    "and %s in the device.",
				    place->answer, report_device_title(device),
				    FIGURE(TYPE_DURATION, device, "latency_ns.total.mean"),
				    format_figure(TYPE_SHARE, shares[QUEUE]).text,
				    place == &places[QUEUE] && waits_for_allocation(device)
					    ? " (mostly before a request was allocated)"
					    : "",
				    flushing, format_figure(TYPE_SHARE, shares[SERVICE]).text));
}

static json_t *layer_verdict(const json_t *device)
{
	bool adds_most = time_in(tree_at(device, "added_ns")) >=
			 MIN_DOMINANT_SHARE * time_in(tree_at(device, "latency_ns.q2c"));

	return verdict(device, adds_most ? "layer" : NULL,
		       json_sprintf("%s on %s took %s on average, of which that layer added %s to "
				    "the devices beneath.",
				    adds_most ? "A layer above the disks: bios" : "Bios",
				    report_device_title(device),
				    FIGURE(TYPE_DURATION, device, "latency_ns.q2c.mean"),
				    FIGURE(TYPE_DURATION, device, "added_ns.mean")));
}

static json_t *explain_no_split(const json_t *device)
{
	int64_t total_ns = tree_integer(device, "latency_ns.total.mean");
	int64_t service_ns = tree_integer(device, "latency_ns.service.mean");
	const char *title = report_device_title(device);

	if (total_ns >= 0)
		return json_sprintf("Requests on %s took %s on average; the trace cannot tell "
				    "queue from device.",
				    title, format_duration(total_ns).text);
	if (service_ns >= 0)
		return json_sprintf("Requests on %s spent %s in the device on average; their time "
				    "in the queue is unknown.",
				    title, format_duration(service_ns).text);
	if (tree_at(device, "operations.flush.latency_ns.service.mean") &&
	    !tree_integer(device, "totals.seen"))
		return json_sprintf(
			"Cache flushes on %s spent %s in the device on average; they have no queue "
			"time.",
			title,
			FIGURE(TYPE_DURATION, device, "operations.flush.latency_ns.service.mean"));
	if (tree_integer(device, "requests.seen") == 0 && tree_number(device, "busy_share") > 0)
		return json_sprintf(
			"No request on %s ended in this window, though it had work for %s "
			"of it: look for a stall with a later --end.",
			title, FIGURE(TYPE_SHARE, device, "busy_share"));
	if (tree_integer(device, "requests.seen") == 0)
		return json_sprintf("There is no request on %s to report on.", title);
	return json_sprintf("No read, write or discard on %s was recorded from start to finish, so "
			    "latency is unknown.",
			    title);
}

static json_t *judge_device(const json_t *device)
{
	if (tree_at(device, "time_shares.queue"))
		return split_verdict(device);
	/* Only a layer over other traced devices has this key. */
	if (tree_find(device, "added_ns"))
		return layer_verdict(device);
	return verdict(device, NULL, explain_no_split(device));
}

/* The trace is judged by the device that held I/O longest, among those with a verdict. */
static bool matters_more(const json_t *device, const json_t *other)
{
	bool answers = tree_at(device, "verdict.where"),
	     other_answers = tree_at(other, "verdict.where");

	if (answers != other_answers)
		return answers;
	return time_in(report_device_latency(device)) > time_in(report_device_latency(other));
}

/* With no request to time, a hang is the answer to "queue or device?". */
static json_t *hang_verdict(const json_t *finding)
{
	return json_pack("{sO ss so sn}", "device", tree_at(finding, "device"), "where", "device",
			 "summary", json_sprintf("The device: %s", tree_string(finding, "summary")),
			 "exception");
}

static int describe_verdict(const void *state, struct report_document *document)
{
	const json_t *first = json_array_get(tree_at(document->root, "findings"), 0);
	json_t *device, *chosen = NULL;
	size_t i;

	(void)state;
	json_array_foreach(tree_at(document->root, "devices"), i, device) {
		if (tree_put(device, "verdict", judge_device(device)))
			return -ENOMEM;
		if (!chosen || matters_more(device, chosen))
			chosen = device;
	}
	if (first && !strcmp(tree_string(first, "kind"), "hung") &&
	    !tree_at(chosen, "verdict.where"))
		return tree_put(document->root, "verdict", hang_verdict(first));
	if (!chosen)
		return tree_put(document->root, "verdict",
				json_pack("{sn sn ss sn}", "device", "where", "summary",
					  "There is no I/O to report on.", "exception"));
	return tree_put(document->root, "verdict", json_incref(tree_at(chosen, "verdict")));
}

const struct section verdict_section = { .describe = describe_verdict };
