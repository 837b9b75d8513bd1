/* The figures that a diff sets side by side, and how their changes are ranked. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "analyze/views/diff/pair.h"
#include "base/util.h"

#define MIN_NOTABLE_POINTS 0.05
#define MIN_NOTABLE_DIFFERENCE 0.1 /* This applies to plain numbers, such as a depth. */
/* A part of the latency may multiply and still be too small to feel. */
#define MIN_NOTABLE_PART_OF_LATENCY 0.05
/* This ranks a share that moved by 50 points with a figure that changed about threefold. */
#define SHARE_WEIGHT 2
/* A saved report holds its ratios to twelve digits. */
#define SAVED_PRECISION 1e-11

struct figure {
	const char *group, *label;
	enum value_type type;
	const char *path; /* This is within a device's object. */
	const char *per;  /* The figure is divided by the value at this path, if any. */
	const char *key;  /* This is the figure's key, if that is not its path. */
	bool is_optional; /* Only some devices have the key. */
};

#define TIME(span, figure, label)                                                                  \
	{                                                                                          \
		"latency", span " time, " label, TYPE_DURATION, "latency_ns." span "." figure      \
	}
#define TIMES(span)                                                                                \
	TIME(span, "mean", "mean"), TIME(span, "p50", "median"), TIME(span, "p99", "p99")
#define OPERATION_TIME(op, figure)                                                                 \
	{                                                                                          \
		"latency", op "s: total time, " figure, TYPE_DURATION,                             \
			"operations." op ".latency_ns.total." figure                               \
	}
#define OPERATION_SHARE(op)                                                                        \
	{                                                                                          \
		"mix", op "s, of all requests", TYPE_SHARE, "operations." op ".seen",              \
			"totals.seen", op "_share"                                                 \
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
	{ "latency", "added by this layer, mean", TYPE_DURATION, "added_ns.mean",
	  .is_optional = true },
	OPERATION_TIME("read", "mean"),
	OPERATION_TIME("read", "p99"),
	OPERATION_TIME("write", "mean"),
	OPERATION_TIME("write", "p99"),
	OPERATION_TIME("discard", "mean"),
	OPERATION_TIME("discard", "p99"),
	{ "load", "IOPS", TYPE_PER_SECOND, "iops" },
	{ "load", "throughput", TYPE_BYTES_PER_SECOND, "bytes_per_second" },
	{ "load", "busy", TYPE_SHARE, "busy_share" },
	{ "load", "depth in the queue", TYPE_NUMBER, "depth.queue.mean" },
	{ "load", "depth in the device", TYPE_NUMBER, "depth.device.mean" },
	OPERATION_SHARE("read"),
	OPERATION_SHARE("write"),
	OPERATION_SHARE("discard"),
	{ "mix", "cache flushes a second", TYPE_PER_SECOND, "operations.flush.iops" },
	{ "merges", "bio size, mean", TYPE_BYTES, "bio_bytes.mean" },
	{ "merges", "request size, mean", TYPE_BYTES, "request_bytes.mean" },
	{ "merges", "bios to a request", TYPE_NUMBER, "merges.bios_per_request" },
	{ "merges", "splits to a bio", TYPE_NUMBER, "splits", "bios.queued", "splits_per_bio" },
	{ "seeks", "sequential as submitted", TYPE_SHARE, "seeks.queued.sequential_share" },
	{ "seeks", "sequential as issued", TYPE_SHARE, "seeks.issued.sequential_share" },
	{ "seeks", "issued with no seek", TYPE_SHARE, "seeks.issued.contiguous_share" },
	{ "seeks", "seek distance, median", TYPE_SECTORS, "seeks.issued.distance_sectors.p50" },
	{ "faults", "failed requests", TYPE_COUNT, "errors" },
	{ "faults", "requeues", TYPE_COUNT, "requeues" },
};

struct change {
	const struct figure *figure;
	double before, after, difference;
	double size; /* Changes are ranked by this. */
	bool notable;
};

/* A saved report may lack any key. In one that we have just built, a missing key is our mistake. */
static double value_of(const struct figure *figure, const struct device_pair *pair, enum side side)
{
	double (*number)(const json_t *root, const char *path) =
		pair->is_saved[side] || figure->is_optional ? tree_find_number : tree_number;
	double value = number(pair->devices[side], figure->path);

	return figure->per ? value / number(pair->devices[side], figure->per) : value;
}

