/* Feeds each device's reads and writes to its counters of blocks, its caches and its peaks. */
#include <stdlib.h>

#include "analyze/views/workload/internal.h"

#define BLOCK_SECTORS (BLOCK_BYTES / SECTOR_BYTES)

const int64_t burst_intervals_ns[] = { 10 * NS_PER_MS, NS_PER_S, 60 * NS_PER_S };

static void merge_growth(void *earlier, const void *later)
{
	for (int set = 0; set < SET_COUNT; set++)
		((double *)earlier)[set] += ((const double *)later)[set];
}

static const struct timeline_shape growth_shape = { SET_COUNT * sizeof(double), 64, 10,
						    merge_growth };

/* Returns 1 if the request counts and `found` is set, 0 if it does not, or -ENOMEM. */
static inline int select_device(struct workload *workload, const struct request *request,
				struct device_workload **found)
{
	const struct filter *filter = &workload->info->filter;

	if (request->op > OP_WRITE || !request->sectors || !filter_selects_request(filter, request))
		return 0;
	*found = index_array_find(&workload->devices, request->device->index);
	if (likely(*found))
		return 1;
	if (workload->device_count == MAX_WORKLOAD_DEVICES) {
		workload->has_more_devices = true;
		return 0;
	}
	workload->device_count++;
	*found = index_array_add(&workload->devices, request->device->index, sizeof(**found));
	return *found && !timeline_init(&(*found)->growth, &growth_shape, filter->start_ns)
		       ? 1
		       : -ENOMEM;
}

static void count_order(struct device_workload *device, const struct request *request)
{
	device->ordered_requests++;
	device->sequential_requests += run_is_sequential(
		run_detector_add(&device->runs, request->sector, request->sectors));
}

static void count_burst(struct burst *burst, int64_t interval_ns, int64_t time_ns, uint64_t bytes)
{
	if (time_ns >= burst->end_ns) {
		burst->end_ns = time_ns - time_ns % interval_ns + interval_ns;
		burst->current = (struct io_volume){ 0 };
	} else if (unlikely(time_ns < burst->end_ns - interval_ns)) {
		burst->late++;
		return;
	}
	burst->current.requests++;
	burst->current.bytes += bytes;
	burst->peak.requests = MAX(burst->peak.requests, burst->current.requests);
	burst->peak.bytes = MAX(burst->peak.bytes, burst->current.bytes);
}

static void count_blocks(struct device_workload *device, enum op op, uint64_t first,
			 uint64_t blocks, int64_t time_ns)
{
	double *growth = timeline_at(&device->growth, time_ns);

	for (uint64_t block = first; block < first + blocks; block++) {
		uint64_t hash = distinct_hash(block);
		double added = distinct_add(&device->working_sets[op], hash);

		/* A block that changes nothing in its own set changes nothing in the union. */
		if (added > 0) {
			growth[op] += added;
			growth[SET_ALL] += distinct_add(&device->working_sets[SET_ALL], hash);
		}
	}
}

static int request_issued(void *view, const struct request *request)
{
	struct device_workload *device;
	int result = request_is_first_issue(request) ? select_device(view, request, &device) : 0;

	if (result > 0)
		count_order(device, request);
	return MIN(result, 0);
}

static int request_ended(void *view, const struct request *request)
{
	struct workload *workload = view;
	uint64_t bytes = (uint64_t)request->sectors * SECTOR_BYTES;
	uint64_t first = request->sector / BLOCK_SECTORS;
	uint64_t blocks = (request->sector % BLOCK_SECTORS + request->sectors + BLOCK_SECTORS - 1) /
			  BLOCK_SECTORS;
	int64_t time_ns =
		request->outcome == OUTCOME_COMPLETED ? request->ended_ns : request->last_event_ns;
	enum op op = request->op;
	struct device_workload *device;
	int result = select_device(workload, request, &device);

	if (result <= 0)
		return result;
	device->traffic[op].requests++;
	device->traffic[op].bytes += bytes;
	device->blocks[op] += blocks;
	if (!device_saw(request->device, EVENT_ISSUE))
		count_order(device, request);
	for (int i = 0; i < BURST_INTERVALS; i++)
		count_burst(&device->bursts[i], burst_intervals_ns[i], time_ns, bytes);
	count_blocks(device, op, first, blocks, time_ns);
	if (op == OP_READ && lru_access(&device->read_cache, &workload->budget, first, blocks, -1))
		return -ENOMEM;
	return histogram_add(&device->sizes[op], (int64_t)bytes) |
	       lru_access(&device->cache, &workload->budget, first, blocks,
			  op == OP_WRITE ? time_ns : -1);
}

static int consume(void *view, const struct batch *batch)
{
	return batch_visit(batch, view,
			   (struct record_handlers){ .request_issued = request_issued,
						     .request_ended = request_ended });
}

static void *create(const struct trace_info *info)
{
	struct workload *workload = calloc(1, sizeof(*workload));

	if (workload)
		workload->info = info;
	return workload;
}

static void device_free(void *record)
{
	struct device_workload *device = record;

	histogram_free(&device->sizes[SET_READ]);
	histogram_free(&device->sizes[SET_WRITTEN]);
	timeline_free(&device->growth);
	lru_free(&device->cache);
	lru_free(&device->read_cache);
}

static void workload_free(void *view)
{
	index_array_free(&((struct workload *)view)->devices, device_free);
	free(view);
}

static int describe(const void *state, struct report_document *document)
{
	return tree_put(document->root, "workload", workload_describe(state));
}

#define RECORDS (RECORD_BIT(REQUEST_ISSUED) | RECORD_BIT(REQUEST_ENDED))

const struct section workload_section = {
	.create = create,
	.ops = { RECORDS, consume },
	.describe = describe,
	.free = workload_free,
	.for_charts_only = true,
};

struct workload_view {
	struct workload workload;
	struct output *output;
	enum format format;
};

void *workload_view_create(const struct trace_info *info, struct output *output, enum format format)
{
	struct workload_view *view = malloc(sizeof(*view));

	if (view)
		*view = (struct workload_view){ { info }, output, format };
	return view;
}

static int finish(void *arg)
{
	const struct workload_view *view = arg;
	const struct trace_info *info = view->workload.info;
	json_t *root = json_pack("{si so}", "schema", 1, "trace", typed_json(info->names[0]));
	int result = tree_put_all(root, workload_describe(&view->workload));

	result = result ?: tree_put(root, "warnings", warnings_json(info->warnings));
	result = result ?: document_write(view->output, view->format, &workload_layout, root);
	json_decref(root);
	return result;
}

const struct view_type workload_view = { { RECORDS, consume }, finish, workload_free };
