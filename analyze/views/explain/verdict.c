/* Says in one sentence why a request took as long as it did. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "analyze/views/explain/detail.h"
#include "analyze/views/findings/finding.h"

#define CROWD 3 /* other requests in the device, on average, that may have slowed it */
#define FAST_FACTOR 3
#define SLOW_FACTOR 2 /* times the median */

static void append(struct request_verdict *verdict, const char *format, ...) PRINTF_LIKE(2, 3);

static void append(struct request_verdict *verdict, const char *format, ...)
{
	size_t length = strlen(verdict->sentence);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(verdict->sentence + length, sizeof(verdict->sentence) - length, format,
		  arguments);
	va_end(arguments);
}

/* The service time of other requests during one part of the explained request's life. */
struct competition {
	const struct competitor *largest; /* NULL if there was none */
	double largest_ns, all_ns;
};

static struct competition find_competition(const struct surroundings *around, bool while_queued)
{
	struct competition competition = { .all_ns = while_queued
							     ? around->others.while_queued_ns
							     : around->others.while_served_ns };

	for (size_t i = 0; i < around->competitor_count; i++) {
		const struct competitor *competitor = &around->competitors[i];
		double served_ns =
			while_queued ? competitor->while_queued_ns : competitor->while_served_ns;

		competition.all_ns += served_ns;
		if (served_ns > competition.largest_ns) {
			competition.largest = competitor;
			competition.largest_ns = served_ns;
		}
	}
	return competition;
}

static void name_competition(struct request_verdict *verdict, const struct request_detail *detail,
			     const struct competition *competition)
{
	const struct party *party = competition->largest ? competition->largest->party : NULL;

	if (competition->largest_ns <= competition->all_ns / 2) {
		append(verdict, "requests of several programs");
	} else if (!party) {
		append(verdict, "cache flushes");
	} else if (!party->is_known) {
		append(verdict, "other requests");
	} else if (party == detail->party) {
		append(verdict, "other requests of %s itself", party_title(party).text);
	} else {
		append(verdict, "requests of %s", party_title(party).text);
		verdict->culprit = party;
	}
}

static void blame_queue(struct request_verdict *verdict, const struct request_detail *detail)
{
	const struct request *request = &detail->request;
	struct competition competition = find_competition(&detail->around, true);

	verdict->where = "queue";
	append(verdict, "waited in the queue for %s of its %s",
	       format_duration(request->queue_ns).text, format_duration(request->total_ns).text);
	if (request->requeues) {
		append(verdict, ", after the driver handed it back %s",
		       say_count(request->requeues, "time").text);
	} else if (competition.all_ns >= request->queue_ns / 2.0) {
		append(verdict, " while the device mostly served ");
		name_competition(verdict, detail, &competition);
	} else if (!detail->around.is_partial) {
		append(verdict,
		       " though the device was mostly idle, which suggests a plug, a throttle "
		       "or the scheduler");
	}
}

static void blame_device(struct request_verdict *verdict, const struct request_detail *detail,
			 int64_t held_ns)
{
	const struct request *request = &detail->request;
	struct competition competition = find_competition(&detail->around, false);
	int64_t last_try_ns = request->data_done_ns - request->last_issued_ns;
	int64_t silence_ns = detail_silence(detail);

	verdict->where = "device";
	if (request->issued_ns != request->last_issued_ns && last_try_ns < held_ns / 2) {
		append(verdict,
		       "was held by the device for %s without completing, until the kernel sent it "
		       "again; the retry took %s",
		       format_duration(held_ns - last_try_ns).text,
		       format_duration(last_try_ns).text);
		return;
	}
	append(verdict, "spent %s in the device", format_duration(held_ns).text);
	if (detail->around.is_partial)
		return;
	if (!competition.all_ns) {
		append(verdict, ", which had nothing else to do");
	} else if (silence_ns >= held_ns / 2 && silence_ns >= HURTFUL_NS) {
		append(verdict, ", which completed nothing for %s",
		       format_duration(silence_ns).text);
	} else if (competition.all_ns >= CROWD * (double)held_ns) {
		append(verdict, ", alongside %s others on average, mostly ",
		       say_number(competition.all_ns / held_ns).text);
		name_competition(verdict, detail, &competition);
	} else {
		append(verdict, ", which had little else in hand and completed %s meanwhile",
		       say_count(detail->around.completions, "other request").text);
	}
}

static void blame_flush(struct request_verdict *verdict, const struct request_detail *detail)
{
	const struct overlapping *flushes = &detail->around.overlaps[OVERLAP_FLUSH];

	verdict->where = "flush";
	append(verdict, "waited for the device to flush its cache for %s of its %s",
	       format_duration(detail->request.flush_ns).text,
	       format_duration(detail->request.total_ns).text);
	if (flushes->count > 1)
		append(verdict, ", through %s", say_count(flushes->count, "flush").text);
}

static void judge_completed(struct request_verdict *verdict, const struct request_detail *detail);

