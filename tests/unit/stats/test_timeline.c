#include "analyze/stats/timeline.h"
#include "tests/unit/harness.h"

static void add(void *earlier, const void *later)
{
	*(int64_t *)earlier += *(const int64_t *)later;
}

static struct timeline counters(size_t max_cells, int64_t start_ns)
{
	struct timeline_shape shape = { sizeof(int64_t), max_cells, 2, add };
	struct timeline timeline;

	assert_int_equal(timeline_init(&timeline, &shape, start_ns), 0);
	return timeline;
}

static void test_doubling_keeps_each_count_in_its_place(void **state)
{
	struct timeline timeline = counters(7, 1000);

	(void)state;
	for (int64_t time_ns = 1000; time_ns < 1300; time_ns++)
		++*(int64_t *)timeline_at(&timeline, time_ns);
	assert_int_equal(timeline_width_ns(&timeline), 64);
	assert_int_equal(timeline.count, 5);
	assert_memory_equal(timeline.cells, ((int64_t[]){ 64, 64, 64, 64, 44, 0, 0 }), 56);
	timeline_widen(&timeline, 7);
	assert_memory_equal(timeline.cells, ((int64_t[]){ 128, 128, 44, 0, 0, 0, 0 }), 56);
	timeline_shrink(&timeline, 2);
	assert_memory_equal(timeline.cells, ((int64_t[]){ 256, 44 }), 16);
	timeline_free(&timeline);
}

static void test_extreme_times_find_a_cell(void **state)
{
	struct timeline timeline = counters(2, 1000);

	(void)state;
	assert_ptr_equal(timeline_at(&timeline, INT64_MAX), timeline_cell(&timeline, 1));
	assert_ptr_equal(timeline_at(&timeline, 0), timeline_cell(&timeline, 0));
	timeline_free(&timeline);
}

static void test_a_span_is_shared_by_overlap(void **state)
{
	struct timeline timeline = counters(4, 100);

	(void)state;
	timeline_spread(&timeline, 0, 10, 20);
	timeline_spread(&timeline, 0, 90, 101);
	timeline_spread(&timeline, 0, 105, 107);
	timeline_spread(&timeline, 0, 106, 125);
	assert_int_equal(timeline_width_ns(&timeline), 8);
	assert_memory_equal(timeline.cells, ((int64_t[]){ 1 + 2 + 2, 8, 8, 1 }), 32);
	timeline_free(&timeline);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_doubling_keeps_each_count_in_its_place),
		cmocka_unit_test(test_extreme_times_find_a_cell),
		cmocka_unit_test(test_a_span_is_shared_by_overlap),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
