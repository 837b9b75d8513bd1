/* Describes a histogram in the two forms that the report uses. */
#include "analyze/stats/json.h"
#include "analyze/views/report/sections.h"

json_t *histogram_summary(const struct histogram *histogram)
{
	const struct json_member members[] = {
		{ "count", json_count(histogram->count) },
		{ "min", json_measure(histogram_percentile(histogram, 0)) },
		{ "mean", json_measure(histogram_mean(histogram)) },
		{ "p50", json_measure(histogram_percentile(histogram, 50)) },
		{ "p90", json_measure(histogram_percentile(histogram, 90)) },
		{ "p99", json_measure(histogram_percentile(histogram, 99)) },
		{ "p999", json_measure(histogram_percentile(histogram, 99.9)) },
		{ "max", json_measure(histogram->count ? histogram->max : -1) },
	};

	return json_object_of(members);
}

json_t *histogram_octaves(const struct histogram *histogram)
{
	uint64_t from = histogram->min ? UINT64_C(1) << (63 - __builtin_clzll(histogram->min)) : 0;
	json_t *rows = json_array();

	for (uint64_t counted = 0; rows && counted < histogram->count; from = MAX(from * 2, 1)) {
		uint64_t to = MAX(from * 2, 1), below = histogram_count_below(histogram, to);

		json_append(&rows, json_pack("{so so so}", "from", json_count(from), "to",
					     json_count(to), "count", json_count(below - counted)));
		counted = below;
	}
	return rows;
}
