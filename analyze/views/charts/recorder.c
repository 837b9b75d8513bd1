#include "analyze/views/charts/recorder.h"

#include <string.h>

#define FIRST_TIME_SHIFT 12  /* 4 us */
#define FIRST_SECTOR_SHIFT 3 /* 4 KiB */

static inline void vote_add(struct vote *vote, struct vote other)
{
	if (vote->owner == other.owner)
		vote->lead = MIN(vote->lead + other.lead, UINT16_MAX);
	else if (vote->owner && vote->lead >= other.lead)
		vote->lead -= other.lead;
	else
		*vote = (struct vote){ other.owner, other.lead - vote->lead };
}

/* Row r starts at 2^(HEAT_FIRST_OCTAVE + r / 4) ns. The end rows also take what lies beyond. */
static inline unsigned heat_row(int64_t latency_ns)
{
	uint64_t value = MAX(latency_ns, 1 << HEAT_FIRST_OCTAVE);
	unsigned zeros = __builtin_clzll(value);
	uint32_t mantissa = value << zeros >> 32;
	/* The constants are 2^(1/4), 2^(2/4) and 2^(3/4), times 2^31. */
	unsigned quarter =
		(mantissa >= 0x9837f052) + (mantissa >= 0xb504f334) + (mantissa >= 0xd744fccb);

	return MIN((63 - zeros - HEAT_FIRST_OCTAVE) * HEAT_ROWS_PER_OCTAVE + quarter,
		   HEAT_ROWS - 1);
}

void chart_column_merge(void *earlier, const void *later)
{
	struct chart_column *column = earlier;
	const struct chart_column *other = later;

	for (size_t op = 0; op < ARRAY_SIZE(column->requests); op++) {
		column->requests[op] += other->requests[op];
		column->sectors[op] += other->sectors[op];
	}
	column->errors += other->errors;
	column->seeks += other->seeks;
	mean_time_merge(&column->total, &other->total);
	mean_time_merge(&column->queue, &other->queue);
	mean_time_merge(&column->service, &other->service);
	mean_time_merge(&column->flush, &other->flush);
	column->in_flight_ns += other->in_flight_ns;
	column->in_device_ns += other->in_device_ns;
	for (size_t row = 0; row < HEAT_ROWS; row++)
		column->heat[row] += other->heat[row];
	for (size_t row = 0; row < SECTOR_ROWS; row++)
		vote_add(&column->places[row], other->places[row]);
}

int chart_recorder_init(struct chart_recorder *recorder, const struct device *device,
			size_t max_columns, int64_t start_ns, int64_t end_ns)
{
	struct timeline_shape shape = { sizeof(struct chart_column), max_columns, FIRST_TIME_SHIFT,
					chart_column_merge };

	*recorder = (struct chart_recorder){
		.device = device,
		.end_ns = end_ns,
		.axis = { .shift = FIRST_SECTOR_SHIFT, .lowest = UINT64_MAX },
	};
	return timeline_init(&recorder->timeline, &shape, start_ns);
}

void chart_recorder_free(struct chart_recorder *recorder)
{
	timeline_free(&recorder->timeline);
}

void chart_record_issue(struct chart_recorder *recorder, const struct request *request)
{
	if (recorder->has_issued && request->sector != recorder->next_sector) {
		struct chart_column *column = timeline_at(&recorder->timeline, request->issued_ns);

		column->seeks++;
	}
	recorder->has_issued = true;
	recorder->next_sector = request->sector + request->sectors;
}

static void move_places(struct chart_column *column, const struct sector_axis *from,
			const struct sector_axis *to)
{
	struct vote moved[SECTOR_ROWS] = { 0 };

	for (size_t row = 0; row < SECTOR_ROWS; row++)
		if (column->places[row].owner)
			vote_add(&moved[((from->first_row + row) >> (to->shift - from->shift)) -
					to->first_row],
				 column->places[row]);
	memcpy(column->places, moved, sizeof(moved));
}

