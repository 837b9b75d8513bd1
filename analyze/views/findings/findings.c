#include "analyze/views/findings/findings.h"

#include <stdlib.h>
#include <string.h>

#include "analyze/stats/sequential.h"
#include "analyze/views/findings/finding.h"
#include "base/index_array.h"

#define SMALL_SECTORS 32 /* 16 KiB */
#define MIN_RUN 8        /* random I/O over a few blocks makes shorter runs by chance */

struct findings_view {
	const struct trace_info *info;
	struct attributor attributor;
	struct activity_table activity;
	struct delay_table delays;
	struct layers layers;
	struct index_array devices;
};

/* The evidence about one device, gathered as its requests end. It starts zeroed. */
struct device_evidence {
	struct baseline baseline;
	uint64_t loss_signs;
	uint64_t completed;
	struct served_log served;
	struct segments segments;
	struct run_detector runs;   /* a run's tag is when its latest request was issued */
	const struct device *upper; /* the last that it was linked to */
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
static int check_for_loss(struct device_evidence *evidence, const struct findings_view *view,
			  const struct request *request)
{
	uint64_t before = evidence->loss_signs;

	evidence->loss_signs = view->info->totals->loss_marks;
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
	/* The kernel may split an aligned bio at any sector, which is not the submitter's doing. */
	if (unlikely(request->sector % ALIGNED_SECTORS) &&
	    (!request->parts || request->parts->bio->sector % ALIGNED_SECTORS))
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
	majority_vote(&slice->by_sectors, classified->owner.party, request->sectors);
	return 0;
}

static int count_selected(struct device_evidence *evidence, struct findings_view *view,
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
	    delays_add(&view->delays, &evidence->served, classified))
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
			  &(struct served){ from_ns, request->ended_ns, classified->owner.party });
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

static int add_request(struct device_evidence *evidence, struct findings_view *view,
		       const struct request *request)
{
	bool selected = filter_selects_request(&view->info->filter, request);
	/* Zeroing it all is slow, and the other fields are read only if their trait is set. */
	struct classified_request classified;

	classified.request = request;
	classified.info = view->info;
	classified.class = class_of(request);
	classified.traits = 0;
	classified.latency_ns = request_latency(request);
	classified.sequential = false;
	classified.stalled_ns = 0;
	if (attribute(&view->attributor, request, &classified.owner) ||
	    check_for_loss(evidence, view, request))
		return -ENOMEM;
	if (unlikely(request->outcome == OUTCOME_LOST))
		return observe_loss(evidence, 1, request->last_event_ns, request->last_event_ns);
	if (unlikely(request->outcome == OUTCOME_UNFINISHED))
		return selected ? add_unfinished(evidence, &classified) : 0;
	baseline_complete(&evidence->baseline, &classified);
	if ((selected && count_selected(evidence, view, &classified)) ||
	    activity_table_add(&view->activity, &classified, selected))
		return -ENOMEM;
	return log_service(evidence, &classified);
}

