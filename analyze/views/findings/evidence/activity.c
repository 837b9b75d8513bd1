#include "analyze/views/findings/evidence/activity.h"

#include <errno.h>
#include <stdlib.h>

#include "analyze/views/files/files.h"

#include "base/array.h"
#include "formats/context/meta.h"

#define FIRST_SHIFT 26 /* 67 ms */
#define MIN_ROWS 128
#define ROWS_PER_DEVICE 4
#define MAX_ROWS 768
#define ADMISSION 16   /* once rows were dropped, one request in this many may add a row */
#define EXACT_FILES 64 /* after this many requests, a row looks up the file of a sample */
#define FILE_SAMPLING 32
#define MIN_STREAMING_SECTORS 64 /* a log is sequential too, but in smaller steps */
#define MIN_COMMIT_CELLS 6
#define MAX_STACK_HEIGHT 8
/* These two keep the sums of a trace with damaged times from overflowing. */
#define MAX_SERVICE_NS (3600 * NS_PER_S)
#define MAX_BUSY_NS (INT64_MAX / 4)

void traffic_add(struct traffic_sums *sum, const struct traffic_sums *other)
{
	sum->count += other->count;
	sum->sectors += other->sectors;
	sum->sequential += other->sequential;
	sum->depth += other->depth;
	sum->latency_ns += other->latency_ns;
	sum->queue_ns += other->queue_ns;
	sum->allocation_ns += other->allocation_ns;
}

void cell_add(struct activity_cell *sum, const struct activity_cell *other)
{
	sum->busy_ns = MIN(sum->busy_ns, MAX_BUSY_NS) + MIN(other->busy_ns, MAX_BUSY_NS);
	sum->discards += other->discards;
	for (int traffic = 0; traffic < TRAFFIC_COUNT; traffic++)
		traffic_add(&sum->traffic[traffic], &other->traffic[traffic]);
}

static void merge_cells(void *earlier, const void *later)
{
	cell_add(earlier, later);
}

const struct activity_row *activity_find(const struct activity_table *activity,
					 const struct device *device, const struct party *party)
{
	return map_get(&activity->index, row_key(device, party));
}

static void row_free(struct activity_row *row)
{
	timeline_free(&row->timeline);
	free(row);
}

static int by_latency(const void *first, const void *second)
{
	const struct activity_row *const *one = first, *const *other = second;

	return COMPARE((*other)->latency_ns, (*one)->latency_ns)
		       ?: COMPARE(row_key((*one)->device, (*one)->party),
				  row_key((*other)->device, (*other)->party));
}

static void drop_smaller_half(struct activity_table *activity)
{
	size_t kept = activity->count / 2;

	qsort(activity->rows, activity->count, sizeof(*activity->rows), by_latency);
	while (activity->count > kept) {
		struct activity_row *row = activity->rows[--activity->count];

		map_remove(&activity->index, row_key(row->device, row->party));
		row_free(row);
	}
	activity->last = NULL;
	activity->overflowed = true;
}

static struct activity_row *add_row(struct activity_table *activity, const struct request *request,
				    const struct party *party)
{
	struct timeline_shape shape = { sizeof(struct activity_cell), MAX_CELLS,
					activity->shift ?: FIRST_SHIFT, merge_cells };
	struct activity_row *row;

	if (activity->count >=
	    MIN(MIN_ROWS + ROWS_PER_DEVICE * info_device_count(activity->info), MAX_ROWS))
		drop_smaller_half(activity);
	if (array_reserve(activity->rows, activity->capacity, activity->count + 1))
		return NULL;
	row = calloc(1, sizeof(*row));
	if (!row)
		return NULL;
	activity->rows[activity->count++] = row;
	activity->shift = shape.first_shift;
	row->device = request->device;
	row->party = party;
	row->first_ns = INT64_MAX;
	if (timeline_init(&row->timeline, &shape, activity->info->filter.start_ns) ||
	    map_put(&activity->index, row_key(row->device, party), row))
		return NULL;
	return row;
}

