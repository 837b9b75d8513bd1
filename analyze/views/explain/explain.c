#include "analyze/views/explain/explain.h"

#include <inttypes.h>
#include <stdlib.h>

#include "analyze/stats/json.h"
#include "analyze/views/explain/inquest.h"
#include "analyze/views/explain/steps.h"
#include "analyze/views/explain/verdict.h"
#include "analyze/views/findings/evidence/programs.h"
#include "analyze/views/findings/wording.h"
#include "base/compare.h"

static json_t *describe_program(const struct process *program)
{
	return program && process_is_known(program) ? json_string(program_title(program).text)
						    : json_null();
}

static json_t *describe_bio(const struct member *member)
{
	static const char *const joined_names[] = { "first", "back", "front", "silent" };
	const struct json_member members[] = {
		{ "sector", json_count(member->part.sector) },
		{ "sectors", json_count(member->part.sectors) },
		{ "whole_sectors", json_count(member->bio.sectors) },
		{ "pid", json_count(member->bio.process->pid) },
		{ "process", json_name(member->bio.process->name) },
		{ "queued_ns", json_measure(member->bio.queued_ns) },
		{ "joined", json_string(joined_names[member->part.joined]) },
		{ "merged_ns", json_measure(member->part.merged_ns) },
	};

	return json_object_of(members);
}

static json_t *describe_bios(const struct dossier *dossier)
{
	json_t *bios = json_array();

	for (size_t i = 0; i < dossier->member_count; i++)
		json_append(&bios, describe_bio(&dossier->members[i]));
	return bios;
}

/* `passage` is NULL for a device that the request passed but that was not traced. */
static json_t *describe_layer(const struct device *device, int level, const struct passage *passage)
{
	const struct json_member members[] = {
		{ "level", json_integer(level) },
		{ "device", json_string(device->label) },
		{ "device_name", json_name(device->name) },
		{ "id", passage ? json_count(passage->id) : json_null() },
		{ "sector", passage ? json_count(passage->sector) : json_null() },
		{ "total_ns", json_measure(passage && passage->kind != PASSAGE_UNFINISHED
						   ? passage->ended_ns - passage->began_ns
						   : TIME_ABSENT) },
		{ "queue_ns", json_measure(passage ? passage->queue_ns : TIME_ABSENT) },
		{ "service_ns", json_measure(passage ? passage->service_ns : TIME_ABSENT) },
	};

	return json_object_of(members);
}

static json_t *describe_own_layer(const struct request *request, int level)
{
	struct passage own = {
		.id = request->id,
		.sector = request->sector,
		.began_ns = request_began(request),
		.ended_ns = request->ended_ns,
		.queue_ns = request->queue_ns,
		.service_ns = request->service_ns,
		.kind = request_latency(request) == TIME_ABSENT ? PASSAGE_UNFINISHED
								: PASSAGE_COMPLETED,
	};

	return describe_layer(request->device, level, &own);
}

static json_t *describe_stack(const struct dossier *dossier)
{
	const struct origin *origin = &dossier->request.origin;
	const struct layer *layer = dossier->layers, *end = layer + dossier->layer_count;
	json_t *stack = json_array();
	int level = 0;

	for (; layer < end && layer->level < 0; layer++)
		json_append(&stack,
			    describe_layer(layer->passage.device, level++, &layer->passage));
	if (!level && origin->upper)
		json_append(&stack, describe_layer(origin->upper, level++, NULL));
	if (origin->partition)
		json_append(&stack, describe_layer(origin->partition, level++, NULL));
	json_append(&stack, describe_own_layer(&dossier->request, level));
	for (; layer < end; layer++)
		json_append(&stack, describe_layer(layer->passage.device, level + layer->level,
						   &layer->passage));
	return stack;
}

static json_t *describe_party(const struct dossier *dossier, const struct party *party,
			      const char *kind)
{
	const struct request *request = &dossier->request;
	bool wait_is_known =
		request->outcome != OUTCOME_COMPLETED || request->queue_ns != TIME_ABSENT;
	const struct json_member members[] = {
		{ "kind", json_string(kind) },
		{ "process", describe_program(party->program) },
		{ "ahead", json_count(party->ahead) },
		{ "overtook", json_count(party->overtook) },
		{ "wait_ns", json_measure(wait_is_known ? whole(dossier_wait_behind(dossier, party))
							: TIME_ABSENT) },
	};

	return json_object_of(members);
}

static int by_importance(const void *first, const void *second)
{
	const struct party *one = first, *other = second;

	if (one->while_queued_ns != other->while_queued_ns)
		return COMPARE(other->while_queued_ns, one->while_queued_ns);
	return COMPARE(other->while_served_ns, one->while_served_ns);
}

static bool went_first(const struct party *party)
{
	return party->ahead || party->overtook;
}

