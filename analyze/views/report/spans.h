/* The spans of a request's life that the report times, in the order of its JSON and CSV. */
#pragma once

#include "analyze/stats/histogram.h"
#include "analyze/track/lifecycle.h"

/* Each row is X(ID, key, title). The key is also the class of its colour in page.css. */
#define REPORT_TIMES(X)                                                                            \
	X(TOTAL, "total", "Total time")                                                            \
	X(QUEUE, "queue", "Queue time")                                                            \
	X(SERVICE, "service", "Service time")                                                      \
	X(FLUSH, "flush", "Flush time")

/* Each row is X(ID, key, its name in text, its meaning, the time that it is part of). */
#define REPORT_STAGES(X)                                                                           \
	X(Q2G, "q2g", "get a request", "submitted, until it had a request", QUEUE)                 \
	X(G2I, "g2i", "to the queue", "until it entered the queue", QUEUE)                         \
	X(I2D, "i2d", "in the queue", "in the queue, until issued", QUEUE)                         \
	X(G2D, "g2d", "direct issue", "issued without entering the queue", QUEUE)                  \
	X(D2C, "d2c", "in the device", "in the device", SERVICE)                                   \
	X(Q2M, "q2m", "to a merge", "submitted, until it merged", QUEUE)                           \
	X(M2D, "m2d", "merge to issue", "merged, until issued", QUEUE)                             \
	X(Q2C, "q2c", "the whole bio", "the whole life of a bio", TOTAL)

#define SPAN_ID(id, ...) SPAN_##id,

enum latency_span {
	REPORT_TIMES(SPAN_ID) REPORT_STAGES(SPAN_ID) SPAN_COUNT
};

/* These take histograms that are indexed by enum latency_span, and return 0 or -ENOMEM. */

static inline int spans_add_bio(struct histogram *spans, const struct bio *bio)
{
	if (bio->outcome != OUTCOME_COMPLETED)
		return 0;
	return histogram_add(&spans[SPAN_Q2C], time_between(bio->queued_ns, bio->ended_ns));
}

static inline int spans_add_merges(struct histogram *spans, const struct request *request)
{
	int result = 0;

	for (const struct part *part = request->parts; part; part = part->next) {
		if (part->merged_ns == TIME_ABSENT)
			continue;
		result |= histogram_add(&spans[SPAN_Q2M],
					time_between(part->bio->queued_ns, part->merged_ns));
		result |= histogram_add(&spans[SPAN_M2D],
					time_between(part->merged_ns, request->issued_ns));
	}
	return result;
}

static inline int spans_add_stages(struct histogram *spans, const struct request *request)
{
	int64_t allocated_ns = request->allocated_ns, inserted_ns = request->inserted_ns;
	int64_t issued_ns = request->issued_ns;
	int result =
		histogram_add(&spans[SPAN_Q2G], time_between(request->queued_ns, allocated_ns));

	/* An I after the first D belongs to a requeue. */
	if (inserted_ns == TIME_ABSENT || (issued_ns != TIME_ABSENT && issued_ns < inserted_ns)) {
		result |= histogram_add(&spans[SPAN_G2D], time_between(allocated_ns, issued_ns));
	} else {
		result |= histogram_add(&spans[SPAN_G2I], time_between(allocated_ns, inserted_ns));
		result |= histogram_add(&spans[SPAN_I2D], time_between(inserted_ns, issued_ns));
	}
	result |= histogram_add(&spans[SPAN_D2C],
				time_between(request->last_issued_ns, request->data_done_ns));
	if (request->back_merges || request->front_merges)
		result |= spans_add_merges(spans, request);
	return result;
}

static inline int spans_add_request(struct histogram *spans, const struct request *request)
{
	int result;

	if (request->outcome == OUTCOME_LOST)
		return 0;
	result = histogram_add(&spans[SPAN_SERVICE], request->service_ns);
	if (!op_has_bios(request->op))
		return result;
	result |= histogram_add(&spans[SPAN_TOTAL], request->total_ns);
	result |= histogram_add(&spans[SPAN_QUEUE], request->queue_ns);
	result |= histogram_add(&spans[SPAN_FLUSH], request->flush_ns);
	return result | spans_add_stages(spans, request);
}
