/*
 * Collects the details in one pass and bounded memory, although the slowest requests are not known
 * until the end. It logs a summary of each recent request. Before older summaries are dropped, they
 * are applied to the slowest requests so far, and to the oldest in flight, which may yet be slower.
 */
#include <stdlib.h>
#include <string.h>

#include "analyze/stats/histogram.h"
#include "analyze/views/explain/detail.h"
#include "analyze/views/files/files.h"
#include "base/array.h"

/* Latency by device and operation, over all programs and for each of the first few. */
struct medians {
	struct map histograms;
};

#define MAX_HISTOGRAMS 512 /* beyond this, only devices get new ones */
#define MIN_REQUESTS 3

static uint64_t median_key(const struct request *request, const struct party *party)
{
	uint64_t who = party ? party->index + 1 : 0;

	return (who << 32) + (uint64_t)request->device->index * OP_COUNT + request->op;
}

static int add_latency(struct medians *medians, const struct request *request,
		       const struct party *party)
{
	uint64_t key = median_key(request, party);
	struct histogram *histogram = map_get(&medians->histograms, key);

	if (!histogram && party && medians->histograms.count >= MAX_HISTOGRAMS)
		return 0;
	if (!histogram)
		histogram = map_get_or_add(&medians->histograms, key, sizeof(*histogram));
	return histogram ? histogram_add(histogram, request_latency(request)) : -ENOMEM;
}

static int medians_add(struct medians *medians, const struct request *request,
		       const struct party *party)
{
	return add_latency(medians, request, NULL) | add_latency(medians, request, party);
}

/* The median of similar requests, by `program` unless that is NULL. Absent if there are too few. */
static int64_t medians_get(const struct medians *medians, const struct request *request,
			   const struct party *party)
{
	const struct histogram *histogram =
		map_get(&medians->histograms, median_key(request, party));

	return histogram && histogram->count >= MIN_REQUESTS ? histogram_percentile(histogram, 50)
							     : TIME_ABSENT;
}

static void free_histogram(void *histogram)
{
	histogram_free(histogram);
	free(histogram);
}

static void medians_free(struct medians *medians)
{
	map_free(&medians->histograms, free_histogram);
}

#define KEPT_SUMMARIES 32768 /* older ones are dropped once the log has twice as many */
#define SPARE_CANDIDATES 32  /* on each device, beyond the number of details wanted */

/* A request that was still in flight when older summaries were dropped. */
struct candidate {
	struct surroundings around;
	uint64_t round; /* the latest in which it was still among the oldest */
};

struct explain_collector {
	const struct trace_info *info;
	uint64_t asked_id;
	uint64_t id;         /* the same, or the request that it was merged into */
	const uint64_t *ids; /* sorted; if set, these are wanted and no others */
	size_t id_count;
	struct ranking details;
	struct map candidates; /* by id */
	struct attributor attributor;
	struct medians medians;
	uint64_t round;
	int64_t forgotten_ns; /* when the last dropped summary ended */
	struct request_summary *log;
	size_t logged, capacity;
};

static int compare_ids(const void *one, const void *other)
{
	return COMPARE(*(const uint64_t *)one, *(const uint64_t *)other);
}

static bool is_listed(const struct explain_collector *collector, const struct request *request)
{
	return bsearch(&request->id, collector->ids, collector->id_count, sizeof(request->id),
		       compare_ids);
}

static bool is_wanted(const struct explain_collector *collector, const struct request *request)
{
	return collector->ids ? is_listed(collector, request)
			      : filter_selects_request(&collector->info->filter, request);
}

static bool may_be_wanted(const struct explain_collector *collector, const struct request *request)
{
	return collector->ids ? is_listed(collector, request)
			      : filter_selects_io(&collector->info->filter, request->device,
						  &request->origin, request->process, request->op);
}

static void apply_to_details(const struct explain_collector *collector,
			     const struct ranking *details, struct summary_range leaving)
{
	struct summary_range all = { collector->log, collector->log + collector->logged };
	int64_t earliest_ns = INT64_MAX;

	for (const struct request_summary *summary = leaving.first; summary < leaving.end;
	     summary++)
		earliest_ns = MIN(earliest_ns, summary->began_ns);
	for (size_t i = 0; i < details->count; i++) {
		struct request_detail *detail = details->places[i].item;

		if (!detail->has_looked_below)
			detail_look_below(detail, all);
		if (detail->request.ended_ns < earliest_ns)
			continue;
		surroundings_absorb(&detail->around, &detail->request, leaving);
		detail_look_above(detail, leaving);
	}
}