static json_t *describe_neighbours(const struct dossier *dossier)
{
	struct surroundings around = dossier->around;
	json_t *neighbours = json_array();

	qsort(around.parties, around.party_count, sizeof(*around.parties), by_importance);
	for (const struct party *party = around.parties;
	     party < around.parties + around.party_count; party++)
		if (went_first(party))
			json_append(&neighbours,
				    describe_party(dossier, party,
						   party->program ? "process" : "flushes"));
	if (went_first(&around.others))
		json_append(&neighbours, describe_party(dossier, &around.others, "others"));
	return neighbours;
}

static json_t *describe_overlaps(const struct surroundings *around)
{
	static const char *const kinds[OVERLAP_KINDS] = { "flush", "discard", "requeue" };
	json_t *overlaps = json_array();

	for (int kind = 0; kind < OVERLAP_KINDS; kind++) {
		const struct overlap *overlap = &around->overlaps[kind];
		const struct passage *longest = &overlap->longest;

		if (overlap->count)
			json_append(&overlaps, json_pack("{ss so so so so}", "kind", kinds[kind],
							 "count", json_count(overlap->count), "id",
							 json_count(longest->id), "start_ns",
							 json_measure(longest->began_ns), "end_ns",
							 json_measure(longest->ended_ns)));
	}
	return overlaps;
}

static json_t *describe_dossier(const struct dossier *dossier)
{
	const struct request *request = &dossier->request;
	struct verdict verdict = verdict_reach(dossier);
	const struct json_member members[] = {
		{ "id", json_count(request->id) },
		{ "merged_id", dossier->asked_id ? json_count(dossier->asked_id) : json_null() },
		{ "device", json_string(request->device->label) },
		{ "device_name", json_name(request->device->name) },
		{ "op", json_string(op_names[request->op]) },
		{ "sector", json_count(request->sector) },
		{ "sectors", json_count(request->sectors) },
		{ "pid", json_count(request->process->pid) },
		{ "process", json_name(request->process->name) },
		{ "file", json_name(dossier->file) },
		{ "description", json_string(say_request(request).text) },
		{ "state", json_string(outcome_names[request->outcome]) },
		{ "errno", json_name(request->error ? say_errno(request->error).text : NULL) },
		{ "start_ns", json_measure(request_began(request)) },
		{ "end_ns", json_measure(request->ended_ns) },
		{ "total_ns", json_measure(request->total_ns) },
		{ "queue_ns", json_measure(request->queue_ns) },
		{ "service_ns", json_measure(request->service_ns) },
		{ "flush_ns", json_measure(request->flush_ns) },
		{ "median_ns", json_measure(dossier->median_ns) },
		{ "process_median_ns", json_measure(dossier->program_median_ns) },
		{ "verdict", json_string(verdict.sentence) },
		{ "where", json_name(verdict.where) },
		{ "culprit", describe_program(verdict.culprit) },
		{ "requeues", json_count(request->requeues) },
		{ "merges", json_count(request_merges(request)) },
		{ "queued_on_arrival", request->device->has_requests
					       ? json_count(request->queued_on_arrival)
					       : json_null() },
		{ "in_device_on_arrival", request->device->has_requests
						  ? json_count(request->in_device_on_arrival)
						  : json_null() },
		{ "timeline", steps_describe(dossier) },
		{ "bio_count", json_count(request->bios) },
		{ "bios", describe_bios(dossier) },
		{ "stack", describe_stack(dossier) },
		{ "neighbours", describe_neighbours(dossier) },
		{ "overlaps", describe_overlaps(&dossier->around) },
		{ "partial", json_boolean(dossier->around.is_partial) },
	};

	return json_object_of(members);
}

static json_t *describe_all(const struct analysis *analysis, const struct inquest *inquest,
			    size_t count)
{
	json_t *requests = json_array();

	for (size_t i = 0; i < count; i++)
		json_append(&requests, describe_dossier(inquest_dossier(inquest, i)));
	return json_pack("{si s{so si} so so}", "schema", EXPLAIN_SCHEMA, "trace", "wall_zero_ns",
			 json_measure(tracker_totals(analysis->tracker)->wall_zero_ns),
			 "utc_offset_s", analysis_utc_offset(analysis), "requests", requests,
			 "warnings", json_warnings(&analysis->warnings));
}

int explain_build(json_t **root, struct analysis *analysis, uint64_t id, size_t slowest,
		  struct error *error)
{
	struct inquest *inquest = inquest_open(analysis, id, slowest);
	int result = inquest ? analysis_run(analysis, error) : -ENOMEM;
	size_t count = result ? 0 : inquest_finish(inquest);

	*root = NULL;
	if (!result && id && !count)
		result = error_set(error, ENOENT,
				   "the trace has no request %" PRIu64 ": take an ID from `ioparse "
				   "requests` on the same trace, or use --slowest 1",
				   id);
	if (!result && !(*root = describe_all(analysis, inquest, count)))
		result = -ENOMEM;
	inquest_free(inquest);
	return result;
}
