/* Derives the figures of iostat and similar tools from a device's activity. */
#include <math.h>

#include "analyze/views/iostat/internal.h"

#define SECTORS_PER_KIB 2.0

static const struct {
	const char *help;
	enum {
		NEEDS_NOTHING,
		NEEDS_QUEUE,
		NEEDS_START
	} needs;
} figures[] = {
	[FIGURE_REQUESTS] = { "Requests completed" },
	[FIGURE_MERGES] = { "Merges; null without Q events", NEEDS_QUEUE },
	[FIGURE_SECTORS] = { "Sectors completed" },
	[FIGURE_REQUEST_RATE] = { "Requests completed a second" },
	[FIGURE_MERGE_RATE] = { "Merges a second; null without Q events", NEEDS_QUEUE },
	[FIGURE_SECTOR_RATE] = { "Sectors a second" },
	[FIGURE_KIB_RATE] = { "KiB a second" },
	[FIGURE_MERGED_PERCENT] = { "Percent merged; null without Q events", NEEDS_QUEUE },
	[FIGURE_MEAN_SECTORS] = { "Mean size in sectors" },
	[FIGURE_MEAN_KIB] = { "Mean size in KiB" },
	[FIGURE_AWAIT_MS] = { "Mean ms from G to C; null if unknown", NEEDS_START },
	[FIGURE_WAITED_MS] = { "Total ms from G to C; null with only C events", NEEDS_START },
	[FIGURE_BUSY_PER_REQUEST_MS] = { "Busy ms a request; null if unknown", NEEDS_START },
	[FIGURE_DEPTH] = { "Mean number in flight; null with only C events", NEEDS_START },
	[FIGURE_BUSY_PERCENT] = { "Percent of time busy; null with only C events", NEEDS_START },
	[FIGURE_BUSY_S] = { "Seconds busy; null with only C events", NEEDS_START },
	[FIGURE_BUSY_MS] = { "Milliseconds busy; null with only C events", NEEDS_START },
	[FIGURE_WEIGHTED_MS] = { "Total ms in flight; null with only C events", NEEDS_START },
	[FIGURE_IN_FLIGHT] = { "Requests in flight; null with only C events", NEEDS_START },
	[FIGURE_QUEUE_NS] = { "Mean time in the queue; null if no request was timed" },
	[FIGURE_SERVICE_NS] = { "Mean time in the device; null if no request was timed" },
};

const char *figure_help(enum figure figure)
{
	return figures[figure].help;
}

bool figure_is_known(enum figure figure, const struct device *disk)
{
	if (figures[figure].needs == NEEDS_NOTHING || device_saw(disk, EVENT_QUEUE))
		return true;
	return figures[figure].needs == NEEDS_START &&
	       (device_saw(disk, EVENT_GET_REQUEST) || device_saw(disk, EVENT_INSERT) ||
		device_saw(disk, EVENT_ISSUE));
}

static void add_op(struct op_activity *op, const struct op_activity *other)
{
	op->requests += other->requests;
	op->merges += other->merges;
	op->sectors += other->sectors;
	op->own_sectors += other->own_sectors;
	mean_time_merge(&op->wait, &other->wait);
}

void activity_add(struct activity *activity, const struct activity *other)
{
	for (size_t op = 0; op < ARRAY_SIZE(activity->ops); op++)
		add_op(&activity->ops[op], &other->ops[op]);
	mean_time_merge(&activity->queue, &other->queue);
	mean_time_merge(&activity->service, &other->service);
	activity->busy_ns += other->busy_ns;
	activity->weighted_ns += other->weighted_ns;
}

void activity_count_sectors_once(struct activity *activity)
{
	for (size_t op = 0; op < ARRAY_SIZE(activity->ops); op++)
		activity->ops[op].sectors = activity->ops[op].own_sectors;
}

static double ratio(double part, double whole)
{
	return whole > 0 ? part / whole : NAN;
}

/* iostat prints 0 for the mean of no requests. */
static double mean_of(const struct op_activity *op, double sum, double count)
{
	return op->requests ? ratio(sum, count) : 0;
}

double activity_figure(const struct activity *activity, enum figure figure, unsigned ops)
{
	double seconds = (double)activity->length_ns / NS_PER_S;
	struct op_activity op = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(activity->ops); i++)
		if (ops & 1 << i)
			add_op(&op, &activity->ops[i]);
	switch (figure) {
	case FIGURE_REQUESTS:
		return op.requests;
	case FIGURE_MERGES:
		return op.merges;
	case FIGURE_SECTORS:
		return op.sectors;
	case FIGURE_REQUEST_RATE:
		return ratio(op.requests, seconds);
	case FIGURE_MERGE_RATE:
		return ratio(op.merges, seconds);
	case FIGURE_SECTOR_RATE:
		return ratio(op.sectors, seconds);
	case FIGURE_KIB_RATE:
		return ratio(op.sectors / SECTORS_PER_KIB, seconds);
	case FIGURE_MERGED_PERCENT:
		return mean_of(&op, 100.0 * op.merges, op.merges + op.requests);
	case FIGURE_MEAN_SECTORS:
		return mean_of(&op, op.sectors, op.requests);
	case FIGURE_MEAN_KIB:
		return mean_of(&op, op.sectors / SECTORS_PER_KIB, op.requests);
	case FIGURE_AWAIT_MS:
		return mean_of(&op, op.wait.sum_ns / NS_PER_MS, op.wait.count);
	case FIGURE_WAITED_MS:
		return op.wait.sum_ns / NS_PER_MS;
	case FIGURE_BUSY_PER_REQUEST_MS:
		return mean_of(&op, activity->busy_ns / NS_PER_MS, op.requests);
	case FIGURE_DEPTH:
		return ratio(activity->weighted_ns, activity->length_ns);
	case FIGURE_BUSY_PERCENT:
		return ratio(100 * activity->busy_ns, activity->length_ns);
	case FIGURE_BUSY_S:
		return activity->busy_ns / NS_PER_S;
	case FIGURE_BUSY_MS:
		return activity->busy_ns / NS_PER_MS;
	case FIGURE_WEIGHTED_MS:
		return activity->weighted_ns / NS_PER_MS;
	case FIGURE_IN_FLIGHT:
		return activity->in_flight;
	case FIGURE_QUEUE_NS:
		return mean_time_ns(&activity->queue);
	case FIGURE_SERVICE_NS:
		return mean_time_ns(&activity->service);
	}
	return NAN;
}

struct ticks {
	double iowait, all;
};

static int add_ticks(void *arg, const struct sample *sample, double share)
{
	struct ticks *ticks = arg;

	ticks->iowait += share * (double)sample->iowait_ticks;
	ticks->all += share * (double)sample->cpu_ticks;
	return 0;
}

double iowait_percent(struct samples *samples, uint64_t from_ns, uint64_t to_ns)
{
	struct ticks ticks = { 0 };

	samples_visit(samples, from_ns, to_ns, add_ticks, &ticks);
	return ratio(100 * ticks.iowait, ticks.all);
}