static int apply_to_candidates(struct explain_collector *collector,
			       const struct device_snapshot *device, struct summary_range leaving)
{
	size_t room = collector->details.limit + SPARE_CANDIDATES;

	for (const struct request *request = device->requests;
	     request < device->requests + device->count && room &&
	     request_start_ns(request) <= leaving.end[-1].ended_ns;
	     request++) {
		struct candidate *candidate;

		if (!may_be_wanted(collector, request))
			continue;
		candidate = map_get_or_add(&collector->candidates, request->id, sizeof(*candidate));
		if (!candidate)
			return -ENOMEM;
		if (!candidate->round)
			candidate->around.is_partial =
				request_start_ns(request) < collector->forgotten_ns;
		candidate->round = collector->round;
		surroundings_absorb(&candidate->around, request, leaving);
		room--;
	}
	return 0;
}

static bool is_still_candidate(void *collector, void *candidate)
{
	return ((struct candidate *)candidate)->round ==
	       ((struct explain_collector *)collector)->round;
}

static int64_t snapshot_due_ns(const void *view)
{
	const struct explain_collector *collector = view;

	return collector->logged >= 2 * KEPT_SUMMARIES ? 0 : INT64_MAX;
}

static int drop_older_summaries(void *view, const struct snapshot *in_flight)
{
	struct explain_collector *collector = view;
	struct summary_range leaving = { collector->log,
					 collector->log + collector->logged - KEPT_SUMMARIES };

	collector->round++;
	apply_to_details(collector, &collector->details, leaving);
	for (size_t i = 0; i < in_flight->device_count; i++)
		if (apply_to_candidates(collector, &in_flight->devices[i], leaving))
			return -ENOMEM;
	map_sweep(&collector->candidates, is_still_candidate, free, collector);
	collector->forgotten_ns = leaving.end[-1].ended_ns;
	collector->logged = KEPT_SUMMARIES;
	memmove(collector->log, leaving.end, collector->logged * sizeof(*collector->log));
	return 0;
}

static int log_summary(struct explain_collector *collector, const struct request *request,
		       const struct party *party, enum summary_kind kind, uint64_t upper_id)
{
	bool is_retry = kind == SUMMARY_REQUEUE || kind == SUMMARY_REISSUE;

	if (array_reserve(collector->log, collector->capacity, collector->logged + 1))
		return -ENOMEM;
	collector->log[collector->logged++] = (struct request_summary){
		.id = request->id,
		.upper_id = upper_id,
		.sector = request->sector,
		.began_ns = request_start_ns(request),
		.ended_ns = is_retry ? request->last_event_ns : request->ended_ns,
		.issued_ns = request->last_issued_ns,
		.queue_ns = request->queue_ns,
		.service_ns = request->service_ns,
		.device = request->device,
		.party = party,
		.sectors = request->sectors,
		.op = request->op,
		.kind = kind,
	};
	return 0;
}

static int log_ending(struct explain_collector *collector, const struct request *request,
		      const struct party *party)
{
	uint64_t upper_id = request->origin.upper_id;

	if (log_summary(collector, request, party,
			request->outcome == OUTCOME_COMPLETED ? SUMMARY_COMPLETED
							      : SUMMARY_UNFINISHED,
			upper_id))
		return -ENOMEM;
	for (const struct part *part = request->parts; part; part = part->next) {
		uint64_t next_id = part->bio->origin.upper_id;

		if (next_id != upper_id && next_id != request->origin.upper_id &&
		    log_summary(collector, request, party, SUMMARY_LINK, next_id))
			return -ENOMEM;
		upper_id = next_id;
	}
	return 0;
}