static int find_on_device(const struct device_evidence *evidence, struct finding_input input)
{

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

static int request_ended(void *arg, const struct request *request)
{
	struct findings_view *view = arg;
	struct device_evidence *evidence =
		index_array_get(&view->devices, request->device->index, sizeof(*evidence));

	if (!evidence)
		return -ENOMEM;
	if (unlikely(request->origin.upper != evidence->upper) && request->origin.upper) {
		evidence->upper = request->origin.upper;
		if (layers_link(&view->layers, evidence->upper->number, request->device->number))
			return -ENOMEM;
	}
	return add_request(evidence, view, request);
}

static void view_free(void *arg)
{
	struct findings_view *view = arg;

	if (!view)
		return;
	index_array_free(&view->devices, device_evidence_free);
	activity_table_free(&view->activity);
	delays_free(&view->delays);
	layers_free(&view->layers);
	attributor_free(&view->attributor);
	free(view);
}

static int consume(void *view, const struct batch *batch)
{
	return batch_visit(batch, view, (struct record_handlers){ .request_ended = request_ended });
}

static void *create(const struct trace_info *info)
{
	struct findings_view *view = calloc(1, sizeof(*view));

	if (!view || layers_read_meta(&view->layers, info->meta)) {
		view_free(view);
		return NULL;
	}
	view->info = view->attributor.info = view->activity.info = info;
	return view;
}

/* One pass over the samples serves every kind. */
struct sample_pass {
	const struct finding_input *input;
	void *states[KIND_COUNT];
	struct array_syncs syncs;
};

static void note_sync(struct array_syncs *syncs, const struct array_sample *array,
		      struct time_span span)
{
	for (struct array_sync *sync = syncs->list; sync < syncs->list + syncs->count; sync++) {
		if (sync->device == array->device && sync->end_ns >= span.start_ns) {
			sync->end_ns = span.end_ns + MIN(NS_PER_S, INT64_MAX - span.end_ns);
			return;
		}
	}
	/* The state is read at a sample's end, so the sync may go on for most of the next. */
	if (syncs->count < MAX_SYNCS)
		syncs->list[syncs->count++] =
			(struct array_sync){ array->device, array->sync_action, span.start_ns,
					     span.end_ns + MIN(NS_PER_S, INT64_MAX - span.end_ns) };
}

static int observe_sample(void *arg, const struct sample *sample, double share)
{
	struct sample_pass *pass = arg;

	if (share < 0.5)
		return 0;
	for (size_t i = 0; i < sample->resources.array_count; i++)
		if (array_is_syncing(sample->resources.arrays[i].sync_action))
			note_sync(&pass->syncs, &sample->resources.arrays[i],
				  input_sample_span(pass->input, sample));
	for (size_t i = 0; i < KIND_COUNT; i++)
		if (pass->states[i])
			finding_kinds[i]->observe_sample(pass->states[i], pass->input, sample);
	return 0;
}

static int read_samples(struct sample_pass *pass, const struct trace_info *info)
{
	uint64_t zero_ns = info->totals->zero_ns;
	struct samples *samples;

	if (!meta_has_resources(info->meta))
		return 0;
	for (size_t i = 0; i < KIND_COUNT; i++)
		if (finding_kinds[i]->observe_sample &&
		    !(pass->states[i] = calloc(1, finding_kinds[i]->state_bytes)))
			return -ENOMEM;
	samples = samples_open(info->meta, SAMPLE_WITH_RESOURCES);
	samples_visit(samples, info->has_start ? zero_ns + info->filter.start_ns : 0,
		      info->filter.end_ns == INT64_MAX ? UINT64_MAX
						       : zero_ns + MAX(info->filter.end_ns, 0),
		      observe_sample, pass);
	samples_free(samples);
	return 0;
}

static int find_all(const struct findings_view *view, const struct report_document *document,
		    struct finding_input *input)
{
	struct sample_pass pass = { input };
	int result = read_samples(&pass, view->info);

	input->syncs = &pass.syncs;
	for (size_t i = 0; !result && i < info_device_count(view->info); i++) {
		const struct device_evidence *evidence = index_array_find(&view->devices, i);

		input->device = info_device(view->info, i);
		if (evidence && document->devices[i])
			result = find_on_device(evidence, *input);
	}
	for (size_t i = 0; i < KIND_COUNT; i++) {
		const struct finding_kind *kind = input->kind = finding_kinds[i];

		if (!result && kind->find_in_capture && (pass.states[i] || !kind->observe_sample))
			result = kind->find_in_capture(input, pass.states[i]);
		free(pass.states[i]);
	}
	input->syncs = NULL;
	return result;
}

static bool hides_members(const struct finding_input *input, const struct device *device)
{
	return device_is_bio_based(device) && !input_has_traced_members(input, device) &&
	       (layers_members(input->layers, device->number) ||
		!meta_device(input->info->meta, device->number));
}

static void suggest_stack(const struct finding_input *input, struct finding *finding)
{
	const char *advice = tree_find_string(finding->keys, "advice");

	if (finding->kind->about_time && finding->severity > SEVERITY_INFO && advice &&
	    !strstr(advice, "--stack") && hides_members(input, finding->device))
		finding_more_advice(finding,
				    "Record with `iocap --stack` to see the disks beneath too.");
}

static void add_blind_spot(json_t **list, const char *kind, const char *message)
{
	tree_append(list, json_pack("{ss ss}", "kind", kind, "message", message));
}

/* Lists the causes that this capture could not have shown, and how to record them. */
static json_t *describe_blind_spots(const struct finding_input *input)
{
	const struct trace_info *info = input->info;
	json_t *list = json_array();

	for (size_t i = 0; i < info_device_count(info); i++) {
		if (hides_members(input, info_device(info, i))) {
			add_blind_spot(
				&list, "stack",
				say("What the disks beneath %s did: record with `iocap --stack`.",
				    device_title(info_device(info, i)))
					.text);
			break;
		}
	}
	if (json_is_true(json_object_get(meta_document(info->meta), "masked")))
		add_blind_spot(&list, "mask",
			       "The events that its mask left out: record without -a or -A.");
	if (!meta_has_resources(info->meta))
		add_blind_spot(
			&list, "context",
			"Cgroup limits (io.max) and swapping: record to files with a current "
			"`iocap`, and keep the .json and .jsonl files with the trace.");
	else if (json_is_false(json_object_get(meta_document(info->meta), "cgroup_v2")))
		add_blind_spot(&list, "context",
			       "Cgroup limits, which iocap reads only from cgroup v2: on v1, look "
			       "at the blkio.throttle.* files in /sys/fs/cgroup/blkio.");
	if (!info->totals->has_waits)
		add_blind_spot(
			&list, "waits",
			"Waits above the block layer, as for the journal, the dirty limit or a "
			"frozen file system: record with `iocap --waits`.");
	return list;
}

static int describe(const void *arg, struct report_document *document)
{
	const struct findings_view *view = arg;
	struct findings findings = { 0 };
	struct finding_input input = { view->info,           &view->activity,
				       &view->attributor,    &view->delays,
				       &view->layers,        .report = document->root,
				       .findings = &findings };
	int result = info_has_times(view->info) ? find_all(view, document, &input) : 0;

	findings_fold(&findings, &view->layers);
	for (size_t i = 0; i < findings.count; i++)
		finding_name_io_cost(&findings.list[i]);
	result = result ?: findings_add_waits(&input);
	for (size_t i = 0; i < findings.count; i++)
		suggest_stack(&input, &findings.list[i]);
	if (!result)
		result = tree_put_all(document->root,
				      json_pack("{so so so}", "findings",
						findings_describe(&findings), "blind_spots",
						describe_blind_spots(&input), "delays",
						delays_describe(&view->delays)));
	findings_free(&findings);
	return result;
}

const struct section findings_section = {
	.create = create,
	.ops = { .records = RECORD_BIT(REQUEST_ENDED), .consume = consume },
	.describe = describe,
	.free = view_free,
};
