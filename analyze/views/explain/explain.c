#include <stdlib.h>

#include "analyze/views/explain/detail.h"
#include "analyze/views/findings/wording.h"
#include "render/tree.h"

struct steps {
	struct step {
		const char *event;
		int64_t time_ns;
		const char *then; /* NULL if it stays where it was */
	} list[MAX_DETAIL_RETRIES + 10];
	size_t count;
};

/* Steps at one moment stay in the order in which they were added. */
static void add_step(struct steps *steps, const char *event, int64_t time_ns, const char *then)
{
	size_t at = steps->count;

	if (time_ns == TIME_ABSENT)
		return;
	for (; at && steps->list[at - 1].time_ns > time_ns; at--)
		steps->list[at] = steps->list[at - 1];
	steps->list[at] = (struct step){ event, time_ns, then };
	steps->count++;
}

static void add_retries(struct steps *steps, const struct request_detail *detail)
{
	int64_t issued_ns = detail->request.issued_ns;

	for (size_t i = 0; i < detail->around.retry_step_count; i++) {
		const struct retry_step *step = &detail->around.retry_steps[i];

		add_step(steps, step->is_issue ? "reissued" : "requeued", step->time_ns,
			 step->is_issue ? "device" : "queue");
		if (step->is_issue)
			issued_ns = step->time_ns;
	}
	if (issued_ns != detail->request.last_issued_ns)
		add_step(steps, "reissued", detail->request.last_issued_ns, "device");
}

static void add_steps(struct steps *steps, const struct request_detail *detail)
{
	const struct request *request = &detail->request;
	bool knows_issues = device_saw(request->device, EVENT_ISSUE);
	bool preflushes = request->preflushed_ns != TIME_ABSENT;

	add_step(steps, "queued", request->queued_ns, knows_issues ? "queue" : "unknown");
	add_step(steps, "allocated", request->allocated_ns, preflushes ? "flush" : NULL);
	if (request->sectors)
		add_step(steps, "preflushed", request->preflushed_ns, "queue");
	add_step(steps, "inserted", request->inserted_ns, NULL);
	add_step(steps, "merged", detail->last_merge_ns, NULL);
	add_step(steps, "issued", request->issued_ns, "device");
	add_retries(steps, detail);
	if (request->stage == STAGE_FLUSHING)
		add_step(steps, "written", request->data_done_ns, "flush");
	add_step(steps, outcome_names[request->outcome], request->ended_ns, NULL);
}

static json_t *describe_timeline(const struct request_detail *detail)
{
	struct steps steps = { .count = 0 };
	json_t *array = json_array();
	const char *then = "queue";

	add_steps(&steps, detail);
	for (size_t i = 0; i < steps.count; i++) {
		const struct step *step = &steps.list[i];

		then = step->then ? step->then : then;
		tree_append(&array, json_pack("{ss so ss?}", "event", step->event, "time_ns",
					      measure_json(step->time_ns), "then",
					      i + 1 < steps.count ? then : NULL));
	}
	return array;
}

static const struct party *if_known(const struct party *party)
{
	return party && party->is_known ? party : NULL;
}

static json_t *describe_bio(const struct member_bio *member)
{
	static const char *const joined_names[] = { "first", "back", "front", "silent" };
	const struct tree_member members[] = {
		{ "sector", count_json(member->part.sector) },
		{ "sectors", count_json(member->part.sectors) },
		{ "whole_sectors", count_json(member->bio.sectors) },
		{ "pid", count_json(member->bio.process->pid) },
		{ "process", name_json(member->bio.process->name) },
		{ "queued_ns", measure_json(member->bio.queued_ns) },
		{ "joined", json_string(joined_names[member->part.joined]) },
		{ "merged_ns", measure_json(member->part.merged_ns) },
	};

	return tree_object_of(members);
}

static json_t *describe_bios(const struct request_detail *detail)
{
	json_t *bios = json_array();

	for (size_t i = 0; i < detail->member_count; i++)
		tree_append(&bios, describe_bio(&detail->members[i]));
	return bios;
}

