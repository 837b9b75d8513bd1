#include "analyze/stats/interval_clock.h"
#include "analyze/stats/interval_union.h"
#include "tests/unit/harness.h"

static void overlaps_count_once(void **state)
{
	static const struct {
		int64_t from_ns, to_ns, total_ns;
	} steps[] = {
		{ 10, 20, 10 }, { 15, 25, 15 }, { 25, 30, 20 }, { 12, 13, 20 }, { 50, 60, 30 },
		{ 0, 5, 35 },   { 40, 45, 40 }, { 28, 52, 55 }, { 70, 70, 55 }, { 0, 100, 100 },
	};
	struct interval_union set = { 0 };

	(void)state;
	assert_int_equal(interval_union_total(&set), 0);
	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		assert_int_equal(interval_union_add(&set, steps[i].from_ns, steps[i].to_ns), 0);
		assert_int_equal(interval_union_total(&set), steps[i].total_ns);
	}
	assert_int_equal(set.count, 1);
	interval_union_free(&set);
}

static int64_t mark(bool *covered, int64_t from_ns, int64_t to_ns)
{
	int64_t added_ns = 0;

	for (int64_t time_ns = from_ns; time_ns < to_ns; time_ns++) {
		added_ns += !covered[time_ns];
		covered[time_ns] = true;
	}
	return added_ns;
}

static void any_order_agrees_with_a_bitmap(void **state)
{
	unsigned short seed[3] = { 4, 5, 6 };
	struct interval_union set = { 0 };
	bool covered[5020] = { 0 };
	int64_t total_ns = 0;

	(void)state;
	for (int i = 0; i < 1500; i++) {
		int64_t from_ns = nrand48(seed) % 5000, to_ns = from_ns + nrand48(seed) % 20;

		total_ns += mark(covered, from_ns, to_ns);
		assert_int_equal(interval_union_add(&set, from_ns, to_ns), 0);
		assert_int_equal(interval_union_total(&set), total_ns);
	}
	interval_union_free(&set);
}

/* Four slow requests are in flight among many short ones. Half of them turn out to be lost. */
static void folding_keeps_the_total_and_bounds_memory(void **state)
{
	static bool covered[400000];
	unsigned short seed[3] = { 7, 8, 9 };
	int64_t starts_ns[4] = { 0 }, moments_ns[4], total_ns = 0;
	struct interval_union set = { 0 };
	int folds = 0;

	(void)state;
	for (int64_t now_ns = 4; now_ns < (int64_t)sizeof(covered); now_ns += 4) {
		int64_t from_ns = now_ns - 1 - nrand48(seed) % 3;

		if (nrand48(seed) % 2000 == 0) {
			int64_t *start_ns = &starts_ns[nrand48(seed) % 4];

			from_ns = nrand48(seed) % 2 ? *start_ns : from_ns;
			*start_ns = now_ns;
		}
		total_ns += mark(covered, from_ns, now_ns);
		assert_int_equal(interval_union_add(&set, from_ns, now_ns), 0);
		if (interval_union_wants_fold(&set, 256)) {
			memcpy(moments_ns, starts_ns, sizeof(starts_ns));
			interval_union_fold(&set, moments_ns, 4);
			assert_in_range(set.count, 1, 2 * 4 + 2);
			assert_int_equal(interval_union_total(&set), total_ns);
			folds++;
		}
	}
	assert_true(folds > 100);
	assert_int_equal(interval_union_total(&set), total_ns);
	interval_union_free(&set);
}

static void the_last_interval_is_cut_to_the_window_and_includes_its_end(void **state)
{
	(void)state;
	for (int includes_end = 0; includes_end <= 1; includes_end++) {
		struct interval_clock clock = { 10, includes_end };

		interval_clock_start(&clock, 0, 25);
		assert_false(interval_clock_is_due(&clock, 9));
		assert_int_equal(interval_clock_is_due(&clock, 10), !includes_end);
		assert_true(interval_clock_is_due(&clock, 11));
		interval_clock_advance(&clock);
		interval_clock_advance(&clock);
		assert_int_equal(clock.from_ns, 20);
		assert_int_equal(clock.to_ns, 25);
		assert_false(interval_clock_is_due(&clock, 25));
		assert_true(interval_clock_is_due(&clock, 26));
		interval_clock_advance(&clock);
		assert_true(clock.stopped);
		assert_false(interval_clock_is_due(&clock, INT64_MAX));
	}
}

static void a_silence_is_counted_in_whole_intervals(void **state)
{
	struct interval_clock clock = { 10 };

	(void)state;
	interval_clock_start(&clock, 3, INT64_MAX);
	assert_int_equal(interval_clock_overdue(&clock, 1000), 98);
	interval_clock_stretch(&clock, 1000);
	assert_int_equal(clock.to_ns, 993);
	interval_clock_advance(&clock);
	assert_false(interval_clock_is_due(&clock, 1002));
	assert_true(interval_clock_is_due(&clock, 1003));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(overlaps_count_once),
		cmocka_unit_test(any_order_agrees_with_a_bitmap),
		cmocka_unit_test(folding_keeps_the_total_and_bounds_memory),
		cmocka_unit_test(the_last_interval_is_cut_to_the_window_and_includes_its_end),
		cmocka_unit_test(a_silence_is_counted_in_whole_intervals),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
