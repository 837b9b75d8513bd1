#include "analyze/views/charts/series.h"

#include "analyze/views/charts/column.h"
#include "base/units.h"
#include "render/tree.h"

#define SERIES_COUNT 15

struct point {
	const char *key;
	double value;
};

struct points {
	struct point list[SERIES_COUNT];
};

static struct points points_of(const struct chart_column *column, double length_ns, bool staged)
{
	double per_second = NS_PER_S / length_ns;
	double waiting_ns = MAX(column->in_flight_ns - column->in_device_ns, 0);

	return (struct points){ {
		{ "reads", column->requests[OP_READ] * per_second },
		{ "writes", column->requests[OP_WRITE] * per_second },
		{ "discards", column->requests[OP_DISCARD] * per_second },
		{ "flushes", column->requests[OP_FLUSH] * per_second },
		{ "errors", column->errors * per_second },
		{ "read_bytes", column->sectors[OP_READ] * per_second * SECTOR_BYTES },
		{ "written_bytes", column->sectors[OP_WRITE] * per_second * SECTOR_BYTES },
		{ "total_ns", staged ? NAN : mean_time_ns(&column->total) },
		{ "queue_ns", mean_time_ns(&column->queue) },
		{ "service_ns", mean_time_ns(&column->service) },
		{ "flush_ns", mean_time_ns(&column->flush) },
		{ "in_flight", staged ? NAN : column->in_flight_ns / length_ns },
		{ "in_device", column->in_device_ns / length_ns },
		{ "waiting", staged ? waiting_ns / length_ns : NAN },
		{ "seeks", column->seeks * per_second },
	} };
}

json_t *chart_series(const struct timeline *timeline, const struct device *device, int64_t end_ns)
{
	json_t *series = json_object(), *values[SERIES_COUNT];
	struct points keys = points_of(&(struct chart_column){ 0 }, 1, false);
	bool shown[SERIES_COUNT] = { 0 };

	for (size_t s = 0; s < SERIES_COUNT; s++)
		values[s] = json_array();
	for (size_t i = 0; i < timeline->count; i++) {
		int64_t length_ns = i + 1 < timeline->count
					    ? timeline_width_ns(timeline)
					    : end_ns - timeline_cell_start(timeline, i);
		struct points points = points_of(timeline_cell(timeline, i), length_ns,
						 device_saw(device, EVENT_ISSUE));

		for (size_t s = 0; s < SERIES_COUNT; s++) {
			double value = points.list[s].value;

			tree_append(&values[s], isfinite(value) ? json_real(value) : json_null());
			shown[s] |= isfinite(value) && value > 0;
		}
	}
	for (size_t s = 0; s < SERIES_COUNT; s++) {
		tree_add(&series, keys.list[s].key,
			 shown[s] ? json_incref(values[s]) : json_null());
		json_decref(values[s]);
	}
	return series;
}
