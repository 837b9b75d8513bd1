/* What the sampler records of cgroups, from a made-up hierarchy. */
#include <fcntl.h>
#include <malloc.h>
#include <stdio.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include "capture/context/cgroups.h"
#include "formats/event.h"
#include "tests/unit/context/fake_root.h"
#include "tests/unit/harness.h"

#define TOP "sys/fs/cgroup"
#define MANY 10000

static struct known_device sda;
static const struct device_list devices = { &sda, 1 };

static struct cgroup_sampler *create_sampler(const struct fake_root *root)
{
	sda.number = device_number(8, 0);
	fake_write(root, TOP "/cgroup.controllers", "io memory\n");
	return cgroup_sampler_create(root->fd, &devices, root->writer);
}

static size_t sample(struct fake_root *root, struct cgroup_sampler *sampler)
{
	cgroup_sampler_sample(sampler);
	return fake_root_take(root);
}

static void set_written(const struct fake_root *root, const char *cgroup, unsigned long bytes)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), TOP "%s/io.stat", cgroup);
	fake_write(root, path,
		   "8:16 rbytes=7 wbytes=7\n259:0 8:0 rbytes=0 wbytes=%lu rios=0 wios=%lu dbytes=0 "
		   "dios=0 cost.usage=5\n",
		   bytes, bytes / 4096);
}

static void set_stalled(const struct fake_root *root, const char *path, unsigned some_us)
{
	fake_write(root, path,
		   "some avg10=0.00 avg60=0.00 avg300=0.00 total=%u\n"
		   "full avg10=0.00 avg60=0.00 avg300=0.00 total=%u\n",
		   some_us, some_us / 2);
}

static void an_active_cgroup_is_recorded_with_the_limits_above_it(void **state)
{
	struct fake_root *root = *state;
	struct cgroup_sampler *sampler = create_sampler(root);

	set_written(root, "/a/b", 4096);
	set_written(root, "/idle", 4096);
	fake_write(root, TOP "/a/io.max", "8:16 wiops=3\n8:0 rbps=max wbps=9000 riops=max\n");
	fake_write(root, TOP "/a/memory.max", "1048576\n");
	fake_write(root, TOP "/a/memory.high", "max\n");
	fake_write(root, TOP "/a/memory.swap.max", "0\n");
	fake_write(root, TOP "/a/io.weight", "default 50\n");
	assert_int_equal(sample(root, sampler), 0);

	set_written(root, "/a/b", 3 * 4096);
	assert_int_equal(sample(root, sampler), 3);
	assert_recorded(root, "{'path':'/'}");
	assert_recorded(root,
			"{'path':'/a','io':[{'device':'8,0','wbps':9000}],'limits':{'memory."
			"max':1048576,'memory.high':null,'memory.swap.max':0,'io.weight':50}}");
	assert_recorded(root, "{'path':'/a/b','io':[{'device':'8,0','wbytes':8192,'wios':2}]}");
	assert_int_equal(sample(root, sampler), 0);
	cgroup_sampler_free(sampler);
}

static void a_stall_is_recorded_with_the_faults_behind_it(void **state)
{
	struct fake_root *root = *state;
	struct cgroup_sampler *sampler = create_sampler(root);

	set_stalled(root, TOP "/a/memory.pressure", 1000);
	fake_write(root, TOP "/a/memory.stat", "pgmajfault 10\npgsteal 5\npgsteal_direct 5\n");
	sample(root, sampler);
	set_stalled(root, TOP "/a/memory.pressure", 9000);
	fake_write(root, TOP "/a/memory.stat",
		   "file_dirty 4096\nworkingset_refault_anon 30\npgmajfault 50\npgsteal 25\n"
		   "pgsteal_direct 25\n");
	fake_write(root, TOP "/a/memory.events", "low 1\nhigh 2\nmax 3\n");
	fake_write(root, TOP "/a/memory.swap.current", "8192\n");
	sample(root, sampler);
	assert_recorded(root, "{'path':'/a','levels':{'swap_bytes':8192,'dirty_bytes':4096},"
			      "'counters':{'memory_some_us':8000,'memory_full_us':4000,"
			      "'major_faults':40,'anon_refaults':30,'reclaimed_pages':20,"
			      "'high_events':2,'max_events':3,'io_some_us':null}}");
	cgroup_sampler_free(sampler);
}

static void a_new_cgroup_counts_from_zero_even_under_an_old_name(void **state)
{
	struct fake_root *root = *state;
	struct cgroup_sampler *sampler = create_sampler(root);

	set_written(root, "/restarted", 40960);
	sample(root, sampler);
	set_written(root, "/next", 8192);
	set_written(root, "/new", 4096);
	fake_remove(root, TOP "/restarted");
	assert_int_equal(renameat(root->fd, TOP "/next", root->fd, TOP "/restarted"), 0);
	sample(root, sampler);
	assert_recorded(root, "{'path':'/new','io':[{'device':'8,0','wbytes':4096,'wios':1}]}");
	assert_recorded(root,
			"{'path':'/restarted','io':[{'device':'8,0','wbytes':8192,'wios':2}]}");
	cgroup_sampler_free(sampler);
}

