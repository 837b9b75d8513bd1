#include "analyze/views/findings/evidence/segments.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"

#define MAX_SEGMENTS 128
#define NOISE_NS (500 * NS_PER_US) /* differences far below this never matter */
#define MAX_WEIGHED_REQUESTS 32    /* more requests do not make a mean more reliable */
#define MAX_ALIKE_DISTANCE (MAX_WEIGHED_REQUESTS * 0.5)

void load_add(struct load *load, const struct load *other)
{
	if (other->count)
		load->first_ns =
			load->count ? MIN(load->first_ns, other->first_ns) : other->first_ns;
	load->count += other->count;
	load->sectors += other->sectors;
	load->sequential += other->sequential;
	load->depth += other->depth;
	load->latency_ns += other->latency_ns;
	load->queue_ns += other->queue_ns;
	load->service_ns += other->service_ns;
	load->flush_ns += other->flush_ns;
	load->longest_ns = MAX(load->longest_ns, other->longest_ns);
}

struct load load_means(const struct load *load)
{
	double each = load->count ? 1 / load->count : 0;

	return (struct load){
		.count = load->count,
		.sectors = load->sectors * each,
		.sequential = load->sequential * each,
		.depth = load->depth * each,
		.latency_ns = load->latency_ns * each,
		.queue_ns = load->queue_ns * each,
		.service_ns = load->service_ns * each,
		.flush_ns = load->flush_ns * each,
		.longest_ns = load->longest_ns,
	};
}

double load_level(const struct load *load, enum io_class class)
{
	double felt_ns = felt_latency(class, load->latency_ns, load->service_ns);

	if (load->count < 2 || !load->latency_ns)
		return felt_ns;
	return felt_ns * (1 - load->longest_ns / load->latency_ns) / (load->count - 1);
}

void segment_add(struct segment *sum, const struct segment *segment)
{
	sum->start_ns = sum->active_ns ? MIN(sum->start_ns, segment->start_ns) : segment->start_ns;
	sum->end_ns = MAX(sum->end_ns, segment->end_ns);
	sum->active_ns += segment->active_ns;
	majority_vote(&sum->by_sectors, segment->by_sectors.item, segment->by_sectors.lead);
	for (int class = 0; class < CLASS_COUNT; class ++)
		if (segment->loads[class].count)
			load_add(&sum->loads[class], &segment->loads[class]);
}

struct load segment_total(const struct segment *segment)
{
	struct load total = { 0 };

	for (int class = 0; class < CLASS_COMMAND; class ++)
		load_add(&total, &segment->loads[class]);
	return total;
}

const struct party *segment_main_party(const struct segment *segment)
{
	return majority_party(&segment->by_sectors, segment_total(segment).sectors);
}

double segment_rate(const struct segment *segment, double amount)
{
	return segment->active_ns ? amount * NS_PER_S / segment->active_ns : 0;
}

double segment_outstanding(const struct segment *segment)
{
	return segment_rate(segment, segment_total(segment).latency_ns) / NS_PER_S;
}

/* Measures how much detail would be lost by joining two segments. */
static double distance(const struct segment *first, const struct segment *second)
{
	double sum = 0;

	for (int class = 0; class < CLASS_COMMAND; class ++) {
		const struct load *one = &first->loads[class], *other = &second->loads[class];
		double a, b;

		if (!one->count || !other->count)
			continue;
		a = one->latency_ns / one->count + NOISE_NS;
		b = other->latency_ns / other->count + NOISE_NS;
		sum += (MAX(a, b) / MIN(a, b) - 1) *
		       MIN(MIN(one->count, other->count), MAX_WEIGHED_REQUESTS);
	}
	return sum;
}

static int by_value(const void *first, const void *second)
{
	double a = *(const double *)first, b = *(const double *)second;

	return COMPARE(a, b);
}

/* Joins the most similar quarter of the neighbours. None is joined twice, so slopes survive. */
static void compact(struct segments *segments)
{
	double gaps[MAX_SEGMENTS - 1], sorted[MAX_SEGMENTS - 1], limit;
	size_t kept = 0;

	for (size_t i = 0; i < ARRAY_SIZE(gaps); i++)
		gaps[i] = sorted[i] = distance(&segments->list[i], &segments->list[i + 1]);
	qsort(sorted, ARRAY_SIZE(sorted), sizeof(*sorted), by_value);
	limit = sorted[MAX_SEGMENTS / 4];
	for (size_t i = 0; i < MAX_SEGMENTS; i++, kept++) {
		segments->list[kept] = segments->list[i];
		if (i < ARRAY_SIZE(gaps) && gaps[i] <= limit)
			segment_add(&segments->list[kept], &segments->list[++i]);
	}
	segments->count = kept;
	segments->alike = MIN(limit, MAX_ALIKE_DISTANCE);
}

static int close_slice(struct segments *segments)
{
	struct segment *slice = &segments->slice;

	if (!segments->slice_requests)
		return 0;
	segments->slice_requests = 0;
	slice->active_ns = MAX(slice->end_ns - slice->start_ns, 1);
	if (segments->count &&
	    distance(&segments->list[segments->count - 1], slice) < segments->alike) {
		segment_add(&segments->list[segments->count - 1], slice);
		return 0;
	}
	if (segments->count == MAX_SEGMENTS)
		compact(segments);
	if (array_reserve(segments->list, segments->capacity, segments->count + 1))
		return -ENOMEM;
	segments->list[segments->count++] = *slice;
	return 0;
}

int segments_snapshot(struct segments *copy, const struct segments *segments)
{
	*copy = *segments;
	copy->capacity = segments->count + 1;
	copy->list = calloc(copy->capacity, sizeof(*copy->list));
	if (!copy->list)
		return -ENOMEM;
	if (segments->list)
		memcpy(copy->list, segments->list, segments->count * sizeof(*copy->list));
	return close_slice(copy);
}

int segments_next_slice(struct segments *segments, int64_t start_ns, int64_t end_ns)
{
	int64_t previous_ns = segments->slice.end_ns;
	bool follows_on = segments->slice_requests && end_ns - previous_ns < IDLE_NS;

	if (close_slice(segments))
		return -ENOMEM;
	segments->slice = (struct segment){
		.start_ns = follows_on ? previous_ns : MAX(start_ns, previous_ns),
	};
	return 0;
}

struct ranked_segment {
	double mean_ns; /* first, for by_value() */
	const struct segment *segment;
};

struct segment segments_quiet(const struct segments *segments, enum io_class class)
{
	struct segment quiet = { 0 };
	struct ranked_segment ranks[MAX_SEGMENTS];
	size_t count = 0;
	int64_t active_ns = 0;

	for (size_t i = 0; i < segments->count; i++) {
		const struct load *load = &segments->list[i].loads[class];

		if (!load->count)
			continue;
		ranks[count++] = (struct ranked_segment){ load->latency_ns / load->count,
							  &segments->list[i] };
		active_ns += segments->list[i].active_ns;
	}
	qsort(ranks, count, sizeof(*ranks), by_value);
	for (size_t i = 0; i < count; i++)
		if (quiet.active_ns < active_ns / 4 || quiet.loads[class].count < SLICE_REQUESTS)
			segment_add(&quiet, ranks[i].segment);
	return quiet;
}

void segments_free(struct segments *segments)
{
	free(segments->list);
}
