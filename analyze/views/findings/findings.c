#include "analyze/views/findings/findings.h"

#include <stdlib.h>

#include "analyze/stats/sequential.h"
#include "analyze/views/findings/fold.h"
#include "base/index_array.h"

#define SMALL_SECTORS 32 /* 16 KiB */
#define MIN_RUN 8        /* random I/O over a few blocks makes shorter runs by chance */

/* The evidence that all devices share. */
struct shared_evidence {
	const struct filter *filter;
	const struct trace_totals *totals;
	struct programs programs;
	struct delay_table delays;
};

/* The evidence about one device, gathered as its requests end. It starts zeroed. */
struct device_evidence {
	struct baseline baseline;
	uint64_t loss_signs;
	uint64_t completed;
	struct served_log served;
	struct segments segments;
	struct run_detector runs; /* a run's tag is when its latest request was issued */
	void *state[KIND_COUNT];
	unsigned last_traits, their_kinds; /* a bit for each kind that wants those traits */
};

static unsigned kinds_that_want(struct device_evidence *evidence, unsigned traits)
{
	if (traits != evidence->last_traits) {
		evidence->last_traits = traits;
		evidence->their_kinds = 0;
		for (size_t i = 0; i < KIND_COUNT; i++)
			if (finding_kinds[i]->traits & traits)
				evidence->their_kinds |= 1u << i;
	}
	return evidence->their_kinds;
}

static int observe(struct device_evidence *evidence, const struct classified_request *classified)
{
	for (unsigned left = kinds_that_want(evidence, classified->traits); left;
	     left &= left - 1) {
		int i = __builtin_ctz(left);
		const struct finding_kind *kind = finding_kinds[i];

		if (!evidence->state[i])
			evidence->state[i] = calloc(1, kind->state_bytes);
		if (!evidence->state[i])
			return -ENOMEM;
		kind->observe(evidence->state[i], classified);
	}
	return 0;
}

static int observe_loss(struct device_evidence *evidence, uint64_t loss_signs, int64_t start_ns,
			int64_t end_ns)
{
	return observe(evidence, &(struct classified_request){
					 .traits = TRAIT_LOSS,
					 .loss_signs = { loss_signs, start_ns, end_ns } });
}

/* Gaps in sequence numbers are not counted as loss, because a filtered dump is full of them. */
static int check_for_loss(struct device_evidence *evidence, const struct shared_evidence *shared,
			  const struct request *request)
{
	uint64_t before = evidence->loss_signs;

	evidence->loss_signs = shared->totals->loss_marks;
	if (likely(evidence->loss_signs <= before))
		return 0;
	return observe_loss(evidence, evidence->loss_signs - before,
			    evidence->baseline.last_completion_ns, request->ended_ns);
}

static void notice_shape(struct device_evidence *evidence, struct classified_request *classified)
{
	const struct request *request = classified->request;
	struct run *run;

	if (request->op > OP_WRITE || !request->sectors)
		return;
	run = run_detector_add(&evidence->runs, request->sector | (uint64_t)request->op << 63,
			       request->sectors);
	if (run->ios > 1) {
		classified->sequential = true;
		if (run->ios >= MIN_RUN && request->sectors <= SMALL_SECTORS && request->bios == 1)
			classified->traits |= TRAIT_UNMERGED;
		classified->could_merge =
			request->queued_ns != TIME_ABSENT && run->tag > request->queued_ns;
	}
	run->tag = request->issued_ns;
	if (unlikely(request->sector % ALIGNED_SECTORS))
		classified->traits |= TRAIT_MISALIGNED;
	if (request->parts && unlikely(request->parts->bio->splits))
		classified->traits = (classified->traits & ~TRAIT_UNMERGED) | TRAIT_PIECE;
}

