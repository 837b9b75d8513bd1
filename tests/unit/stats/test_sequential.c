#include "analyze/stats/sequential.h"
#include "tests/unit/harness.h"

#define FAR UINT64_C(1000000)

static void interleaved_runs_keep_their_lengths_and_tags(void **state)
{
	struct run_detector detector = { 0 };

	(void)state;
	/* There are enough jumps for their 16-bit count to wrap. */
	for (uint64_t step = 0; step < 2000; step++) {
		for (uint64_t stream = 1; stream <= 50; stream++) {
			struct run *run = run_detector_add(&detector, stream * FAR + step * 8, 8);

			assert_int_equal(run->ios, step + 1);
			assert_int_equal(run->sectors, (step + 1) * 8);
			assert_int_equal(run->tag, step * stream);
			run->tag += stream;
		}
	}
}

static uint64_t length_after_a_pause(int other_ios)
{
	struct run_detector detector = { 0 };

	run_detector_add(&detector, 8, 8);
	for (int i = 1; i <= other_ios; i++)
		assert_int_equal(run_detector_add(&detector, i * FAR, 8)->ios, 1);
	return run_detector_add(&detector, 16, 8)->ios;
}

static void a_run_is_forgotten_once_the_ring_is_full(void **state)
{
	(void)state;
	assert_int_equal(length_after_a_pause(MAX_SUSPENDED_RUNS - 1), 2);
	assert_int_equal(length_after_a_pause(MAX_SUSPENDED_RUNS), 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(interleaved_runs_keep_their_lengths_and_tags),
		cmocka_unit_test(a_run_is_forgotten_once_the_ring_is_full),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
