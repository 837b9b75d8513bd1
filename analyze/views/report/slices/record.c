/* Counts each record in its slice, by the same rules as the report's statistics. */
#include <stdlib.h>

#include "analyze/views/files/files.h"
#include "analyze/views/report/slices/private.h"
#include "analyze/views/waits/waits.h"
#include "base/units.h"

#define BUCKET_BIT(id, key, has_buckets) | (uint64_t)(has_buckets) << MEASURE_##id

static const struct slice_shape shapes[TABLE_COUNT] = {
	[TABLE_IO] = { IO_MEASURE_COUNT, ((1 << SPAN_COUNT) - 1) IO_MEASURES(BUCKET_BIT),
		       EXAMPLE_FIELD_COUNT },
	[TABLE_FILES] = { FILE_MEASURE_COUNT, 1 << FILE_LATENCY },
	[TABLE_STACK] = { STACK_MEASURE_COUNT },
	[TABLE_WAITS] = { 1, 0, EXAMPLE_START + 1 },
};

_Static_assert(IO_MEASURE_COUNT <= MAX_SLICE_MEASURES && EXAMPLE_FIELD_COUNT <= MAX_EXAMPLE_FIELDS,
	       "a row must fit a slice");

enum order {
	ORDER_QUEUED,
	ORDER_ISSUED,
	ORDER_COMPLETED,
	ORDER_COUNT,
};

struct last_ios {
	uint64_t end_sectors[ORDER_COUNT];
	bool has_any[ORDER_COUNT];
};

/* `device` may be NULL. Returns 1, or 0 if the device has no place in a key, or -ENOMEM. */
static inline int make_key(struct report_slices *sliced, const struct device *device,
			   const struct process *process, enum op op, union row_key *key)
{
	const struct party *party = party_of(&sliced->known_parties, process);
	size_t number;

	if (!party)
		return -ENOMEM;
	number = party->index + 1 < MAX_SLICED_PARTIES ? party->index + 1 : PARTY_OTHERS;
	if (unlikely(number >= sliced->party_count)) {
		sliced->parties[number].party = party;
		sliced->party_count = number + 1;
	}
	*key = (union row_key){ .table = TABLE_IO,
				.device = device ? device->index : NO_DEVICE,
				.op = op,
				.party = number };
	return !device || device->index < NO_DEVICE;
}

static inline struct slice_row *row_at(struct report_slices *sliced, union row_key key,
				       int64_t time_ns)
{
	return time_slices_row(&sliced->slices, &shapes[key.table], key.number, time_ns);
}

static inline int add_if_any(struct histogram *measure, uint32_t count)
{
	return count ? histogram_add(measure, count) : 0;
}

static inline bool can_seek(enum op op, uint32_t sectors)
{
	return sectors && (op == OP_READ || op == OP_WRITE);
}

/* A seek counts for the I/O that made it, whoever had the one before. */
static int add_step(struct report_slices *sliced, union row_key key, int64_t time_ns,
		    enum order order, uint64_t sector, uint32_t sectors)
{
	struct last_ios *last = index_array_get(&sliced->devices, key.device, sizeof(*last));
	struct slice_row *row = row_at(sliced, key, time_ns);
	struct histogram *steps, *seeks, *backward;
	uint64_t from;
	int result = 0;

	if (!last || !row)
		return -ENOMEM;
	steps = &row->measures[MEASURE_QUEUED_STEPS +
			       order * (MEASURE_ISSUED_STEPS - MEASURE_QUEUED_STEPS)];
	seeks = steps + 1;
	backward = steps + 2;
	from = last->end_sectors[order];
	if (last->has_any[order]) {
		result = histogram_add(steps, 0) | add_if_any(backward, sector < from);
		if (sector != from)
			result |= histogram_add(
				seeks,
				MIN(sector < from ? from - sector : sector - from, INT64_MAX));
	}
	last->has_any[order] = true;
	last->end_sectors[order] = sector + sectors;
	return result;
}