static void blame_lower(struct request_verdict *verdict, const struct request_detail *detail)
{
	struct request_detail lower = detail_of_lower(detail);

	append(verdict, " as request %" PRIu64 " on %s", lower.request.id,
	       device_title(lower.request.device));
	if (lower.request.outcome == OUTCOME_UNFINISHED) {
		append(verdict, ", which was %s", request_whereabouts(&lower.request));
	} else if (lower.request.service_ns != TIME_ABSENT) {
		append(verdict, ". There it ");
		judge_completed(verdict, &lower);
	}
	verdict->where = "below";
}

static void blame_layers(struct request_verdict *verdict, const struct request_detail *detail)
{
	const struct device *device = detail->request.device;
	int64_t total_ns = detail->request.total_ns;
	struct label lower_time = format_duration(MIN(detail->lower.total_ns, total_ns));

	append(verdict, "took %s", format_duration(total_ns).text);
	if (!detail->lower.id) {
		append(verdict, ", and the trace cannot tell queue from device on %s",
		       device_title(device));
	} else if (detail->lower.total_ns < total_ns / 2) {
		append(verdict, ", mostly above %s, where its last part took only %s",
		       device_title(detail->lower.device), lower_time.text);
	} else {
		append(verdict, ", %s of it", lower_time.text);
		blame_lower(verdict, detail);
	}
}

static void judge_completed(struct request_verdict *verdict, const struct request_detail *detail)
{
	const struct request *request = &detail->request;

	if (request_latency(request) == TIME_ABSENT)
		append(verdict, "completed, but its start is not in the trace");
	else if (request->flush_ns > MAX(request->queue_ns, request->service_ns) &&
		 request->total_ns != TIME_ABSENT)
		blame_flush(verdict, detail);
	else if (request->queue_ns > request->service_ns)
		blame_queue(verdict, detail);
	else if (request->service_ns != TIME_ABSENT)
		blame_device(verdict, detail, request->service_ns);
	else
		blame_layers(verdict, detail);
}

static void name_hold(struct request_verdict *verdict, const struct request *request,
		      const struct trace_info *info)
{
	const struct hold_words *words =
		&hold_words[find_hold(info, request->device, request->op != OP_READ,
				      request->queued_on_arrival + request->in_device_on_arrival)];

	if (!words->name || allocation_time(request) <= request_waited(request) / 2)
		return;
	verdict->held_by = words->name;
	append(verdict, " For %s of that it was %s.",
	       format_duration(allocation_time(request)).text, words->phrase);
}

/* Returns the same I/O on another member of the array, if that was far faster; or NULL. */
static const struct request_summary *faster_member(const struct request_detail *detail)
{
	int level = 0;

	for (size_t i = 0; detail_waited_below(detail) && i < detail->layer_count; i++) {
		const struct request_summary *other = &detail->layers[i].summary;

		if (other->id == detail->lower.id)
			level = detail->layers[i].level;
		else if (level && detail->layers[i].level == level &&
			 other->device != detail->lower.device &&
			 other->kind != SUMMARY_UNFINISHED &&
			 other->ended_ns - other->began_ns <
				 (detail->lower.total_ns - NS_PER_MS) / FAST_FACTOR)
			return other;
	}
	return NULL;
}

static bool was_ordinary(const struct request_detail *detail)
{
	int64_t latency_ns = request_latency(&detail->request);
	int64_t usual_ns = detail->party_median_ns != TIME_ABSENT ? detail->party_median_ns
								  : detail->median_ns;

	return latency_ns != TIME_ABSENT && !faster_member(detail) &&
	       latency_ns <= SLOW_FACTOR * usual_ns &&
	       !is_slower_than(HURTFUL_NS, latency_ns, detail->request.sectors);
}

struct request_verdict detail_verdict(const struct request_detail *detail,
				      const struct trace_info *info)
{
	const struct request *request = &detail->request;
	const struct request_summary *faster = faster_member(detail);
	struct request_verdict verdict = { 0 };

	if (request->outcome == OUTCOME_LOST) {
		append(&verdict, "Its later events are missing from the trace; it was last seen %s",
		       request_whereabouts(request));
	} else if (request->outcome == OUTCOME_UNFINISHED) {
		append(&verdict, "It was still %s when the trace ended, after %s",
		       request_whereabouts(request), format_duration(request_waited(request)).text);
		if (detail_waited_below(detail)) {
			append(&verdict, ",");
			blame_lower(&verdict, detail);
		}
	} else {
		if (request->error)
			append(&verdict, "It failed with %s, and ", say_error(request).text);
		else
			append(&verdict,
			       was_ordinary(detail) ? "It was not unusually slow: it " : "It ");
		judge_completed(&verdict, detail);
	}
	append(&verdict, ".");
	if (faster)
		append(&verdict, " Its part on %s took only %s.", device_title(faster->device),
		       format_duration(faster->ended_ns - faster->began_ns).text);
	name_hold(&verdict, request, info);
	return verdict;
}