static int consider(struct explain_collector *collector, const struct request *request,
		    const struct attribution *owner)
{
	int64_t waited_ns = request_waited(request);
	const struct candidate *candidate;
	struct request_detail *detail;

	if (!ranking_admits(&collector->details, waited_ns) || !is_wanted(collector, request) ||
	    (waited_ns == TIME_ABSENT && !collector->ids))
		return 0;
	detail = ranking_add(&collector->details, waited_ns);
	if (!detail)
		return -ENOMEM;
	candidate = map_get(&collector->candidates, request->id);
	detail_open(detail, request, candidate ? &candidate->around : NULL);
	if (!candidate)
		detail->around.is_partial = request_start_ns(request) < collector->forgotten_ns;
	detail->asked_id = collector->asked_id != collector->id ? collector->asked_id : 0;
	detail->file = request_file_path(collector->info, request);
	detail->party = owner->party;
	detail->basis = owner->basis;
	return 0;
}

static int request_ended(void *arg, const struct request *request)
{
	struct explain_collector *collector = arg;
	struct attribution owner;

	if (attribute(&collector->attributor, request, &owner) ||
	    medians_add(&collector->medians, request, owner.party))
		return -ENOMEM;
	/* A lost request has no known end, so it cannot be counted as a competitor. */
	if (request->outcome != OUTCOME_LOST && log_ending(collector, request, owner.party))
		return -ENOMEM;
	return consider(collector, request, &owner);
}

static int request_requeued(void *collector, const struct request *request)
{
	return log_summary(collector, request, NULL, SUMMARY_REQUEUE, 0);
}

static int request_issued(void *collector, const struct request *request)
{
	if (request->issued_ns == request->last_issued_ns)
		return 0;
	return log_summary(collector, request, NULL, SUMMARY_REISSUE, 0);
}

static int follow_merge(void *view, const struct record *record)
{
	struct explain_collector *collector = view;

	if (record->kind == RECORD_REQUEST_MERGED && record->link->id == collector->id)
		collector->id = record->link->other_id;
	return 0;
}

static int consume(void *view, const struct batch *batch)
{
	return batch_visit(batch, view,
			   (struct record_handlers){ .request_issued = request_issued,
						     .request_requeued = request_requeued,
						     .request_ended = request_ended,
						     .other = follow_merge,
						     .in_flight = drop_older_summaries });
}

const struct view_ops explain_ops = {
	.records = RECORD_BIT(REQUEST_ISSUED) | RECORD_BIT(REQUEST_REQUEUED) |
		   RECORD_BIT(REQUEST_ENDED) | RECORD_BIT(REQUEST_MERGED),
	.consume = consume,
	.snapshot_due_ns = snapshot_due_ns,
};

struct explain_collector *explain_create(const struct trace_info *info, uint64_t id, size_t slowest)
{
	struct explain_collector *collector = calloc(1, sizeof(*collector));

	if (!collector)
		return NULL;
	collector->info = collector->attributor.info = info;
	collector->asked_id = collector->id = id;
	collector->details =
		(struct ranking){ .limit = slowest, .item_bytes = sizeof(struct request_detail) };
	if (id)
		explain_select(collector, &collector->id, 1);
	return collector;
}

void explain_select(struct explain_collector *collector, const uint64_t *sorted_ids, size_t count)
{
	collector->ids = sorted_ids;
	collector->id_count = collector->details.limit = count;
}

int collector_snapshot(const struct explain_collector *collector, struct ranking *details)
{
	*details = collector->details;
	details->count = 0;
	details->capacity = collector->details.count + 1;
	details->places = calloc(details->capacity, sizeof(*details->places));
	if (!details->places)
		return -ENOMEM;
	for (; details->count < collector->details.count; details->count++) {
		struct heap_entry place = collector->details.places[details->count];
		struct request_detail *detail = malloc(sizeof(*detail));

		if (!detail)
			return -ENOMEM;
		*detail = *(const struct request_detail *)place.item;
		detail->median_ns = medians_get(&collector->medians, &detail->request, NULL);
		detail->party_median_ns =
			medians_get(&collector->medians, &detail->request, detail->party);
		place.item = detail;
		details->places[details->count] = place;
	}
	if (collector->logged)
		apply_to_details(collector, details,
				 (struct summary_range){ collector->log,
							 collector->log + collector->logged });
	ranking_sort(details);
	return 0;
}

void explain_free(struct explain_collector *collector)
{
	if (!collector)
		return;
	free(collector->log);
	ranking_free(&collector->details);
	map_free(&collector->candidates, free);
	attributor_free(&collector->attributor);
	medians_free(&collector->medians);
	free(collector);
}