static int bio_queued(void *arg, const struct bio *bio)
{
	struct report_slices *sliced = arg;
	union row_key key;
	int result;

	if (!can_seek(bio->op, bio->sectors) || !filter_selects_bio(&sliced->info->filter, bio))
		return 0;
	result = make_key(sliced, bio->device, bio->process, bio->op, &key);
	if (result <= 0)
		return result;
	return add_step(sliced, key, bio->queued_ns, ORDER_QUEUED, bio->sector, bio->sectors);
}

static int bio_ended(void *arg, const struct bio *bio)
{
	struct report_slices *sliced = arg;
	struct slice_row *row;
	union row_key key;
	int result;

	if (!filter_selects_bio(&sliced->info->filter, bio))
		return 0;
	result = make_key(sliced, bio->device, bio->process, bio->op, &key);
	if (result <= 0)
		return result;
	row = row_at(sliced, key, bio->ended_ns != TIME_ABSENT ? bio->ended_ns : bio->queued_ns);
	if (!row)
		return -ENOMEM;
	result = spans_add_bio(row->measures, bio) |
		 histogram_add(&row->measures[MEASURE_BIO_SPLITS], bio->splits);
	if (bio->sectors && op_has_bios(bio->op))
		result |= histogram_add(&row->measures[MEASURE_BIO_BYTES],
					(int64_t)bio->sectors * SECTOR_BYTES);
	if (bio->below_ns != TIME_ABSENT && bio->outcome == OUTCOME_COMPLETED)
		result |= histogram_add(&row->measures[MEASURE_ADDED],
					MAX(bio->ended_ns - bio->queued_ns - bio->below_ns, 0));
	return result;
}

static int request_issued(void *arg, const struct request *request)
{
	struct report_slices *sliced = arg;
	union row_key key;
	int result;

	if (!can_seek(request->op, request->sectors) ||
	    (request->requeues && request->issued_ns != request->last_issued_ns) ||
	    !filter_selects_request(&sliced->info->filter, request))
		return 0;
	result = make_key(sliced, request->device, request->process, request->op, &key);
	if (result <= 0)
		return result;
	return add_step(sliced, key, request->last_event_ns, ORDER_ISSUED, request->sector,
			request->sectors);
}

static void offer_example(struct slice_row *row, const struct request *request, size_t party)
{
	uint64_t *fields = slice_examples_add(&row->examples, request_latency(request));

	if (!fields)
		return;
	fields[EXAMPLE_ID] = request->id;
	fields[EXAMPLE_START] = request_start_ns(request);
	fields[EXAMPLE_SECTOR] = request->sector;
	fields[EXAMPLE_SECTORS] = request->sectors;
	fields[EXAMPLE_TOTAL] = request->total_ns + 1;
	fields[EXAMPLE_QUEUE] = request->queue_ns + 1;
	fields[EXAMPLE_SERVICE] = request->service_ns + 1;
	fields[EXAMPLE_FLUSH] = request->flush_ns + 1;
	fields[EXAMPLE_REQUEUES] = request->requeues;
	fields[EXAMPLE_ERRNO] = abs(request->error);
	fields[EXAMPLE_PARTY] = party;
}

static int add_sizes(struct histogram *measures, const struct request *request)
{
	return histogram_add(&measures[MEASURE_REQUEST_BYTES],
			     (int64_t)request->sectors * SECTOR_BYTES) |
	       (request->parts ? histogram_add(&measures[MEASURE_BIOS_IN_REQUEST], request->bios)
			       : 0) |
	       add_if_any(&measures[MEASURE_BACK_MERGES], request->back_merges) |
	       add_if_any(&measures[MEASURE_FRONT_MERGES], request->front_merges) |
	       add_if_any(&measures[MEASURE_REQUEST_MERGES], request->request_merges) |
	       add_if_any(&measures[MEASURE_SILENT_MERGES], request->silent_merges);
}

