#include "analyze/stats/slice_text.h"
#include "tests/unit/harness.h"

#define VALUE_COUNT 60000
#define STEP_NS 50000

static const struct slice_shape shape = { 1, 1, 2 };

struct sample {
	int64_t time_ns, value;
};

/* Some times fall on round figures, and one in ten comes late. */
static void fill(struct time_slices *slices, struct sample *samples)
{
	unsigned seed = 1;

	for (size_t i = 0; i < VALUE_COUNT; i++) {
		int64_t time_ns =
			(int64_t)i * STEP_NS - (i % 10 == 9 ? rand_r(&seed) % (8 * STEP_NS) : 0);
		struct slice_row *row = time_slices_row(slices, &shape, i % 3, time_ns);
		uint64_t *fields;

		samples[i] = (struct sample){ time_ns, rand_r(&seed) % (2 << i % 24) };
		assert_non_null(row);
		assert_int_equal(histogram_add(row->measures, samples[i].value), 0);
		fields = slice_examples_add(&row->examples, samples[i].value);
		if (fields)
			fields[1] = i;
	}
}

/* Adds up the three rows from the plan's second edge to its third. */
static void add_up(const struct time_slices *slices, const struct slice_plan *plan,
		   struct histogram *sum, struct slice_examples *examples)
{
	const struct slice_row *rows[3];
	struct slice_text text = { 0 };

	for (size_t key = 0; key < ARRAY_SIZE(rows); key++)
		rows[key] = map_get(&slices->rows, key);
	assert_int_equal(time_slices_add_up(slices, rows, ARRAY_SIZE(rows), plan, &text), 0);
	for (const char *cursor = text.bytes; cursor < text.bytes + text.length;) {
		const char *entry = cursor;
		uint64_t position = slice_entry_skip(&cursor, &shape);

		if (position >= 2 && position <= 4)
			assert_int_equal(slice_entry_add(entry, &shape, sum, examples), 0);
	}
	free(text.bytes);
}

static void check_window(size_t max_bytes, unsigned bucket_group, double tolerance)
{
	static const int64_t edges_ns[] = { 0, 1000000000, 2000000000, 3000000000 };
	const struct slice_plan plan = { edges_ns, ARRAY_SIZE(edges_ns), 0, bucket_group,
					 1,        MAX_SLICE_EXAMPLES };
	struct sample *samples = calloc(VALUE_COUNT, sizeof(*samples));
	struct histogram expected = { 0 }, sum = { 0 };
	struct slice_examples examples = { 0 };
	struct time_slices slices;

	assert_non_null(samples);
	time_slices_init(&slices);
	slices.max_bytes = max_bytes;
	fill(&slices, samples);
	assert_true(slices.bytes <= max_bytes + max_bytes / 8);
	for (size_t i = 0; i < VALUE_COUNT; i++)
		if (samples[i].time_ns >= edges_ns[1] && samples[i].time_ns <= edges_ns[2])
			assert_int_equal(histogram_add(&expected, samples[i].value), 0);
	add_up(&slices, &plan, &sum, &examples);
	assert_int_equal(sum.count, expected.count);
	assert_int_equal(sum.sum_low, expected.sum_low);
	assert_int_equal(sum.min, expected.min);
	assert_int_equal(samples[examples.fields[0][1]].value, expected.max);
	for (int percent = 1; percent < 100; percent++)
		assert_true(llabs(histogram_percentile(&sum, percent) -
				  histogram_percentile(&expected, percent)) <=
			    tolerance * histogram_percentile(&expected, percent));
	for (unsigned octave = 0; octave < 26; octave++)
		assert_int_equal(histogram_count_below(&sum, 1 << octave),
				 histogram_count_below(&expected, 1 << octave));
	histogram_free(&expected);
	histogram_free(&sum);
	time_slices_free(&slices);
	free(samples);
}

static void test_a_window_holds_exactly_its_values_with_both_ends(void **state)
{
	(void)state;
	check_window(8 << 20, 1, 0);
}

static void test_less_memory_rounds_only_percentiles(void **state)
{
	(void)state;
	check_window(150000, 1, 2.0 / 64);
	check_window(150000, 13, 8.0 / 64);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_window_holds_exactly_its_values_with_both_ends),
		cmocka_unit_test(test_less_memory_rounds_only_percentiles),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