/* Long stalls are excluded, or they would be reported a second time as a spike. */
static int add_to_segments(struct device_evidence *evidence,
			   const struct classified_request *classified)
{
	const struct request *request = classified->request;
	struct segment *slice;

	if (classified->latency_ns == TIME_ABSENT || classified->stalled_ns >= STALL_WARNING_NS ||
	    request->op == OP_PASSTHROUGH)
		return 0;
	slice = segments_slice(&evidence->segments, request->ended_ns - classified->latency_ns,
			       request->ended_ns);
	if (!slice)
		return -ENOMEM;
	load_count(&slice->loads[classified->class], request, classified->latency_ns,
		   classified->sequential);
	majority_vote(&slice->by_sectors, classified->program, request->sectors);
	return 0;
}

static int count_selected(struct device_evidence *evidence, struct shared_evidence *shared,
			  struct classified_request *classified)
{
	const struct request *request = classified->request;

	evidence->completed += op_has_bios(request->op);
	if (unlikely(request->error))
		classified->traits |= TRAIT_FAILED;
	if (unlikely(request->requeues))
		classified->traits |= TRAIT_REQUEUED;
	notice_shape(evidence, classified);
	if (classified->traits && observe(evidence, classified))
		return -ENOMEM;
	if (request->total_ns != TIME_ABSENT &&
	    delays_add(&shared->delays, &evidence->served, classified))
		return -ENOMEM;
	return add_to_segments(evidence, classified);
}

/* A request with no D event, as on dm, counts as in service for all its life. */
static int log_service(struct device_evidence *evidence,
		       const struct classified_request *classified)
{
	const struct request *request = classified->request;
	int64_t from_ns = request->last_issued_ns != TIME_ABSENT ? request->last_issued_ns
								 : request->queued_ns;

	if (!request->sectors || from_ns == TIME_ABSENT || !op_has_bios(request->op))
		return 0;
	return served_add(&evidence->served,
			  &(struct served){ from_ns, request->ended_ns, classified->program });
}

static int add_unfinished(struct device_evidence *evidence, struct classified_request *classified)
{
	const struct request *request = classified->request;

	classified->traits = TRAIT_UNFINISHED;
	classified->latency_ns = request->ended_ns - request_start_ns(request);
	if (classified->latency_ns < MIN_STALL_NS)
		return 0;
	baseline_notice_silence(&evidence->baseline, request->ended_ns);
	baseline_judge(&evidence->baseline, classified);
	return classified->traits & TRAITS_STALLED ? observe(evidence, classified) : 0;
}

static int add_request(struct device_evidence *evidence, struct shared_evidence *shared,
		       const struct request *request)
{
	bool selected = filter_selects_request(shared->filter, request);
	/* Zeroing it all is slow, and the other fields are read only if their trait is set. */
	struct classified_request classified;

	classified.request = request;
	classified.program = program_of(&shared->programs, request->process);
	classified.class = class_of(request);
	classified.traits = 0;
	classified.latency_ns = request_latency(request);
	classified.sequential = false;
	classified.stalled_ns = 0;
	if (!classified.program || check_for_loss(evidence, shared, request))
		return -ENOMEM;
	if (unlikely(request->outcome == OUTCOME_LOST))
		return observe_loss(evidence, 1, request->last_event_ns, request->last_event_ns);
	if (unlikely(request->outcome == OUTCOME_UNFINISHED))
		return selected ? add_unfinished(evidence, &classified) : 0;
	baseline_complete(&evidence->baseline, &classified);
	if (selected && count_selected(evidence, shared, &classified))
		return -ENOMEM;
	return log_service(evidence, &classified);
}

static int find_on_device(const struct device_evidence *evidence, struct finding_input input)
{
	size_t first = input.findings->count;
	struct segments segments;
	int result = segments_snapshot(&segments, &evidence->segments);

	input.segments = &segments;
	input.completed = evidence->completed;
	for (size_t i = 0; i < segments.count; i++)
		segment_add(&input.whole, &segments.list[i]);
	for (size_t i = 0; i < KIND_COUNT && !result; i++) {
		input.kind = finding_kinds[i];
		if (input.kind->find && (evidence->state[i] || !input.kind->traits))
			result = input.kind->find(&input, evidence->state[i]);
	}
	segments_free(&segments);
	fold_device(input.findings, first);
	return result;
}

