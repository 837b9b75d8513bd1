/* Measures total, queue, service and flush time, and the stages between events, by operation. */
#include "analyze/views/report/sections.h"
#include "analyze/views/report/spans.h"
#include "render/tree.h"

#define SPAN_KEY(id, key, ...) key,

static const char *const span_keys[] = { REPORT_TIMES(SPAN_KEY) REPORT_STAGES(SPAN_KEY) };

struct latency {
	struct histogram spans[OP_COUNT][SPAN_COUNT];
	/* These sum the requests that have no queue time, which the shares leave out. */
	double unsplit_service_ns;
	double unsplit_flush_ns;
};

static int time_bio(void *state, const struct bio *bio)
{
	return spans_add_bio(((struct latency *)state)->spans[bio->op], bio);
}

static int time_request(void *state, const struct request *request)
{
	struct latency *latency = state;

	if (op_has_bios(request->op) && request->queue_ns == TIME_ABSENT) {
		latency->unsplit_service_ns += MAX(request->service_ns, 0);
		latency->unsplit_flush_ns += MAX(request->flush_ns, 0);
	}
	return spans_add_request(latency->spans[request->op], request);
}

/* Most summaries are empty or repeat another, and sharing those in `known` saves memory. */
static json_t *summarize(const struct histogram *histogram, json_t *known)
{
	json_t *summary = histogram_summary(histogram), *other;
	size_t i;

	json_array_foreach(known, i, other) {
		if (json_equal(summary, other)) {
			json_decref(summary);
			return json_incref(other);
		}
	}
	json_array_append(known, summary);
	return summary;
}

static json_t *describe_spans(const struct histogram *spans, json_t *known)
{
	json_t *object = json_object();

	for (int span = 0; span < SPAN_COUNT; span++)
		tree_add(&object, span_keys[span], summarize(&spans[span], known));
	return object;
}

static json_t *describe_histograms(const struct histogram *spans)
{
	json_t *object = json_object();

	for (int span = SPAN_TOTAL; span <= SPAN_FLUSH; span++)
		tree_add(&object, span_keys[span], histogram_octaves(&spans[span]));
	return object;
}

static json_t *describe_shares(const struct latency *latency, const struct histogram *spans)
{
	double queue_ns = histogram_sum(&spans[SPAN_QUEUE]);
	double service_ns = histogram_sum(&spans[SPAN_SERVICE]) - latency->unsplit_service_ns;
	double flush_ns = histogram_sum(&spans[SPAN_FLUSH]) - latency->unsplit_flush_ns;
	double total_ns = spans[SPAN_QUEUE].count ? queue_ns + service_ns + flush_ns : 0;
	const struct tree_member members[] = {
		{ "queue", ratio_json(queue_ns, total_ns) },
		{ "service", ratio_json(service_ns, total_ns) },
		{ "flush", ratio_json(flush_ns, total_ns) },
	};

	return tree_object_of(members);
}

static void spans_free(struct histogram *spans)
{
	for (int span = 0; span < SPAN_COUNT; span++)
		histogram_free(&spans[span]);
}

static int describe_latency(const void *state, const struct device_report *report)
{
	const struct latency *latency = state;
	struct histogram overall[SPAN_COUNT] = { 0 };
	json_t *known = json_array();
	int result = 0;

	for (int op = 0; op < OP_COUNT; op++) {
		result |= tree_put(report->operations[op], "latency_ns",
				   describe_spans(latency->spans[op], known));
		for (int span = 0; op_has_bios(op) && span < SPAN_COUNT; span++)
			result |= histogram_merge(&overall[span], &latency->spans[op][span]);
	}
	result |= tree_put(report->object, "time_shares", describe_shares(latency, overall));
	result |= tree_put(report->object, "latency_ns", describe_spans(overall, known));
	result |= tree_put(report->object, "histograms_ns", describe_histograms(overall));
	spans_free(overall);
	json_decref(known);
	return result;
}

static void latency_free(void *state)
{
	struct latency *latency = state;

	for (int op = 0; op < OP_COUNT; op++)
		spans_free(latency->spans[op]);
}

static int consume(void *state, const struct device_batch *batch)
{
	return device_batch_each(batch, RECORD_BIO_ENDED, time_bio, state) |
	       device_batch_each(batch, RECORD_REQUEST_ENDED, time_request, state);
}

const struct device_statistic latency_statistic = {
	.state_bytes = sizeof(struct latency),
	.consume = consume,
	.describe = describe_latency,
	.free = latency_free,
};