/* Leaves spare rows on both sides, so that a sequential stream moves the axis only now and then. */
static void refit_axis(struct chart_recorder *recorder, uint64_t max_rows)
{
	struct sector_axis *axis = &recorder->axis, old = *axis;
	uint64_t used, below;

	while (sector_axis_rows(axis) > max_rows)
		axis->shift++;
	used = sector_axis_rows(axis);
	below = MIN((SECTOR_ROWS - used) / 2, axis->lowest >> axis->shift);
	axis->first_row = (axis->lowest >> axis->shift) - below;
	for (size_t i = 0; i < recorder->timeline.count; i++)
		move_places(timeline_cell(&recorder->timeline, i), &old, axis);
}

void chart_recorder_halve_rows(struct chart_recorder *recorder)
{
	refit_axis(recorder, sector_axis_rows(&recorder->axis) / 2 + 1);
}

static uint64_t row_of(const struct sector_axis *axis, uint64_t sector)
{
	return (sector >> axis->shift) - axis->first_row;
}

static void record_place(struct chart_recorder *recorder, struct chart_column *column,
			 const struct request *request, uint16_t owner)
{
	struct sector_axis *axis = &recorder->axis;
	uint64_t first = request->sector, last = MAX(first, first + request->sectors - 1);

	if (unlikely(first < axis->lowest || last > axis->highest)) {
		axis->lowest = MIN(axis->lowest, first);
		axis->highest = MAX(axis->highest, last);
		if (row_of(axis, first) >= SECTOR_ROWS || row_of(axis, last) >= SECTOR_ROWS)
			refit_axis(recorder, SECTOR_ROWS * 7 / 8);
	}
	for (uint64_t row = row_of(axis, first); row <= row_of(axis, last); row++)
		vote_add(&column->places[row], (struct vote){ owner, 1 });
}

void chart_record_completion(struct chart_recorder *recorder, const struct request *request,
			     uint16_t owner)
{
	struct chart_column *column = timeline_at(&recorder->timeline, request->ended_ns);
	/* A request that began before the trace has only a service time, unlike the rest. */
	int64_t latency_ns =
		device_saw(request->device, EVENT_QUEUE) ? request->total_ns : request->service_ns;

	recorder->requests++;
	column->requests[request->op]++;
	column->sectors[request->op] += request->sectors_done;
	column->errors += request->error != 0;
	if (request->op == OP_FLUSH)
		return;
	mean_time_add(&column->total, request->total_ns);
	mean_time_add(&column->queue, request->queue_ns);
	mean_time_add(&column->service, request->service_ns);
	mean_time_add(&column->flush, request->flush_ns);
	if (latency_ns >= 0)
		column->heat[heat_row(latency_ns)]++;
	if (request->sectors)
		record_place(recorder, column, request, owner);
}

static inline void record_span(struct chart_recorder *recorder, size_t offset, int64_t from_ns,
			       int64_t to_ns)
{
	to_ns = MIN(to_ns, recorder->end_ns);
	if (from_ns < to_ns)
		timeline_spread(&recorder->timeline, offset, from_ns, to_ns);
}

void chart_record_depth(struct chart_recorder *recorder, const struct request *request)
{
	const size_t in_device = offsetof(struct chart_column, in_device_ns);
	int64_t done_ns = request->data_done_ns;

	record_span(recorder, offsetof(struct chart_column, in_flight_ns),
		    request_start_ns(request), request->ended_ns);
	if (done_ns == TIME_ABSENT && request->stage == STAGE_IN_DEVICE)
		done_ns = request->ended_ns;
	if (request->issued_ns == TIME_ABSENT || done_ns == TIME_ABSENT)
		return;
	record_span(recorder, in_device, request->last_issued_ns, done_ns);
	/* Earlier attempts are drawn as one, from the first issue. */
	if (unlikely(request->requeues))
		record_span(recorder, in_device, request->issued_ns,
			    request->issued_ns + request->service_ns -
				    (done_ns - request->last_issued_ns));
}