static int add_request(struct report_slices *sliced, union row_key key,
		       const struct request *request)
{
	struct slice_row *row = row_at(sliced, key, request->ended_ns);
	struct histogram *measures;
	int result;

	if (!row)
		return -ENOMEM;
	measures = row->measures;
	result = spans_add_request(measures, request) |
		 histogram_add(&measures[MEASURE_COMPLETED + request->outcome],
			       request->sectors_done) |
		 add_if_any(&measures[MEASURE_FAILED], request->error != 0) |
		 add_if_any(&measures[MEASURE_REQUEUES], request->requeues);
	if (request_latency(request) >= 0)
		offer_example(row, request, key.party);
	if (!op_has_bios(request->op))
		return result;
	result |= histogram_add(&measures[MEASURE_LATENCY], request_latency(request));
	if (request->queue_ns == TIME_ABSENT)
		result |= histogram_add(&measures[MEASURE_UNSPLIT_SERVICE], request->service_ns) |
			  histogram_add(&measures[MEASURE_UNSPLIT_FLUSH], request->flush_ns);
	return request->sectors ? result | add_sizes(measures, request) : result;
}

static void weight_add(struct weight *weight, const struct request *request)
{
	weight->requests++;
	weight->latency_ns += (double)MAX(request_latency(request), 0);
}

static int add_to_stack(struct report_slices *sliced, union row_key key,
			const struct request *request)
{
	struct slice_row *row;

	key.table = TABLE_STACK;
	key.item = stack_item(request->origin.upper, request->origin.partition);
	row = row_at(sliced, key, request->ended_ns);
	if (!row)
		return -ENOMEM;
	return histogram_add(&row->measures[STACK_REQUESTS], 0) |
	       histogram_add(&row->measures[STACK_LATENCY], request_latency(request));
}

struct charge {
	struct report_slices *sliced;
	const struct request *request;
	union row_key key;
};

static int charge_usage(struct charge *charge, size_t usage_number, uint32_t sectors)
{
	struct report_slices *sliced = charge->sliced;
	const struct request *request = charge->request;
	struct sliced_file *file = map_get(&sliced->files_by_usage, usage_number);
	struct slice_row *row;

	if (!file && sliced->file_count < MAX_SLICED_FILES) {
		file = &sliced->files[sliced->file_count++];
		file->usage_number = usage_number;
		if (map_put(&sliced->files_by_usage, usage_number, file))
			return -ENOMEM;
	}
	file = file ?: &sliced->files[FILE_OTHERS];
	charge->key.item = file - sliced->files;
	row = row_at(sliced, charge->key, request->ended_ns);
	if (!row || histogram_add(&row->measures[FILE_SECTORS], sectors))
		return -ENOMEM;
	file->weight.sectors += sectors;
	if (file->last_request == request->id)
		return 0;
	file->last_request = request->id;
	weight_add(&file->weight, request);
	return histogram_add(&row->measures[FILE_REQUESTS], 0) |
	       histogram_add(&row->measures[FILE_LATENCY], request_latency(request));
}

static int charge_file(void *arg, uint32_t file, uint32_t sectors, bool is_metadata)
{
	if (file == NO_FILE)
		return charge_usage(arg, is_metadata ? KIND_METADATA : KIND_UNKNOWN, sectors);
	return charge_usage(arg, (size_t)KIND_FILE + file, sectors);
}

static int add_to_files(struct report_slices *sliced, union row_key key,
			const struct request *request)
{
	struct charge charge = { sliced, request, key };

	charge.key.table = TABLE_FILES;
	charge.key.is_beneath = origin_is_counted_above(&sliced->info->filter, &request->origin);
	if (!request->sectors)
		return charge_usage(
			&charge, request->categories & CATEGORY_FLUSH ? KIND_FLUSH : KIND_UNKNOWN,
			0);
	return request_files_visit(sliced->info, request, charge_file, &charge);
}

