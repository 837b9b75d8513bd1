/* Each device's row, with the figures of `ioparse iostat`, and its heat map. */
#include <stdlib.h>

#include "analyze/views/live/internal.h"

const int64_t heat_limits_ns[HEAT_BINS - 1] = {
	10 * NS_PER_US,  30 * NS_PER_US,  100 * NS_PER_US, 300 * NS_PER_US,
	1 * NS_PER_MS,   3 * NS_PER_MS,   10 * NS_PER_MS,  30 * NS_PER_MS,
	100 * NS_PER_MS, 300 * NS_PER_MS, 1 * NS_PER_S,    3 * NS_PER_S,
};

struct device_heat {
	struct heat_column open;
	struct heat_map map;
};

static double figure_of(const struct interval_row *row, enum figure figure, enum op op)
{
	return figure_is_known(figure, row->disk) ? activity_figure(&row->latest, figure, 1 << op)
						  : NAN;
}

static struct value rounded(double figure)
{
	return figure < (double)INT64_MAX ? value_measure(llround(figure)) : VALUE_NULL;
}

#define OF_OP(figure, op) figure_of(row, FIGURE_##figure, OP_##op)
#define OF_ALL(figure) figure_of(row, FIGURE_##figure, OP_COUNT)

/* A narrow screen leaves out the later columns. */
/* clang-format off */
#define COLUMNS(X) \
	X(value_text(device_title(row->device)), NULL, "DEVICE", TYPE_TEXT, 0) \
	X(value_real(OF_OP(REQUEST_RATE, READ)), NULL, "R/s", TYPE_PER_SECOND, 6) \
	X(value_real(OF_OP(REQUEST_RATE, WRITE)), NULL, "W/s", TYPE_PER_SECOND, 6) \
	X(rounded(1024 * OF_OP(KIB_RATE, READ)), NULL, "READ/s", TYPE_BYTES, 8) \
	X(rounded(1024 * OF_OP(KIB_RATE, WRITE)), NULL, "WRITE/s", TYPE_BYTES, 8) \
	X(rounded(OF_ALL(QUEUE_NS)), NULL, "QUEUE", TYPE_DURATION, 7) \
	X(rounded(OF_ALL(SERVICE_NS)), NULL, "SERVICE", TYPE_DURATION, 7) \
	X(value_real(OF_ALL(DEPTH)), NULL, "DEPTH", TYPE_NUMBER, 5) \
	X(value_real(OF_ALL(BUSY_PERCENT) / 100), NULL, "BUSY", TYPE_SHARE, 6) \
	X(value_measure(row->p99_ns), NULL, "P99", TYPE_DURATION, 7) \
	X(value_real(OF_OP(REQUEST_RATE, FLUSH)), NULL, "FLUSH/s", TYPE_PER_SECOND, 7) \
	X(rounded(1024 * OF_OP(KIB_RATE, DISCARD)), NULL, "DISCARD/s", TYPE_BYTES, 9)
/* clang-format on */

static const struct column columns[] = { COLUMNS(COLUMN_OF) };
const struct live_table empty_device_table = { columns, ARRAY_SIZE(columns) };

/* The heat map holds the requests that iostat's percentile is taken from. */
static int request_ended(void *arg, const struct request *request)
{
	struct live_devices *devices = arg;
	int64_t latency_ns = request_latency(request);
	struct device_heat *heat;
	size_t bin = 0;

	if (latency_ns == TIME_ABSENT || !op_has_bios(request->op) ||
	    !filter_selects_request(&devices->intervals.info->filter, request))
		return 0;
	heat = index_array_get(&devices->heat, request->device->index, sizeof(*heat));
	if (!heat)
		return -ENOMEM;
	while (bin < HEAT_BINS - 1 && latency_ns >= heat_limits_ns[bin])
		bin++;
	heat->open.counts[bin] += heat->open.counts[bin] < UINT32_MAX;
	return 0;
}

int live_devices_consume(struct live_devices *devices, const struct batch *batch)
{
	return batch_visit(batch, devices,
			   (struct record_handlers){ .request_ended = request_ended })
		       ?: intervals_consume(&devices->intervals, batch);
}

static void scroll(struct device_heat *heat, const struct interval_row *row, bool is_lost)
{
	struct heat_map *map = &heat->map;
	double queue_ns = OF_ALL(QUEUE_NS), both_ns = queue_ns + OF_ALL(SERVICE_NS);

	memmove(map->columns + 1, map->columns, sizeof(map->columns) - sizeof(*map->columns));
	map->columns[0] = heat->open;
	map->columns[0].is_lost = is_lost;
	map->queue_share = both_ns > 0 && !is_lost ? queue_ns / both_ns : NAN;
	heat->open = (struct heat_column){ 0 };
}

int live_devices_describe(struct live_devices *devices, struct live_frame *frame, bool is_lost)
{
	const struct interval *interval = &devices->intervals.last;

	frame->heat_maps = calloc(interval->row_count + 1, sizeof(*frame->heat_maps));
	if (!frame->heat_maps)
		return -ENOMEM;
	for (size_t i = 0; i < interval->row_count; i++) {
		const struct interval_row *row = &interval->rows[i];
		struct device_heat *heat =
			index_array_get(&devices->heat, row->device->index, sizeof(*heat));

		if (!heat ||
		    live_table_add(&frame->devices, (const struct value[]){ COLUMNS(VALUE_OF) }))
			return -ENOMEM;
		scroll(heat, row, is_lost);
		frame->heat_maps[i] = heat->map;
	}
	return 0;
}

/* Intervals are closed one at a time, so each is read from `last` afterwards. */
static int keep_interval(void *arg, const struct interval *interval)
{
	(void)arg;
	(void)interval;
	return 0;
}

void live_devices_init(struct live_devices *devices, const struct trace_info *info,
		       int64_t interval_ns)
{
	*devices = (struct live_devices){
		.intervals = { .info = info,
			       .deliver = keep_interval,
			       .clock = { interval_ns, .includes_end = true } },
	};
}

void live_devices_free(struct live_devices *devices)
{
	intervals_free(&devices->intervals);
	index_array_free(&devices->heat, NULL);
}