/* With one kind of operation on both sides, its times only repeat those of the device. */
static bool repeats_overall(const struct device_pair *pair, const struct figure *figure)
{
	char count[64];

	if (figure->type != TYPE_DURATION ||
	    strncmp(figure->path, "operations", strlen("operations")) != 0)
		return false;
	snprintf(count, sizeof(count), "%.*s.count",
		 (int)(strrchr(figure->path, '.') - figure->path), figure->path);
	for (int side = 0; side < SIDES; side++)
		if (tree_find_number(pair->devices[side], count) !=
		    pair_latency(pair, side, "total", "count"))
			return false;
	return true;
}

static bool is_notable(const struct device_pair *pair, const struct change *change)
{
	double difference = fabs(change->difference);

	if (change->figure->type == TYPE_SHARE)
		return difference >= MIN_NOTABLE_POINTS;
	if (change->figure->type == TYPE_NUMBER && difference < MIN_NOTABLE_DIFFERENCE)
		return false;
	if (change->figure->type == TYPE_DURATION && pair->span &&
	    difference < MIN_NOTABLE_PART_OF_LATENCY *
				 fmin(pair_latency(pair, BEFORE, pair->span, "p50"),
				      pair_latency(pair, AFTER, pair->span, "p50")))
		return false;
	return difference >= MIN_NOTABLE_CHANGE * fmin(change->before, change->after);
}

/* A halving is as large as a doubling. What appears or vanishes is ranked as if from or to 1. */
static double size_of(const struct change *change)
{
	if (change->figure->type == TYPE_SHARE)
		return SHARE_WEIGHT * fabs(change->difference);
	if (change->before == 0 || change->after == 0)
		return log1p(change->before + change->after);
	return fabs(log(change->after / change->before));
}

static bool measure(struct change *change, const struct device_pair *pair,
		    const struct figure *figure)
{
	*change = (struct change){ figure, value_of(figure, pair, BEFORE),
				   value_of(figure, pair, AFTER) };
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

static bool is_regression(const struct device_pair *pair, const struct change *change,
			  double fail_over)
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
	return figure->per ? json_real(value) : json_incref(tree_find(device, figure->path));
}

static json_t *describe_change(const struct device_pair *pair, const struct change *change,
			       double fail_over)
{
	const struct figure *figure = change->figure;
	const struct tree_member members[] = {
		{ "key", json_string(figure->key ?: figure->path) },
		{ "group", json_string(figure->group) },
		{ "label", json_string(figure->label) },
		{ "unit", json_string(type_unit(figure->type)) },
		{ "before", describe_value(figure, pair->devices[BEFORE], change->before) },
		{ "after", describe_value(figure, pair->devices[AFTER], change->after) },
		{ "change",
		  ratio_json(change->difference, figure->type == TYPE_SHARE ? 1 : change->before) },
		{ "notable", json_boolean(change->notable) },
		{ "regression", json_boolean(is_regression(pair, change, fail_over)) },
	};

	return tree_object_of(members);
}

json_t *pair_compare_figures(const struct device_pair *pair, double fail_over)
{
	struct change changes[ARRAY_SIZE(figures)];
	json_t *rows = json_array();
	size_t count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(figures); i++)
		count += measure(&changes[count], pair, &figures[i]);
	qsort(changes, count, sizeof(*changes), compare_changes);
	for (size_t i = 0; i < count; i++)
		tree_append(&rows, describe_change(pair, &changes[i], fail_over));
	return rows;
}

struct label format_change(const json_t *figure)
{
	double change = tree_number(figure, "change");

	if (isnan(change))
		return format_label("from 0");
	if (change == 0)
		return format_label("same");
	if (type_of_unit(tree_string(figure, "unit")) == TYPE_SHARE)
		return format_label("%+.*f point%s", fabs(change) < 0.0095, change * 100,
				    fabs(change) >= 0.0095 && fabs(change) < 0.015 ? "" : "s");
	if (change >= 1)
		return format_label("%sx", format_figure(TYPE_NUMBER, change + 1).text);
	return format_label("%+.*f%%", fabs(change) < 0.0095 || (change < -0.99 && change > -1),
			    change * 100);
}