/* `summary` is NULL for a device that the request passed but that was not traced. */
static json_t *describe_layer(const struct device *device, int level,
			      const struct request_summary *summary)
{
	const struct tree_member members[] = {
		{ "level", json_integer(level) },
		{ "device", json_string(device->label) },
		{ "device_name", name_json(device->name) },
		{ "id", summary ? count_json(summary->id) : json_null() },
		{ "sector", summary ? count_json(summary->sector) : json_null() },
		{ "total_ns", measure_json(summary && summary->kind != SUMMARY_UNFINISHED
						   ? summary->ended_ns - summary->began_ns
						   : TIME_ABSENT) },
		{ "queue_ns", measure_json(summary ? summary->queue_ns : TIME_ABSENT) },
		{ "service_ns", measure_json(summary ? summary->service_ns : TIME_ABSENT) },
	};

	return tree_object_of(members);
}

static json_t *describe_own_layer(const struct request *request, int level)
{
	struct request_summary own = {
		.id = request->id,
		.sector = request->sector,
		.began_ns = request_start_ns(request),
		.ended_ns = request->ended_ns,
		.queue_ns = request->queue_ns,
		.service_ns = request->service_ns,
		.kind = request_latency(request) == TIME_ABSENT ? SUMMARY_UNFINISHED
								: SUMMARY_COMPLETED,
	};

	return describe_layer(request->device, level, &own);
}

static json_t *describe_stack(const struct request_detail *detail)
{
	const struct origin *origin = &detail->request.origin;
	const struct stack_layer *layer = detail->layers, *end = layer + detail->layer_count;
	json_t *stack = json_array();
	int level = 0;

	for (; layer < end && layer->level < 0; layer++)
		tree_append(&stack,
			    describe_layer(layer->summary.device, level++, &layer->summary));
	if (!level && origin->upper)
		tree_append(&stack, describe_layer(origin->upper, level++, NULL));
	if (origin->partition)
		tree_append(&stack, describe_layer(origin->partition, level++, NULL));
	tree_append(&stack, describe_own_layer(&detail->request, level));
	for (; layer < end; layer++)
		tree_append(&stack, describe_layer(layer->summary.device, level + layer->level,
						   &layer->summary));
	return stack;
}

static json_t *describe_competitor(const struct request_detail *detail,
				   const struct competitor *competitor, const char *kind)
{
	const struct request *request = &detail->request;
	bool wait_is_known =
		request->outcome != OUTCOME_COMPLETED || request->queue_ns != TIME_ABSENT;
	const struct tree_member members[] = {
		{ "kind", json_string(kind) },

		{ "ahead", count_json(competitor->ahead) },
		{ "overtook", count_json(competitor->overtook) },
		{ "wait_ns",
		  measure_json(wait_is_known ? whole(detail_wait_behind(detail, competitor))
					     : TIME_ABSENT) },
	};
	json_t *object = tree_object_of(members);

	party_put(&object, "process", if_known(competitor->party));
	return object;
}

static int by_importance(const void *first, const void *second)
{
	const struct competitor *one = first, *other = second;

	if (one->while_queued_ns != other->while_queued_ns)
		return COMPARE(other->while_queued_ns, one->while_queued_ns);
	return COMPARE(other->while_served_ns, one->while_served_ns);
}

static bool went_first(const struct competitor *competitor)
{
	return competitor->ahead || competitor->overtook;
}

static json_t *describe_neighbours(const struct request_detail *detail)
{
	struct surroundings around = detail->around;
	json_t *neighbours = json_array();

	qsort(around.competitors, around.competitor_count, sizeof(*around.competitors),
	      by_importance);
	for (const struct competitor *competitor = around.competitors;
	     competitor < around.competitors + around.competitor_count; competitor++)
		if (went_first(competitor))
			tree_append(&neighbours,
				    describe_competitor(detail, competitor,
							competitor->party ? "process" : "flushes"));
	if (went_first(&around.others))
		tree_append(&neighbours, describe_competitor(detail, &around.others, "others"));
	return neighbours;
}

