/* What the sampler records of threads, from a made-up /proc. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "base/units.h"
#include "capture/context/sampler.h"
#include "tests/unit/context/fake_root.h"

#define START_TICKS 1000
#define OLD (START_TICKS - 1)
#define NEW (START_TICKS + 1)

static int best_effort_two(uint32_t pid)
{
	(void)pid;
	return 2 << 13 | 2;
}

static struct thread_sampler *create_sampler(const struct fake_root *root)
{
	return thread_sampler_create(&(struct thread_sampler_options){
		root->fd, root->writer, START_TICKS, best_effort_two });
}

static size_t sample(struct fake_root *root, struct thread_sampler *sampler)
{
	thread_sampler_sample(sampler, 5);
	return fake_root_take(root);
}

static size_t end(struct fake_root *root, struct thread_sampler *sampler, struct thread_exit ended)
{
	thread_sampler_add_exit(sampler, &ended, 5, NS_PER_S);
	return fake_root_take(root);
}

static void only_changes_since_the_start_are_stored(void **state)
{
	struct fake_root *root = *state;
	struct thread_sampler *sampler = create_sampler(root);

	fake_thread(root, (struct fake_thread){ 10, 0, "a) (b", OLD, 70, 5000 });
	fake_write(root, "proc/10/cgroup", "0::/system.slice/db\n");
	assert_int_equal(sample(root, sampler), 1);
	assert_recorded(root, "{'type':'task','pid':10,'tgid':10,'name':'a) (b','user':'postgres',"
			      "'io_priority':'be/2','cgroup':'/system.slice/db'}");
	assert_int_equal(sample(root, sampler), 0);

	fake_thread(root, (struct fake_thread){ 10, 0, "a) (b", OLD, 70, 5300 });
	assert_int_equal(sample(root, sampler), 1);
	assert_recorded(root, "{'type':'io','pid':10,'write_bytes':300,'rchar':null}");

	thread_sampler_repeat(sampler);
	assert_int_equal(sample(root, sampler), 1);
	assert_recorded(root, "{'type':'task','pid':10}");
	thread_sampler_free(sampler);
}

static void a_parent_is_not_charged_for_a_child_that_it_reaps(void **state)
{
	struct fake_root *root = *state;
	struct thread_sampler *sampler = create_sampler(root);

	fake_thread(root, (struct fake_thread){ 10, 0, "make", OLD });
	fake_thread(root, (struct fake_thread){ 11, 0, "cc", NEW, 1234, 4096 });
	sample(root, sampler);
	assert_recorded(root, "{'type':'task','pid':11,'user':'1234'}");
	assert_recorded(root, "{'type':'io','pid':11,'write_bytes':4096}");

	fake_remove(root, "proc/11");
	fake_thread(root, (struct fake_thread){ 10, 0, "make", OLD, .group_write_bytes = 12288 });
	assert_int_equal(sample(root, sampler), 0);
	assert_int_equal(
		end(root, sampler,
		    (struct thread_exit){ 11, 11, 1234, 1, "cc", { [IO_WRITE_BYTES] = 12288 } }),
		1);
	assert_recorded(root, "{'type':'io','pid':11,'write_bytes':8192}");
	thread_sampler_free(sampler);
}

static void a_command_between_two_samples_is_known_by_its_exit(void **state)
{
	struct fake_root *root = *state;
	struct thread_sampler *sampler = create_sampler(root);

	for (uint32_t pid = 100; pid < 1100; pid++)
		thread_sampler_add_exit(sampler, &(struct thread_exit){ pid, pid, 0, 1, "sync" }, 5,
					NS_PER_S);
	assert_in_range(fake_root_take(root), 1, 100);
	assert_recorded(root, "{'type':'task','pid':100,'name':'sync','user':'root'}");
	fake_write(root, "proc/21/cgroup", "0::/jobs\n");
	end(root, sampler, (struct thread_exit){ 21, 21, 0, 1, "dd", { [IO_WRITE_BYTES] = 4096 } });
	assert_recorded(root,
			"{'type':'task','pid':21,'name':'dd','user':'root','cgroup':'/jobs'}");
	assert_recorded(root, "{'type':'io','pid':21,'write_bytes':4096}");

	/* It is not counted again while it waits to be reaped. */
	fake_thread(root, (struct fake_thread){ 21, 0, "dd", NEW, 0, 4096 });
	sample(root, sampler);
	assert_int_equal(fake_root_count(root, "{'write_bytes':4096}"), 0);

	/* The counters of a thread that is older than the capture include earlier I/O. */
	assert_int_equal(end(root, sampler,
			     (struct thread_exit){
				     22, 22, 0, 2 * NS_PER_S, "old", { [IO_WRITE_BYTES] = 4096 } }),
			 0);
	thread_sampler_free(sampler);
}