static void nothing_is_read_outside_a_hierarchy_of_version_2(void **state)
{
	struct fake_root *root = *state;
	struct cgroup_sampler *sampler = create_sampler(root);

	set_written(root, "/../outside", 4096);
	cgroup_sampler_add_activity(sampler, "/../outside", 4096);
	assert_int_equal(sample(root, sampler), 0);
	fake_remove(root, TOP "/cgroup.controllers");
	cgroup_sampler_add_activity(sampler, "/", 4096);
	assert_int_equal(sample(root, sampler), 0);
	cgroup_sampler_free(sampler);
}

/* Counts the cgroups directly beneath the watched folder that were opened since the last call. */
static size_t count_opened(int watcher)
{
	union {
		struct inotify_event event;
		char bytes[4096];
	} buffer;
	size_t count = 0;
	ssize_t length;

	while ((length = read(watcher, &buffer, sizeof(buffer))) > 0) {
		for (ssize_t at = 0; at < length;) {
			const struct inotify_event *event = (void *)(buffer.bytes + at);

			count += event->len > 0;
			at += (ssize_t)(sizeof(*event) + event->len);
		}
	}
	return count;
}

static void make_many(const struct fake_root *root, int count)
{
	char path[64];

	set_written(root, "/pods", 0);
	for (int i = 0; i < count; i++) {
		snprintf(path, sizeof(path), TOP "/pods/%d", i);
		assert_int_equal(mkdirat(root->fd, path, 0700), 0);
	}
}

static void a_sample_of_ten_thousand_cgroups_opens_few_and_finds_a_busy_thread(void **state)
{
	struct fake_root *root = *state;
	struct cgroup_sampler *sampler = create_sampler(root);
	int watcher = inotify_init1(IN_NONBLOCK);
	char path[PATH_MAX];

	make_many(root, MANY);
	snprintf(path, sizeof(path), "%s/" TOP "/pods", root->path);
	assert_true(inotify_add_watch(watcher, path, IN_OPEN) >= 0);
	sample(root, sampler);
	assert_in_range(count_opened(watcher), 1, 2 * MAX_WATCHED_CGROUPS);
	for (unsigned long round = 1; round <= 8; round++) {
		/* A thread is active in every cgroup, and one of them far more than the rest. */
		for (int i = 0; i < MANY; i++) {
			snprintf(path, sizeof(path), "/pods/%d", i);
			cgroup_sampler_add_activity(sampler, path, i == 7777 ? 1 << 20 : 4096);
		}
		set_written(root, "/pods/7777", round << 20);
		assert_in_range(sample(root, sampler), 3, MAX_WATCHED_CGROUPS);
		assert_in_range(count_opened(watcher), 0, 2 * MAX_WATCHED_CGROUPS);
		assert_recorded(root, "{'path':'/pods/7777'}");
		if (round > 1)
			assert_recorded(root,
					"{'io':[{'device':'8,0','wbytes':1048576,'wios':256}]}");
	}
	close(watcher);
	cgroup_sampler_free(sampler);
}

static void writeback_without_a_thread_is_found_in_turn_and_stays_watched(void **state)
{
	struct fake_root *root = *state;
	struct cgroup_sampler *sampler = create_sampler(root);
	const int count = 3 * MAX_WATCHED_CGROUPS;
	size_t found = 0;

	make_many(root, count);
	for (unsigned long round = 1; round <= 30; round++) {
		set_written(root, "/pods/500", round << 20);
		sample(root, sampler);
		if (found || round > 12)
			assert_recorded(root, "{'path':'/pods/500','io':[{'device':'8,0',"
					      "'wbytes':1048576,'wios':256}]}");
		found += fake_root_count(root, "{'path':'/pods/500'}");
	}
	cgroup_sampler_free(sampler);
}

static void memory_stays_level_while_cgroups_come_and_go(void **state)
{
	struct fake_root *root = *state;
	struct cgroup_sampler *sampler = create_sampler(root);
	size_t early_bytes = 0;
	char path[64];

	for (int round = 0; round < 400; round++) {
		snprintf(path, sizeof(path), TOP "/job-%04d", round);
		set_written(root, path + strlen(TOP), 4096);
		cgroup_sampler_add_activity(sampler, path + strlen(TOP), 4096);
		assert_int_equal(sample(root, sampler), 2);
		fake_remove(root, path);
		if (round == 100)
			early_bytes = mallinfo2().uordblks;
	}
	assert_true(mallinfo2().uordblks <= early_bytes + 8192);
	cgroup_sampler_free(sampler);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		fake_root_test(an_active_cgroup_is_recorded_with_the_limits_above_it),
		fake_root_test(a_stall_is_recorded_with_the_faults_behind_it),
		fake_root_test(a_new_cgroup_counts_from_zero_even_under_an_old_name),
		fake_root_test(nothing_is_read_outside_a_hierarchy_of_version_2),
		fake_root_test(a_sample_of_ten_thousand_cgroups_opens_few_and_finds_a_busy_thread),
		fake_root_test(writeback_without_a_thread_is_found_in_turn_and_stays_watched),
		fake_root_test(memory_stays_level_while_cgroups_come_and_go),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