static int request_ended(void *arg, const struct request *request)
{
	struct report_slices *sliced = arg;
	const struct device *device = request->device;
	bool has_completed = request->outcome == OUTCOME_COMPLETED;
	union row_key key;
	int result;

	if (!filter_selects_request(&sliced->info->filter, request))
		return 0;
	result = make_key(sliced, device, request->process, request->op, &key);
	if (result <= 0)
		return result;
	result = add_request(sliced, key, request);
	if (!op_has_bios(request->op))
		return result;
	weight_add(&sliced->parties[key.party].weight, request);
	sliced->parties[key.party].weight.sectors += request->sectors_done;
	if (!device_saw(device, EVENT_QUEUE) && !device_saw(device, EVENT_ISSUE) &&
	    can_seek(request->op, request->sectors))
		result |= add_step(sliced, key, request->ended_ns, ORDER_COMPLETED, request->sector,
				   request->sectors);
	if (has_completed && request->origin.upper)
		result |= add_to_stack(sliced, key, request);
	if (sliced->file_count && (has_completed || !device_saw(device, EVENT_COMPLETE)))
		result |= add_to_files(sliced, key, request);
	return result;
}

static int wait_ended(void *arg, const struct record *record)
{
	struct report_slices *sliced = arg;
	const struct wait *wait = record->wait;
	const struct device *upper;
	struct slice_row *row;
	union row_key key;
	uint64_t *fields;
	int result;

	if (record->kind != RECORD_WAIT_ENDED || !report_counts_wait(&sliced->info->filter, wait))
		return 0;
	result = make_key(sliced, wait->device, wait->process,
			  wait->request.id ? wait->request.op : NO_OP, &key);
	if (result <= 0)
		return result;
	upper = wait->request.id ? wait->request.upper : NULL;
	key.table = TABLE_WAITS;
	key.item = (union wait_item){ .reason = wait->reason,
				      .is_kernel = wait->process->is_kernel,
				      .upper = upper ? MIN(upper->index, NO_DEVICE) : NO_DEVICE }
			   .number;
	row = row_at(sliced, key, wait->ended_ns);
	if (!row)
		return -ENOMEM;
	sliced->parties[key.party].weight.blocked_ns += (double)wait->duration_ns;
	fields = slice_examples_add(&row->examples, wait->duration_ns);
	if (fields) {
		fields[EXAMPLE_ID] = wait->id;
		fields[EXAMPLE_START] = wait->start_ns;
	}
	return histogram_add(row->measures, wait->duration_ns);
}

static int consume(void *state, const struct batch *batch)
{
	return batch_visit(batch, state,
			   (struct record_handlers){ .bio_queued = bio_queued,
						     .bio_ended = bio_ended,
						     .request_issued = request_issued,
						     .request_ended = request_ended,
						     .other = wait_ended });
}

static void *create(const struct trace_info *info)
{
	struct report_slices *sliced = calloc(1, sizeof(*sliced));

	if (!sliced)
		return NULL;
	sliced->info = info;
	sliced->party_count = 1;
	sliced->file_count = meta_has_files(info->meta);
	time_slices_init(&sliced->slices);
	return sliced;
}

static void report_slices_free(void *state)
{
	struct report_slices *sliced = state;

	time_slices_free(&sliced->slices);
	index_array_free(&sliced->devices, NULL);
	parties_free(&sliced->known_parties);
	map_free(&sliced->files_by_usage, NULL);
	free(sliced);
}

const struct section slices_section = {
	.create = create,
	.ops = { RECORD_BIT(BIO_QUEUED) | RECORD_BIT(BIO_ENDED) | RECORD_BIT(REQUEST_ISSUED) |
			 RECORD_BIT(REQUEST_ENDED) | RECORD_BIT(WAIT_ENDED),
		 consume },
	.describe = slices_describe,
	.free = report_slices_free,
	.for_charts_only = true,
};