/* Keeps every row on the axis of the one that has just grown. */
static void extend_axis(struct activity_table *activity, const struct timeline *grown)
{
	if (grown->shift != activity->shift) {
		activity->shift = grown->shift;
		activity->cell_count = 0;
		for (size_t i = 0; i < activity->count; i++)
			timeline_widen(&activity->rows[i]->timeline, grown->shift);
	}
	activity->cell_count = MAX(activity->cell_count, grown->count);
}

static void note_owner(const struct activity_table *activity, struct activity_row *row,
		       const struct classified_request *classified, double weight)
{
	const struct attribution *owner = &classified->owner;
	const struct request *request = classified->request;
	bool exact = row->requests <= EXACT_FILES;

	row->sectors[owner->basis] += weight * request->sectors;
	if (request->origin.upper_id)
		row->upper = request->origin.upper;
	if (unlikely(owner->basis))
		row->submitter = owner->submitter;
	if (unlikely(owner->party->kind == PARTY_JOURNAL))
		majority_vote(&row->committer, owner->committer, 1);
	if (unlikely(exact || !(scatter(request->id) % FILE_SAMPLING)) &&
	    owner->party->kind != PARTY_RESYNC &&
	    (request->owner || meta_has_files(activity->info->meta))) {
		const char *path = request_file_path(activity->info, request);

		if (path)
			majority_vote(&row->file, path,
				      (uint64_t)request->sectors * (exact ? 1 : FILE_SAMPLING));
	}
}

static void count_request(struct activity_row *row, const struct classified_request *classified,
			  bool selected, double weight)
{
	const struct request *request = classified->request;
	int64_t start_ns = request->ended_ns - classified->latency_ns;
	struct activity_cell *cell = timeline_at(&row->timeline, start_ns);
	enum traffic traffic = traffic_of(classified->class);
	struct traffic_sums *sums = &cell->traffic[traffic];

	row->first_ns = MIN(row->first_ns, start_ns);
	row->last_ns = request->ended_ns;
	row->requests += weight;
	row->latency_ns += weight * classified->latency_ns;
	if (unlikely(classified->class == CLASS_DISCARD)) {
		cell->discards += weight;
		return;
	}
	row->selected |= selected << traffic;
	sums->count += weight;
	sums->sectors += weight * request->sectors;
	sums->sequential += weight * classified->sequential;
	sums->depth += weight * (request->queued_on_arrival + request->in_device_on_arrival);
	sums->latency_ns += weight * classified->latency_ns;
	sums->queue_ns += weight * MAX(request->queue_ns, 0);
	sums->allocation_ns += weight * allocation_time(request);
	if (unlikely(classified->latency_ns > row->slowest_ns) && traffic != TRAFFIC_BACKGROUND) {
		row->slowest_ns = classified->latency_ns;
		row->slowest_id = request->id;
	}
}

static void add_busy_time(struct activity_row *row, int64_t end_ns, int64_t service_ns,
			  unsigned weight)
{
	struct activity_cell *last = timeline_at(&row->timeline, end_ns);

	if (last->busy_ns >= MAX_BUSY_NS)
		return;
	last->busy_ns += (weight - 1) * service_ns;
	timeline_spread(&row->timeline, offsetof(struct activity_cell, busy_ns),
			end_ns - service_ns, end_ns);
}

/* When a device stands still for this long, neither a neighbour nor its usual speed is at fault. */
static bool was_in_a_standstill(const struct classified_request *classified)
{
	return classified->traits & TRAIT_SILENCED && !classified->discarder &&
	       classified->silence_end_ns - classified->silence_start_ns >= STALL_CRITICAL_NS &&
	       classified->class != CLASS_DISCARD && classified->class != CLASS_FLUSHED_WRITE;
}

