/* The answer to "queue or device?" in a sentence: for each device, and for the trace. */
#include "analyze/report/reading.h"
#include "analyze/report/sections.h"
#include "base/units.h"

/* The share of the time from which one place is named on its own. */
#define MOST_OF_THE_TIME 0.6
#define WORTH_A_MENTION 0.05

static json_t *verdict(const json_t *device, const char *where, json_t *summary)
{
	return json_pack("{ss ss? so}", "device", json_string_at(device, "device"), "where", where,
			 "summary", summary);
}

static json_t *split_verdict(const json_t *device)
{
	double queue = json_number_at(device, "time_shares.queue");
	double service = json_number_at(device, "time_shares.service");
	double flush = json_number_at(device, "time_shares.flush");
	int64_t mean_ns = json_integer_at(device, "latency_ns.total.mean");
	const char *where = "mixed", *answer = "Both";
	char flushing[64] = "";

	if (queue >= MOST_OF_THE_TIME) {
		where = "queue";
		answer = "The queue";
	} else if (service >= MOST_OF_THE_TIME) {
		where = "device";
		answer = "The device";
	} else if (flush >= MAX(queue, service)) {
		where = "flush";
		answer = "Cache flushes";
	}
	if (flush >= WORTH_A_MENTION)
		snprintf(flushing, sizeof(flushing), ", %.0f%% awaiting flushes", flush * 100);
	return verdict(device, where,
		       json_sprintf("%s: requests on %s took %s on average, %.0f%% in the queue%s "
				    "and %.0f%% in the device.",
				    answer, report_device_title(device),
				    format_duration(mean_ns).text, queue * 100, flushing,
				    service * 100));
}

static json_t *explain_no_split(const json_t *device)
{
	int64_t total_ns = json_integer_at(device, "latency_ns.total.mean");
	int64_t service_ns = json_integer_at(device, "latency_ns.service.mean");
	const char *title = report_device_title(device);

	if (total_ns >= 0)
		return json_sprintf("Requests on %s took %s on average; the trace cannot tell "
				    "queue from device.",
				    title, format_duration(total_ns).text);
	if (service_ns >= 0)
		return json_sprintf("Requests on %s spent %s in the device on average; their time "
				    "in the queue is unknown.",
				    title, format_duration(service_ns).text);
	if (json_integer_at(device, "requests.seen") == 0)
		return json_sprintf("There is no request on %s to report on.", title);
	return json_sprintf("No read, write or discard on %s was recorded from start to finish, so "
			    "latency is unknown.",
			    title);
}

static bool has_split(const json_t *device)
{
	return json_at(device, "time_shares.queue");
}

static double time_spent(const json_t *device)
{
	const json_t *latency = report_device_latency(device);

	return (double)json_integer_at(latency, "count") * MAX(json_integer_at(latency, "mean"), 0);
}

/* The trace is judged by the device that held I/O longest, of those that can answer. */
static bool matters_more(const json_t *device, const json_t *other)
{
	if (has_split(device) != has_split(other))
		return has_split(device);
	return time_spent(device) > time_spent(other);
}

static int describe_verdict(void *state, struct report_document *document)
{
	json_t *device, *chosen = NULL;
	size_t i;

	(void)state;
	json_array_foreach(json_at(document->root, "devices"), i, device) {
		if (json_put(device, "verdict",
			     has_split(device) ? split_verdict(device)
					       : verdict(device, NULL, explain_no_split(device))))
			return -ENOMEM;
		if (!chosen || matters_more(device, chosen))
			chosen = device;
	}
	if (!chosen)
		return json_put(document->root, "verdict",
				json_pack("{sn sn ss}", "device", "where", "summary",
					  "There is no I/O to report on."));
	return json_put(document->root, "verdict", json_incref(json_at(chosen, "verdict")));
}

const struct report_section verdict_section = { .describe = describe_verdict };
