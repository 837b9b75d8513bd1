/* The kernel's struct taskstats, in the layouts of its versions. */
#include <linux/taskstats.h>

#include "base/util.h"
#include "capture/context/sampler.h"
#include "tests/unit/harness.h"

static const struct taskstats sample = { .version = TASKSTATS_VERSION,
					 .ac_comm = "backup",
					 .ac_uid = 33,
					 .ac_pid = 701,
					 .ac_tgid = 700,
					 .ac_etime = 5,
					 .ac_majflt = 9,
					 .read_char = 1,
					 .write_char = 2,
					 .read_syscalls = 3,
					 .write_syscalls = 4,
					 .read_bytes = 5,
					 .write_bytes = 6,
					 .cancelled_write_bytes = 7 };

static void assert_is_sample(struct thread_exit ended, uint32_t thread_group)
{
	assert_string_equal(ended.name, "backup");
	assert_int_equal(ended.user, 33);
	assert_int_equal(ended.major_faults, 9);
	assert_int_equal(ended.pid, 701);
	assert_int_equal(ended.thread_group, thread_group);
	assert_int_equal(ended.lifetime_ns, 5000);
	for (int i = 0; i < IO_COUNTERS; i++)
		assert_int_equal(ended.counters[i], i + 1);
}

static void test_the_usual_layout_and_a_shorter_one(void **state)
{
	(void)state;
	assert_is_sample(thread_exit_decode(&sample, sizeof(sample)), 700);
	assert_is_sample(thread_exit_decode(&sample, offsetof(struct taskstats, ac_tgid)), 0);
}

/* Linux 6.14 has a maximum and a minimum after each of these totals. */
static void test_version_15_has_fields_in_the_middle(void **state)
{
#define AFTER(field) (offsetof(struct taskstats, field##_delay_total) + sizeof(uint64_t))
	static const size_t cuts[] = { AFTER(cpu),       AFTER(blkio),     AFTER(swapin),
				       AFTER(freepages), AFTER(thrashing), AFTER(compact),
				       AFTER(wpcopy) };
	char bytes[sizeof(sample) + 16 * ARRAY_SIZE(cuts)], *end = bytes;

	(void)state;
	memset(bytes, 0xff, sizeof(bytes));
	for (size_t i = 0, from = 0; i < ARRAY_SIZE(cuts); from = cuts[i++])
		end = (char *)mempcpy(end, (const char *)&sample + from, cuts[i] - from) + 16;
	memcpy(bytes, &(uint16_t){ 15 }, sizeof(uint16_t));
	assert_is_sample(thread_exit_decode(bytes, end - bytes), 700);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_the_usual_layout_and_a_shorter_one),
		cmocka_unit_test(test_version_15_has_fields_in_the_middle),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