static void device_evidence_free(void *record)
{
	struct device_evidence *evidence = record;

	for (size_t i = 0; i < KIND_COUNT; i++)
		free(evidence->state[i]);
	served_free(&evidence->served);
	segments_free(&evidence->segments);
}

struct findings_view {
	const struct trace_info *info;
	struct shared_evidence shared;
	struct index_array devices;
	struct layers layers;
};

static int request_ended(void *arg, const struct request *request)
{
	struct findings_view *view = arg;
	struct device_evidence *evidence =
		index_array_get(&view->devices, request->device->index, sizeof(*evidence));

	if (!evidence || (request->origin.upper &&
			  layers_link(&view->layers, request->origin.upper, request->device)))
		return -ENOMEM;
	return add_request(evidence, &view->shared, request);
}

static void view_free(void *arg)
{
	struct findings_view *view = arg;

	if (!view)
		return;
	index_array_free(&view->devices, device_evidence_free);
	programs_free(&view->shared.programs);
	delays_free(&view->shared.delays);
	map_free(&view->layers.links, NULL);
	free(view);
}

static int consume(void *view, const struct batch *batch)
{
	return batch_visit(batch, view, (struct record_handlers){ .request_ended = request_ended });
}

static void *create(const struct trace_info *info)
{
	struct findings_view *view = calloc(1, sizeof(*view));

	if (!view)
		return NULL;
	view->info = info;
	view->shared.filter = &info->filter;
	view->shared.totals = info->totals;
	return view;
}

static int find_all(const struct findings_view *view, const struct report_document *document,
		    struct findings *findings)
{

	struct finding_input input = { .info = view->info,
				       .delays = &view->shared.delays,
				       .findings = findings };

	for (size_t i = 0; i < info_device_count(view->info); i++) {
		const struct device_evidence *evidence = index_array_find(&view->devices, i);

		if (!evidence || !document->devices[i])
			continue;
		input.device = info_device(view->info, i);
		input.traced_beneath = layers_has_lower(&view->layers, input.device);
		if (find_on_device(evidence, input))
			return -ENOMEM;
	}
	if (fold_layers(findings, &view->layers, info_device_count(view->info)))
		return -ENOMEM;
	fold_repeats(findings);
	for (size_t i = 0; i < KIND_COUNT; i++) {
		input.kind = finding_kinds[i];
		if (input.kind->find_in_context && input.kind->find_in_context(&input))
			return -ENOMEM;
	}
	return 0;
}

/* With no request to time, a hang is the answer to "queue or device?". */
static int answer_with_hang(json_t *root, const struct finding *first)
{
	if (first->kind != &hung_kind || tree_find(root, "verdict.where"))
		return 0;
	return tree_put(root, "verdict",
			json_pack("{ss ss so}", "device", first->device->label, "where", "device",
				  "summary",
				  json_sprintf("The device: %s",
					       tree_find_string(first->keys, "summary"))));
}

static int describe(const void *arg, struct report_document *document)
{
	const struct findings_view *view = arg;
	struct findings findings = { 0 };
	int result = info_has_times(document->info) ? find_all(view, document, &findings) : 0;

	result = result ?: tree_put(document->root, "findings", findings_describe(&findings));
	if (!result && findings.count)
		result = answer_with_hang(document->root, findings.list);
	if (!result)
		result = tree_put(document->root, "delays", delays_describe(&view->shared.delays));
	findings_free(&findings);
	return result;
}

const struct section findings_section = {
	.create = create,
	.ops = { .records = RECORD_BIT(REQUEST_ENDED), .consume = consume },
	.describe = describe,
	.free = view_free,
};