int activity_table_count(struct activity_table *activity,
			 const struct classified_request *classified, bool selected,
			 unsigned weight)
{
	const struct request *request = classified->request;
	const struct party *party = classified->owner.party;
	struct activity_row *row = activity->last;
	int64_t service_ns = request->service_ns;

	if (classified->latency_ns == TIME_ABSENT || classified->class == CLASS_COMMAND ||
	    !filter_selects_time(&activity->info->filter, request->ended_ns) ||
	    was_in_a_standstill(classified))
		return 0;
	if (unlikely(!row)) {
		if (activity->overflowed && scatter(request->id) % ADMISSION)
			return 0;
		row = activity->last = add_row(activity, request, party);
		if (!row)
			return -ENOMEM;
	}
	/* A request with no D event, as on dm, counts as in service for all its life. */
	if (unlikely(service_ns == TIME_ABSENT))
		service_ns = request->sectors ? classified->latency_ns : 0;
	add_busy_time(row, request->ended_ns, MIN(service_ns, MAX_SERVICE_NS), weight);
	if (unlikely(row->timeline.count > activity->cell_count ||
		     row->timeline.shift != activity->shift))
		extend_axis(activity, &row->timeline);
	count_request(row, classified, selected, weight);
	note_owner(activity, row, classified, weight);
	return 0;
}

void activity_table_free(struct activity_table *activity)
{
	for (size_t i = 0; i < activity->count; i++)
		row_free(activity->rows[i]);
	free(activity->rows);
	map_free(&activity->index, NULL);
}

static size_t cell_at(const struct activity_table *activity, int64_t time_ns)
{
	int64_t start_ns = activity->info->filter.start_ns;

	return MIN((uint64_t)(MAX(time_ns, start_ns) - start_ns) >> activity->shift,
		   activity->cell_count);
}

struct cell_range activity_cells(const struct activity_table *activity, int64_t start_ns,
				 int64_t end_ns)
{
	return (struct cell_range){ cell_at(activity, start_ns),
				    MIN(cell_at(activity, end_ns) + 1, activity->cell_count) };
}

int64_t activity_cell_start(const struct activity_table *activity, size_t cell)
{
	double start_ns =
		(double)activity->info->filter.start_ns + activity_length_ns(activity, cell);

	return (int64_t)MIN(start_ns, 0x1p62);
}

struct activity_cell row_sum(const struct activity_row *row, struct cell_range range)
{
	struct activity_cell sum = { 0 };

	for (size_t cell = range.first; cell < MIN(range.end, row->timeline.count); cell++)
		cell_add(&sum, row_cell(row, cell));
	return sum;
}

struct activity_cell device_sum(const struct activity_table *activity, uint32_t device,
				struct cell_range range)
{
	struct activity_cell sum = { 0 };

	for (size_t i = 0; i < activity->count; i++) {
		struct activity_cell part;

		if (activity->rows[i]->device->number != device)
			continue;
		part = row_sum(activity->rows[i], range);
		cell_add(&sum, &part);
	}
	return sum;
}

struct traffic_sums cell_traffic(const struct activity_cell *cell)
{
	struct traffic_sums sum = { 0 };

	for (int traffic = 0; traffic < TRAFFIC_COUNT; traffic++)
		traffic_add(&sum, &cell->traffic[traffic]);
	return sum;
}

struct traffic_sums traffic_means(const struct traffic_sums *sums)
{
	double each = sums->count ? 1 / sums->count : 0;

	return (struct traffic_sums){
		.count = sums->count,
		.sectors = sums->sectors * each,
		.sequential = sums->sequential * each,
		.depth = sums->depth * each,
		.latency_ns = sums->latency_ns * each,
		.queue_ns = sums->queue_ns * each,
		.allocation_ns = sums->allocation_ns * each,
	};
}

