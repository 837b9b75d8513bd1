#include "analyze/stats/histogram.h"
#include "analyze/views/report/sections.h"
#include "render/tree.h"
#include "tests/unit/harness.h"

#define SAMPLES 10000

static int compare_values(const void *left, const void *right)
{
	int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;

	return (a > b) - (a < b);
}

static void percentiles_of_merged_halves_are_within_one_percent(void **state)
{
	struct histogram halves[2] = { 0 };
	int64_t values[SAMPLES], sum = 0;
	unsigned short seed[3] = { 1, 2, 3 };

	(void)state;
	for (int i = 0; i < SAMPLES; i++) {
		values[i] = (int64_t)nrand48(seed) << 8 >> nrand48(seed) % (i % 2 ? 40 : 10);
		sum += values[i];
		assert_int_equal(histogram_add(&halves[i % 2], values[i]), 0);
	}
	assert_int_equal(histogram_merge(&halves[0], &halves[1]), 0);
	qsort(values, SAMPLES, sizeof(*values), compare_values);
	for (int tenths = 1; tenths <= 1000; tenths++) {
		int64_t exact = values[tenths * SAMPLES / 1000 - 1];

		assert_in_range(histogram_percentile(halves, tenths / 10.0), exact - exact / 100,
				exact + exact / 100);
	}
	assert_int_equal(halves[0].min, values[0]);
	assert_int_equal(halves[0].max, values[SAMPLES - 1]);
	assert_int_equal(histogram_mean(halves), (sum + SAMPLES / 2) / SAMPLES);
	histogram_free(&halves[0]);
	histogram_free(&halves[1]);
}

static void repeated_values_are_all_counted(void **state)
{
	struct repeating_histogram sizes = { 0 };
	struct histogram all = { 0 };

	(void)state;
	for (int i = 0; i < 200000; i++)
		assert_int_equal(repeating_histogram_add(&sizes, i < 150000 ? 4096 : 8192), 0);
	assert_int_equal(histogram_merge_repeating(&all, &sizes), 0);
	assert_int_equal(all.count, 200000);
	assert_int_equal(histogram_mean(&all), 5120);
	assert_int_equal(histogram_count_below(&all, 8192), 150000);
	histogram_free(&sizes.histogram);
	histogram_free(&all);
}

static void the_mean_survives_a_sum_beyond_64_bits(void **state)
{
	struct histogram histogram = { 0 };

	(void)state;
	for (int i = 0; i < 9; i++)
		histogram_add(&histogram, INT64_MAX - i);
	assert_int_equal(histogram_mean(&histogram), INT64_MAX - 4);
	histogram_free(&histogram);
}

static void usual_sizes_come_back_exactly(void **state)
{
	struct histogram histogram = { 0 };

	(void)state;
	for (int64_t pages = 1; pages <= 128; pages++)
		histogram_add(&histogram, pages * 4096);
	for (int64_t pages = 1; pages <= 128; pages++)
		assert_int_equal(histogram_percentile(&histogram, pages / 1.28), pages * 4096);
	histogram_free(&histogram);
}

static void absent_values_leave_a_summary_of_nulls(void **state)
{
	struct histogram histogram = { 0 };
	json_t *summary;

	(void)state;
	histogram_add(&histogram, 5);
	histogram_reset(&histogram);
	histogram_add(&histogram, -1);
	summary = histogram_summary(&histogram);
	assert_int_equal(tree_find_integer(summary, "count"), 0);
	assert_true(json_is_null(json_object_get(summary, "min")));
	assert_true(json_is_null(json_object_get(summary, "p999")));
	assert_true(json_is_null(json_object_get(summary, "max")));
	json_decref(summary);
	histogram_free(&histogram);
}

static void octaves_are_exact_at_their_edges(void **state)
{
	static const int64_t values[] = { 1023, 1024, 2047, 4096 }, counts[] = { 1, 2, 0, 1 };
	struct histogram histogram = { 0 };
	json_t *rows;

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(values); i++)
		histogram_add(&histogram, values[i]);
	rows = histogram_octaves(&histogram);
	assert_int_equal(json_array_size(rows), ARRAY_SIZE(counts));
	for (size_t i = 0; i < ARRAY_SIZE(counts); i++) {
		assert_int_equal(tree_find_integer(json_array_get(rows, i), "from"), 512 << i);
		assert_int_equal(tree_find_integer(json_array_get(rows, i), "count"), counts[i]);
	}
	json_decref(rows);
	histogram_free(&histogram);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(percentiles_of_merged_halves_are_within_one_percent),
		cmocka_unit_test(repeated_values_are_all_counted),
		cmocka_unit_test(the_mean_survives_a_sum_beyond_64_bits),
		cmocka_unit_test(usual_sizes_come_back_exactly),
		cmocka_unit_test(absent_values_leave_a_summary_of_nulls),
		cmocka_unit_test(octaves_are_exact_at_their_edges),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
