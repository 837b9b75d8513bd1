#include "analyze/views/charts/column.h"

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
