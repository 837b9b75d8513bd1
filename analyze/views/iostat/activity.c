#include "analyze/views/iostat/activity.h"

#include <math.h>

#include "base/units.h"
#include "base/util.h"

#define SECTORS_PER_KIB 2.0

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

static double share(double part, double whole)
{
	return whole > 0 ? part / whole : NAN;
}

/* iostat prints 0 for the mean of no requests. */
static double mean_of(const struct op_activity *op, double sum, double count)
{
	return op->requests ? share(sum, count) : 0;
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
		return share(op.requests, seconds);
	case FIGURE_MERGE_RATE:
		return share(op.merges, seconds);
	case FIGURE_SECTOR_RATE:
		return share(op.sectors, seconds);
	case FIGURE_KIB_RATE:
		return share(op.sectors / SECTORS_PER_KIB, seconds);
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
		return share(activity->weighted_ns, activity->length_ns);
	case FIGURE_BUSY_PERCENT:
		return share(100 * activity->busy_ns, activity->length_ns);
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