static void a_reused_pid_starts_from_nothing(void **state)
{
	struct fake_root *root = *state;
	struct thread_sampler *sampler = create_sampler(root);

	fake_thread(root, (struct fake_thread){ 10, 0, "first", OLD, 0, 9000 });
	sample(root, sampler);
	fake_thread(root, (struct fake_thread){ 10, 0, "second", NEW, 0, 100 });
	sample(root, sampler);
	assert_recorded(root, "{'type':'task','name':'second'}");
	assert_recorded(root, "{'type':'io','write_bytes':100}");
	thread_sampler_free(sampler);
}

static void threads_are_named_as_block_events_name_them(void **state)
{
	struct fake_root *root = *state;
	struct thread_sampler *sampler = create_sampler(root);

	fake_thread(root, (struct fake_thread){ 7, 0, "kworker/u8:2-flush-8:0", OLD });
	fake_thread(root, (struct fake_thread){ 30, 0, "mysqld", OLD });
	fake_thread(root, (struct fake_thread){ 31, 30, "ib_log_writer", OLD });
	fake_write(root, "proc/30/cgroup", "5:cpu:/other\n4:blkio:/slow\n0::/unified\n");
	assert_int_equal(sample(root, sampler), 3);
	assert_recorded(root, "{'pid':7,'name':'kworker/u8:2'}");
	assert_recorded(root, "{'pid':31,'tgid':30,'name':'ib_log_writer','cgroup':'/slow'}");
	thread_sampler_free(sampler);
}

static void a_role_is_recorded_once_the_title_names_one(void **state)
{
	struct fake_root *root = *state;
	struct thread_sampler *sampler = create_sampler(root);

	fake_thread(root, (struct fake_thread){ 10, 0, "postgres", NEW });
	fake_write(root, "proc/10/cmdline", "postgres%c-csecret: worker%c", 0, 0);
	sample(root, sampler);
	assert_recorded(root, "{'type':'task','command':null}");

	fake_thread(root, (struct fake_thread){ 10, 0, "postgres", NEW, .write_bytes = 100 });
	fake_write(root, "proc/10/cmdline", "postgres: checkpointer %c%c", 0, 0);
	sample(root, sampler);
	assert_recorded(root, "{'type':'task','command':'postgres: checkpointer'}");

	end(root, sampler, (struct thread_exit){ 10, 10, .name = "gzip" });
	assert_recorded(root, "{'type':'task','name':'gzip','command':null}");
	thread_sampler_free(sampler);
}

static void a_title_is_not_read_where_that_could_hang(void **state)
{
	struct fake_root *root = *state;
	struct thread_sampler *sampler = create_sampler(root);

	fake_thread(root, (struct fake_thread){ 10, 0, "swapped", OLD, .swap_kib = 8 });
	fake_thread(root, (struct fake_thread){ 21, 20, "threaded", OLD });
	fake_write(root, "proc/10/cmdline", "swapped: worker");
	fake_write(root, "proc/20/cmdline", "threaded: worker");
	fake_write(root, "proc/21/cmdline", "threaded: worker");
	sample(root, sampler);
	assert_int_equal(fake_root_count(root, "{'type':'task','command':null}"), 2);
	thread_sampler_free(sampler);
}

static void major_faults_come_with_what_is_in_swap(void **state)
{
	struct fake_root *root = *state;
	struct thread_sampler *sampler = create_sampler(root);

	fake_thread(root, (struct fake_thread){ 10, 0, "cache", OLD, .major_faults = 100 });
	sample(root, sampler);
	fake_thread(root, (struct fake_thread){ 10, 0, "cache", OLD, .write_bytes = 1,
						.major_faults = 130, .swap_kib = 8 });
	sample(root, sampler);
	assert_recorded(root, "{'type':'io','major_faults':30,'swap_bytes':8192}");
	thread_sampler_free(sampler);
}

static void a_process_that_grows_is_recorded(void **state)
{
	struct fake_root *root = *state;
	struct thread_sampler *sampler = create_sampler(root);

	fake_thread(root, (struct fake_thread){ 10, 0, "steady", OLD, .swap_kib = 90000 });
	fake_thread(root, (struct fake_thread){ 20, 0, "leak", OLD, .swap_kib = 1024 });
	sample(root, sampler);
	fake_write(root, "proc/20/status", "Name:\tleak\nRssAnon:\t 8192 kB\nVmSwap:\t 2048 kB\n");
	thread_sampler_add_growth(sampler);
	thread_sampler_add_growth(sampler);
	assert_int_equal(fake_root_take(root), 1);
	assert_recorded(root, "{'pid':20,'anonymous_bytes':10485760,'growth_bytes':9437184}");
	thread_sampler_free(sampler);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		fake_root_test(a_role_is_recorded_once_the_title_names_one),
		fake_root_test(a_title_is_not_read_where_that_could_hang),
		fake_root_test(a_process_that_grows_is_recorded),
		fake_root_test(major_faults_come_with_what_is_in_swap),
		fake_root_test(only_changes_since_the_start_are_stored),
		fake_root_test(a_parent_is_not_charged_for_a_child_that_it_reaps),
		fake_root_test(a_command_between_two_samples_is_known_by_its_exit),
		fake_root_test(a_reused_pid_starts_from_nothing),
		fake_root_test(threads_are_named_as_block_events_name_them),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
