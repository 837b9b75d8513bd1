/* The figures that a diff sets side by side, and how their changes are ranked. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "analyze/views/diff/pair.h"
#include "base/compare.h"

#define NOTABLE_POINTS 0.05
#define NOTABLE_DIFFERENCE 0.1 /* of a mean depth, or the like */
/* A part of the latency may multiply and still be too small to feel. */
#define NOTABLE_PART_OF_LATENCY 0.05
/* Ranks a share that moved by 50 points with a figure that changed about threefold. */
#define SHARE_WEIGHT 2
/* A saved report holds its ratios to twelve digits. */
#define SAVED_PRECISION 1e-11

struct figure {
	const char *group, *label, *unit;
	const char *path; /* within a device's object */
	const char *per;  /* the path of what it is divided by, if anything */
	const char *key;  /* where that is not its path */
};

#define TIME(span, figure, label)                                                                  \
	{                                                                                          \
		"latency", span " time, " label, "ns", "latency_ns." span "." figure               \
	}
#define TIMES(span)                                                                                \
	TIME(span, "mean", "mean"), TIME(span, "p50", "median"), TIME(span, "p99", "p99")
#define OPERATION_TIME(op, figure)                                                                 \
	{                                                                                          \
		"latency", op "s: total time, " figure, "ns",                                      \
			"operations." op ".latency_ns.total." figure                               \
	}
#define OPERATION_SHARE(op)                                                                        \
	{                                                                                          \
		"mix", op "s, of all requests", "share", "operations." op ".seen", "totals.seen",  \
			op "_share"                                                                \
	}

static const struct figure figures[] = {
	TIMES("total"),
	TIME("total", "p90", "p90"),
	TIME("total", "p999", "p99.9"),
	TIME("total", "max", "longest"),
	TIMES("queue"),
	TIMES("service"),
	TIME("service", "max", "longest"),
	TIMES("flush"),
	{ "latency", "added by this layer, mean", "ns", "added_ns.mean" },
	OPERATION_TIME("read", "mean"),
	OPERATION_TIME("read", "p99"),
	OPERATION_TIME("write", "mean"),
	OPERATION_TIME("write", "p99"),
	OPERATION_TIME("discard", "mean"),
	OPERATION_TIME("discard", "p99"),
	{ "load", "IOPS", "per_second", "iops" },
	{ "load", "throughput", "bytes_per_second", "bytes_per_second" },
	{ "load", "busy", "share", "busy_share" },
	{ "load", "depth in the queue", "number", "depth.queue.mean" },
	{ "load", "depth in the device", "number", "depth.device.mean" },
	OPERATION_SHARE("read"),
	OPERATION_SHARE("write"),
	OPERATION_SHARE("discard"),
	{ "mix", "cache flushes a second", "per_second", "operations.flush.iops" },
	{ "merges", "bio size, mean", "bytes", "bio_bytes.mean" },
	{ "merges", "request size, mean", "bytes", "request_bytes.mean" },
	{ "merges", "bios to a request", "number", "merges.bios_per_request" },
	{ "merges", "splits to a bio", "number", "splits", "bios.queued", "splits_per_bio" },
	{ "seeks", "sequential as submitted", "share", "seeks.queued.sequential_share" },
	{ "seeks", "sequential as issued", "share", "seeks.issued.sequential_share" },
	{ "seeks", "issued with no seek", "share", "seeks.issued.contiguous_share" },
	{ "seeks", "seek distance, median", "sectors", "seeks.issued.distance_sectors.p50" },
	{ "faults", "failed requests", "count", "errors" },
	{ "faults", "requeues", "count", "requeues" },
};

struct change {
	const struct figure *figure;
	double before, after, difference;
	double size; /* for ranking */
	bool notable;
};

static bool has_unit(const struct figure *figure, const char *unit)
{
	return !strcmp(figure->unit, unit);
}

static double value_of(const struct figure *figure, const json_t *device)
{
	double value = json_number_at(device, figure->path);

	return figure->per ? value / json_number_at(device, figure->per) : value;
}

