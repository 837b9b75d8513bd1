/* Says in one sentence why a request took as long as it did. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "analyze/views/explain/detail.h"
#include "analyze/views/findings/wording.h"

#define CROWD 3       /* other requests in the device, on average, that may have slowed it */
#define SLOW_FACTOR 2 /* times the median */

static void say(struct request_verdict *verdict, const char *format, ...) PRINTF_LIKE(2, 3);

static void say(struct request_verdict *verdict, const char *format, ...)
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
	const struct process *program = competition->largest ? competition->largest->program : NULL;

	if (competition->largest_ns <= competition->all_ns / 2) {
		say(verdict, "requests of several programs");
	} else if (!program) {
		say(verdict, "cache flushes");
	} else if (!process_is_known(program)) {
		say(verdict, "other requests");
	} else if (program == detail->program) {
		say(verdict, "other requests of %s itself", program_title(program).text);
	} else {
		say(verdict, "requests of %s", program_title(program).text);
		verdict->culprit = program;
	}
}

static void blame_queue(struct request_verdict *verdict, const struct request_detail *detail)
{
	const struct request *request = &detail->request;
	struct competition competition = find_competition(&detail->around, true);

	verdict->where = "queue";
	say(verdict, "waited in the queue for %s of its %s",
	    format_duration(request->queue_ns).text, format_duration(request->total_ns).text);
	if (request->requeues) {
		say(verdict, ", after the driver handed it back %s",
		    say_count(request->requeues, "time").text);
	} else if (competition.all_ns >= request->queue_ns / 2.0) {
		say(verdict, " while the device mostly served ");
		name_competition(verdict, detail, &competition);
	} else if (!detail->around.is_partial) {
		say(verdict,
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
		say(verdict,
		    "was held by the device for %s without completing, until the kernel sent it "
		    "again; the retry took %s",
		    format_duration(held_ns - last_try_ns).text, format_duration(last_try_ns).text);
		return;
	}
	say(verdict, "spent %s in the device", format_duration(held_ns).text);
	if (detail->around.is_partial)
		return;
	if (!competition.all_ns) {
		say(verdict, ", which had nothing else to do");
	} else if (silence_ns >= held_ns / 2 && silence_ns >= HURTFUL_NS) {
		say(verdict, ", which completed nothing for %s", format_duration(silence_ns).text);
	} else if (competition.all_ns >= CROWD * (double)held_ns) {
		say(verdict, ", alongside %s others on average, mostly ",
		    say_number(competition.all_ns / held_ns).text);
		name_competition(verdict, detail, &competition);
	} else {
		say(verdict, ", which had little else in hand and completed %s meanwhile",
		    say_count(detail->around.completions, "other request").text);
	}
}

static void blame_flush(struct request_verdict *verdict, const struct request_detail *detail)
{
	const struct overlapping *flushes = &detail->around.overlaps[OVERLAP_FLUSH];

	verdict->where = "flush";
	say(verdict, "waited for the device to flush its cache for %s of its %s",
	    format_duration(detail->request.flush_ns).text,
	    format_duration(detail->request.total_ns).text);
	if (flushes->count > 1)
		say(verdict, ", through %s", say_count(flushes->count, "flush").text);
}

/* Returns the lowest request of the branch that ended last. */
static const struct request_summary *decisive_lower(const struct request_detail *detail)
{
	const struct stack_layer *lowest = NULL;

	for (const struct stack_layer *layer = detail->layers;
	     layer < detail->layers + detail->layer_count; layer++) {
		if (lowest && layer->level <= lowest->level)
			break;
		if (layer->level > 0)
			lowest = layer;
	}
	return lowest ? &lowest->summary : NULL;
}

static void blame_layers(struct request_verdict *verdict, const struct request_detail *detail)
{
	const struct request_summary *lower = decisive_lower(detail);
	int64_t total_ns = detail->request.total_ns;
	int64_t lower_ns = lower ? MIN(lower->ended_ns - lower->began_ns, total_ns) : 0;

	say(verdict, "took %s", format_duration(total_ns).text);
	if (!lower) {
		say(verdict, ", and the trace cannot tell queue from device on %s",
		    device_title(detail->request.device));
	} else if (lower_ns < total_ns / 2) {
		say(verdict, ", mostly above %s, where its last part took only %s",
		    device_title(lower->device), format_duration(lower_ns).text);
	} else {
		verdict->where = "below";
		say(verdict, ", %s of it as request %" PRIu64 " on %s",
		    format_duration(lower_ns).text, lower->id, device_title(lower->device));
		if (lower->queue_ns != TIME_ABSENT)
			say(verdict, ", mostly in that %s",
			    lower->queue_ns > lower->service_ns ? "device's queue" : "device");
	}
}

static void judge_completed(struct request_verdict *verdict, const struct request_detail *detail)
{
	const struct request *request = &detail->request;

	if (request_latency(request) == TIME_ABSENT)
		say(verdict, "completed, but its start is not in the trace");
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

static bool was_ordinary(const struct request_detail *detail)
{
	int64_t latency_ns = request_latency(&detail->request);
	int64_t usual_ns = detail->program_median_ns != TIME_ABSENT ? detail->program_median_ns
								    : detail->median_ns;

	return latency_ns != TIME_ABSENT && latency_ns <= SLOW_FACTOR * usual_ns &&
	       !is_slower_than(HURTFUL_NS, latency_ns, detail->request.sectors);
}

struct request_verdict detail_verdict(const struct request_detail *detail)
{
	const struct request *request = &detail->request;
	struct request_verdict verdict = { 0 };

	if (request->outcome == OUTCOME_LOST) {
		say(&verdict, "Its later events are missing from the trace; it was last seen %s",
		    request_whereabouts(request));
	} else if (request->outcome == OUTCOME_UNFINISHED) {
		say(&verdict, "It was still %s when the trace ended, after %s",
		    request_whereabouts(request), format_duration(request_waited(request)).text);
	} else {
		if (request->error)
			say(&verdict, "It failed with %s, and ", say_errno(request->error).text);
		else
			say(&verdict,
			    was_ordinary(detail) ? "It was not unusually slow: it " : "It ");
		judge_completed(&verdict, detail);
	}
	say(&verdict, ".");
	return verdict;
}