bool traffic_is_bulk(const struct traffic_sums *sums, enum traffic traffic)
{
	struct traffic_sums mean = traffic_means(sums);

	return traffic == TRAFFIC_BACKGROUND || mean.sectors >= SMALL_IO_SECTORS ||
	       (mean.sequential >= 0.5 && mean.sectors >= MIN_STREAMING_SECTORS);
}

bool row_is_bulk(const struct activity_row *row, const struct activity_cell *sum)
{
	struct traffic_sums all = cell_traffic(sum);
	double bulk_sectors = 0;

	if (row->party->kind == PARTY_RESYNC || row->party->kind == PARTY_ARRAY ||
	    sum->discards > all.count)
		return true;
	for (int traffic = 0; traffic < TRAFFIC_COUNT; traffic++)
		if (traffic_is_bulk(&sum->traffic[traffic], traffic))
			bulk_sectors += sum->traffic[traffic].sectors;
	return bulk_sectors > 0 && bulk_sectors >= all.sectors / 3;
}

/* ext4 commits every 5 s by itself, so a party must commit in most seconds to be waiting for it. */
bool row_commits_often(const struct activity_table *activity, const struct activity_row *row)
{
	double cell_ns = MAX(activity_length_ns(activity, 1), NS_PER_S);
	size_t cells = 0;

	for (size_t cell = 0; cell < row->timeline.count; cell++) {
		const struct traffic_sums *sums =
			&row_cell(row, cell)->traffic[TRAFFIC_SYNC_WRITES];

		cells += sums->count >= cell_ns / NS_PER_S &&
			 !traffic_is_bulk(sums, TRAFFIC_SYNC_WRITES);
	}
	return cells >= MIN_COMMIT_CELLS &&
	       (double)cells * cell_ns >= (double)(row->last_ns - row->first_ns) / 2;
}

/* An array cuts a large request into small ones, so only the highest layer shows its nature. */
static const struct activity_row *highest_row(const struct activity_table *activity,
					      const struct activity_row *row)
{
	for (int height = 0; row->upper && height < MAX_STACK_HEIGHT; height++)
		row = activity_find(activity, row->upper, row->party) ?: row;
	return row;
}

/* A copy of many small files makes small reads too, but it does not commit. */
bool party_is_bulk_job(const struct activity_table *activity, const struct device *device,
		       const struct party *party)
{
	const struct activity_row *row = activity_find(activity, device, party);
	struct activity_cell all;

	if (!row)
		return false;
	row = highest_row(activity, row);
	all = row_sum(row, activity_all_cells(activity));
	return row_is_bulk(row, &all) && !row_commits_often(activity, row);
}

/* A program that fetches large blocks from anywhere, one at a time, waits for each of them. */
static bool reads_on_demand(const struct activity_row *row, const struct activity_cell *all)
{
	const struct traffic_sums *reads = &all->traffic[TRAFFIC_READS];

	return row->party->kind == PARTY_PROCESS && reads->sequential < reads->count / 4 &&
	       reads->sectors > cell_traffic(all).sectors * 0.9 &&
	       row->latency_ns <= (double)(row->last_ns - row->first_ns);
}

const struct party *row_waiter(const struct activity_table *activity,
			       const struct activity_row *row, enum traffic traffic,
			       const struct traffic_sums *sums)
{
	const struct activity_row *top = highest_row(activity, row);
	struct activity_cell all = row_sum(top, activity_all_cells(activity));
	const struct party *party = row->party;

	if (!(row->selected >> traffic & 1) || party->kind > PARTY_JOURNAL)
		return NULL;
	if (traffic == TRAFFIC_READS && reads_on_demand(top, &all))
		return party;
	if (traffic_is_bulk(top == row ? sums : &all.traffic[traffic], traffic) ||
	    (party->kind != PARTY_PROCESS && !row_commits_often(activity, top)))
		return NULL;
	if (party->kind == PARTY_JOURNAL)
		party = row->committer.lead ? row->committer.item : NULL;
	return party && !party_is_bulk_job(activity, row->device, party) ? party : NULL;
}