/* With one kind of operation on both sides, its times are the device's own over again. */
static bool repeats_overall(const struct pair *pair, const struct figure *figure)
{
	char count[64];

	if (!has_unit(figure, "ns") ||
	    strncmp(figure->path, "operations", strlen("operations")) != 0)
		return false;
	snprintf(count, sizeof(count), "%.*s.count",
		 (int)(strrchr(figure->path, '.') - figure->path), figure->path);
	for (int side = 0; side < SIDES; side++)
		if (json_number_at(pair->devices[side], count) !=
		    pair_latency(pair, side, "total", "count"))
			return false;
	return true;
}

static bool is_notable(const struct pair *pair, const struct change *change)
{
	double difference = fabs(change->difference);

	if (has_unit(change->figure, "share"))
		return difference >= NOTABLE_POINTS;
	if (has_unit(change->figure, "number") && difference < NOTABLE_DIFFERENCE)
		return false;
	if (has_unit(change->figure, "ns") && pair->span &&
	    difference <
		    NOTABLE_PART_OF_LATENCY * fmin(pair_latency(pair, BEFORE, pair->span, "p50"),
						   pair_latency(pair, AFTER, pair->span, "p50")))
		return false;
	return difference >= NOTABLE_CHANGE * fmin(change->before, change->after);
}

/* A halving is as large as a doubling. What appears or vanishes is ranked as if from or to 1. */
static double size_of(const struct change *change)
{
	if (has_unit(change->figure, "share"))
		return SHARE_WEIGHT * fabs(change->difference);
	if (change->before == 0 || change->after == 0)
		return log1p(change->before + change->after);
	return fabs(log(change->after / change->before));
}

static bool measure(struct change *change, const struct pair *pair, const struct figure *figure)
{
	*change = (struct change){ figure, value_of(figure, pair->devices[BEFORE]),
				   value_of(figure, pair->devices[AFTER]) };
	if (!(change->before >= 0 && change->after >= 0) ||
	    !isfinite(change->before + change->after) || change->before + change->after == 0 ||
	    repeats_overall(pair, figure))
		return false;
	if (fabs(change->after - change->before) > SAVED_PRECISION * change->before)
		change->difference = change->after - change->before;
	change->size = change->difference != 0 ? size_of(change) : 0;
	change->notable = is_notable(pair, change);
	return true;
}

static int compare_changes(const void *left, const void *right)
{
	const struct change *a = left, *b = right;

	if (a->notable != b->notable)
		return COMPARE(b->notable, a->notable);
	return a->size != b->size ? COMPARE(b->size, a->size) : COMPARE(a->figure, b->figure);
}

static bool is_regression(const struct pair *pair, const struct change *change, double fail_over)
{
	char mean[32], p99[32];

	if (!pair->span || !(change->difference > change->before * fail_over))
		return false;
	snprintf(mean, sizeof(mean), "latency_ns.%s.mean", pair->span);
	snprintf(p99, sizeof(p99), "latency_ns.%s.p99", pair->span);
	return !strcmp(change->figure->path, mean) || !strcmp(change->figure->path, p99);
}

static json_t *describe_value(const struct figure *figure, const json_t *device, double value)
{
	return figure->per ? json_real(value) : json_incref(json_at(device, figure->path));
}

static json_t *describe_change(const struct pair *pair, const struct change *change,
			       double fail_over)
{
	const struct figure *figure = change->figure;
	const struct json_member members[] = {
		{ "key", json_string(figure->key ?: figure->path) },
		{ "group", json_string(figure->group) },
		{ "label", json_string(figure->label) },
		{ "unit", json_string(figure->unit) },
		{ "before", describe_value(figure, pair->devices[BEFORE], change->before) },
		{ "after", describe_value(figure, pair->devices[AFTER], change->after) },
		{ "change",
		  json_ratio(change->difference, has_unit(figure, "share") ? 1 : change->before) },
		{ "notable", json_boolean(change->notable) },
		{ "regression", json_boolean(is_regression(pair, change, fail_over)) },
	};

	return json_object_of(members);
}

json_t *pair_compare_figures(const struct pair *pair, double fail_over)
{
	struct change changes[ARRAY_SIZE(figures)];
	json_t *rows = json_array();
	size_t count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(figures); i++)
		count += measure(&changes[count], pair, &figures[i]);
	qsort(changes, count, sizeof(*changes), compare_changes);
	for (size_t i = 0; i < count; i++)
		json_append(&rows, describe_change(pair, &changes[i], fail_over));
	return rows;
}