static json_t *describe_overlaps(const struct surroundings *around)
{
	static const char *const kinds[OVERLAP_KINDS] = { "flush", "discard", "requeue" };
	json_t *overlaps = json_array();

	for (int kind = 0; kind < OVERLAP_KINDS; kind++) {
		const struct overlapping *overlap = &around->overlaps[kind];
		const struct request_summary *longest = &overlap->longest;

		if (overlap->count)
			tree_append(&overlaps, json_pack("{ss so so so so}", "kind", kinds[kind],
							 "count", count_json(overlap->count), "id",
							 count_json(longest->id), "start_ns",
							 measure_json(longest->began_ns), "end_ns",
							 measure_json(longest->ended_ns)));
	}
	return overlaps;
}

static json_t *describe_detail(const struct request_detail *detail, const struct trace_info *info)
{
	const struct request *request = &detail->request;
	struct request_verdict verdict = detail_verdict(detail, info);
	/* A dm or md device has no queue, so what was ahead of its request is on the disk beneath.
	 */
	struct request_detail queued =
		detail_waited_below(detail) ? detail_of_lower(detail) : *detail;
	const struct tree_member members[] = {
		{ "id", count_json(request->id) },
		{ "merged_id", detail->asked_id ? count_json(detail->asked_id) : json_null() },
		{ "device", json_string(request->device->label) },
		{ "device_name", name_json(request->device->name) },
		{ "op", json_string(op_names[request->op]) },
		{ "sector", count_json(request->sector) },
		{ "sectors", count_json(request->sectors) },
		{ "pid", count_json(request->process->pid) },
		{ "process", name_json(request->process->name) },
		{ "file", name_json(detail->file) },
		{ "description", json_string(say_request(request, detail->party).text) },
		{ "state", json_string(outcome_names[request->outcome]) },
		{ "errno", name_json(request->error ? say_error(request).text : NULL) },
		{ "start_ns", measure_json(request_start_ns(request)) },
		{ "end_ns", measure_json(request->ended_ns) },
		{ "total_ns", measure_json(request->total_ns) },
		{ "queue_ns", measure_json(request->queue_ns) },
		{ "service_ns", measure_json(request->service_ns) },
		{ "flush_ns", measure_json(request->flush_ns) },
		{ "median_ns", measure_json(detail->median_ns) },
		{ "process_median_ns", measure_json(detail->party_median_ns) },
		{ "verdict", json_string(verdict.sentence) },
		{ "where", name_json(verdict.where) },
		{ "held_by", name_json(verdict.held_by) },
		{ "attribution", name_json(basis_names[detail->basis]) },
		{ "requeues", count_json(request->requeues) },
		{ "merges", count_json(request_merges(request)) },
		{ "queued_on_arrival", request->device->has_requests
					       ? count_json(request->queued_on_arrival)
					       : json_null() },
		{ "in_device_on_arrival", request->device->has_requests
						  ? count_json(request->in_device_on_arrival)
						  : json_null() },
		{ "timeline", describe_timeline(detail) },
		{ "bio_count", count_json(request->bios) },
		{ "bios", describe_bios(detail) },
		{ "stack", describe_stack(detail) },
		{ "neighbours", describe_neighbours(&queued) },
		{ "neighbours_device", json_string(queued.request.device->label) },
		{ "neighbours_device_name", name_json(queued.request.device->name) },
		{ "has_queue", json_boolean(queued.request.device->has_requests) },
		{ "overlaps", describe_overlaps(&queued.around) },
		{ "partial", json_boolean(detail->around.is_partial) },
	};
	json_t *object = tree_object_of(members);

	party_put(&object, "owner", if_known(detail->party));
	party_put(&object, "culprit", if_known(verdict.culprit));
	return object;
}

json_t *explain_describe(const struct explain_collector *collector, const struct trace_info *info)
{
	struct ranking details;
	json_t *requests = collector_snapshot(collector, &details) ? NULL : json_array();

	for (size_t i = 0; requests && i < details.count; i++)
		tree_append(&requests, describe_detail(details.places[i].item, info));
	ranking_free(&details);
	return json_pack("{si s{so si} so so}", "schema", EXPLAIN_SCHEMA, "trace", "wall_zero_ns",
			 measure_json(info->totals->wall_zero_ns), "utc_offset_s",
			 info_utc_offset(info), "requests", requests, "warnings",
			 warnings_json(info->warnings));
}
