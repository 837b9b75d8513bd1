/* A whole context, written from a made-up machine and read back. */
#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

#include "capture/context/context.h"
#include "formats/context/samples.h"
#include "tests/unit/context/fake_root.h"

#define SDA device_number(8, 0)
#define SDA1 device_number(8, 1)
#define VOLUME device_number(253, 0)

static void write_diskstats(const struct fake_root *root, int reads)
{
	fake_write(root, "proc/diskstats",
		   "   8  0 sda %d 0 80 1 0 0 0 0 2 0 0 0 0 0 0 7 0\n   8  1 sda1 1 0 8 1 0 0 0 0 "
		   "0 0 0\n"
		   "   8 16 sdb 0 0 0 0 0 0 0 0 0 0 0\n 253  0 dm-0 0 0 0 0 0 0 0 0 0 0 0\n",
		   reads);
}

/* A volume on a partition of sda, and an unrelated sdb. */
static struct context *create_context(const struct fake_root *root, uint32_t traced)
{
	char *const command_line[] = { "iocap", "-o",    "\033[2J",  "--on-dump", "curl secret",
				       "--",    "mysql", "-psecret", NULL };
	struct context *context;
	struct error error;

	write_diskstats(root, 10);
	fake_write(root, "proc/stat", "cpu  1 2 3 4 5 6 7 8 0 0\n");
	fake_write(root, "sys/class/block/sda/dev", "8:0\n");
	fake_write(root, "sys/class/block/sda/size", "4096\n");
	fake_write(root, "sys/class/block/sda/device/model", "Disk    \n");
	fake_write(root, "sys/class/block/sda/queue/scheduler", "none [bfq] kyber\n");
	fake_write(root, "sys/class/block/sda/queue/nr_requests", "64\n");
	fake_write(root, "sys/class/block/sda/sda1/partition", "1\n");
	fake_write(root, "sys/class/block/sda/sda1/start", "2048\n");
	fake_link(root, "sys/class/block/sda1", "sda/sda1");
	fake_link(root, "sys/class/block/sda1/holders/dm-0", "../../../dm-0");
	fake_link(root, "sys/class/block/dm-0/slaves/sda1", "../../sda1");
	fake_write(root, "sys/class/block/dm-0/dm/name", "vg-root\n");
	assert_int_equal(
		context_create(&context,
			       &(struct context_options){ &traced, 1, command_line, .files = true,
							  .root = root->path },
			       &error),
		0);
	context_mark(context, CONTEXT_BEFORE_ON);
	write_diskstats(root, 12);
	context_mark(context, CONTEXT_AFTER_ON);
	return context;
}

static int create_file(void *owner, const char *suffix, struct error *error)
{
	char name[64];

	(void)error;
	snprintf(name, sizeof(name), "trace%s", suffix);
	return openat(((struct fake_root *)owner)->fd, name, O_WRONLY | O_CREAT | O_TRUNC, 0600);
}

static int replace_file(void *owner, const char *suffix, const char *text, size_t length,
			struct error *error)
{
	int fd = create_file(owner, suffix, error);

	assert_int_equal(write(fd, text, length), length);
	return close(fd);
}

static struct meta *read_back(const struct fake_root *root, struct warnings *warnings)
{
	char base[PATH_MAX];
	struct meta *meta;

	snprintf(base, sizeof(base), "%s/trace", root->path);
	meta = meta_open(base, warnings);
	assert_int_equal(warnings->count, 0);
	assert_true(meta_has_samples(meta) && meta_has_files(meta));
	return meta;
}

static int count_busy_samples(void *count, const struct sample *sample, double share)
{
	(void)share;
	*(int *)count += sample->disk_count == 1 && sample->disks[0].in_flight == 2;
	return 0;
}

static void a_capture_is_described_at_its_start_and_its_end(void **state)
{
	static struct warnings warnings;
	struct fake_root *root = *state;
	struct context *context = create_context(root, SDA);
	const uint64_t lost[] = { 0, 9 };
	struct samples *samples;
	struct error error;
	struct meta *meta;
	int busy = 0;

	assert_int_equal(context_start(context,
				       &(struct context_output){ root, create_file, replace_file },
				       &error),
			 0);
	meta = read_back(root, &warnings);
	assert_true(json_matches(meta_document(meta),
				 "{'version':1,'end':null,'command_line':['iocap','-o','?[2J','--"
				 "on-dump=...','--','mysql','...']}"));
	meta_free(meta);

	fake_write(root, "sys/fs/cgroup/io.cost.qos", "8:0 enable=1\n");
	context_mark(context, CONTEXT_BEFORE_OFF);
	context_mark(context, CONTEXT_AFTER_OFF);
	assert_int_equal(
		context_finish(context, &(struct context_losses){ lost, 2 }, &warnings, &error), 0);
	context_free(context);
	meta = read_back(root, &warnings);
	assert_true(json_matches(meta_document(meta), "{'lost_events_by_cpu':[0,9]}"));
	assert_true(json_matches(meta_device(meta, SDA),
				 "{'traced':true,'model':'Disk','sectors':4096,'queue':{'scheduler'"
				 ":'bfq','nr_requests':64,'io_cost_qos':'enable=1'},"
				 "'diskstats':{'start':{'reads':10,'flushes':7},'end':{'reads':12},"
				 "'completed_while_switching':2}}"));
	assert_true(json_matches(meta_device(meta, SDA1),
				 "{'traced':false,'partition_of':'8,0','start_sector':2048}"));
	assert_true(json_matches(meta_device(meta, VOLUME),
				 "{'mapper_name':'vg-root','beneath':['8,1']}"));
	assert_null(meta_device(meta, device_number(8, 16)));
	samples = samples_open(meta, SAMPLE_WITH_THREADS);
	samples_visit(samples, 0, UINT64_MAX, count_busy_samples, &busy);
	assert_true(busy >= 2);
	samples_free(samples);
	meta_free(meta);
}

static int check_resources(void *count, const struct sample *sample, double share)
{
	const struct resources *resources = &sample->resources;
	const struct cgroup_sample *db = resources_cgroup(resources, "/slice/db");

	(void)share;
	assert_int_equal(resources->array_count, 1);
	assert_string_equal(resources->arrays[0].sync_action, "recover");
	assert_int_equal(resources->arrays[0].sync_speed_max, 200000);
	assert_int_equal(resources->machine.levels[USAGE_SWAP_BYTES], 3072);
	if (!db)
		return 0;
	assert_string_equal(db->parent->parent->path, "/");
	assert_null(db->parent->parent->parent);
	assert_int_equal(cgroup_sample_io(db->parent, SDA)->limits[CGROUP_WIOPS], 10);
	assert_true(cgroup_sample_io(db->parent, SDA)->limits[CGROUP_RBPS] == NO_LIMIT);
	assert_int_equal(db->memory_limits[CGROUP_SWAP_MAX], 0);
	assert_true(db->memory_limits[CGROUP_MEMORY_MAX] == NO_LIMIT);
	++*(int *)count;
	return 0;
}

static void write_resources(const struct fake_root *root)
{
	fake_thread(root, (struct fake_thread){ 10, 0, "db", UINT_MAX, .write_bytes = 4096 });
	fake_write(root, "proc/10/cgroup", "0::/slice/db\n");
	fake_write(root, "proc/meminfo", "SwapTotal:  10 kB\nSwapFree:    7 kB\n");
	fake_write(root, "proc/swaps", "Filename Type Size Used Priority\n/a\\040b file 10 3 -2\n");
	fake_write(root, "proc/sys/vm/swappiness", "60\n");
	fake_write(root, "sys/fs/cgroup/cgroup.controllers", "io\n");
	fake_write(root, "sys/fs/cgroup/io.cost.qos", "8:16 enable=1\n8:0 enable=1 ctrl=auto\n");
	fake_write(root, "sys/fs/cgroup/slice/io.max", "8:0 rbps=max wiops=10\n");
	fake_write(root, "sys/fs/cgroup/slice/db/memory.swap.max", "0\n");
	fake_write(root, "sys/class/block/dm-0/md/level", "raid1\n");
	fake_write(root, "sys/class/block/dm-0/md/sync_action", "recover\n");
	fake_write(root, "sys/class/block/dm-0/md/sync_speed_max", "200000 (system)\n");
}

static void limits_swap_and_arrays_are_read_back(void **state)
{
	static struct warnings warnings;
	struct fake_root *root = *state;
	struct context *context;
	struct samples *samples;
	struct error error;
	struct meta *meta;
	int found = 0;

	write_resources(root);
	context = create_context(root, SDA);
	assert_int_equal(context_start(context,
				       &(struct context_output){ root, create_file, replace_file },
				       &error),
			 0);
	context_free(context);
	meta = read_back(root, &warnings);
	assert_true(json_matches(
		meta_document(meta),
		"{'cgroup_v2':true,'vm':{'swappiness':60},'swaps':[{'path':'/a b','type':'file',"
		"'bytes':10240,'used_bytes':3072}]}"));
	assert_true(json_matches(meta_device(meta, SDA),
				 "{'md':null,'queue':{'io_cost_qos':'enable=1 ctrl=auto'}}"));
	assert_true(json_matches(meta_device(meta, VOLUME), "{'md':{'level':'raid1'}}"));
	samples = samples_open(meta, SAMPLE_WITH_RESOURCES);
	samples_visit(samples, 0, UINT64_MAX, check_resources, &found);
	assert_int_equal(found, 1);
	samples_free(samples);
	meta_free(meta);
}

static void swap_is_found_through_partitions_and_volumes(void **state)
{
	static struct warnings warnings;
	struct fake_root *root = *state;
	char base[PATH_MAX];
	struct meta *meta;

	fake_write(
		root, "trace.meta.json", "%s",
		"{\"format\":\"iocap-meta\",\"version\":1,\"devices\":["
		"{\"device\":\"8,1\",\"partition_of\":\"8,0\",\"start_sector\":64,\"sectors\":8},"
		"{\"device\":\"253,0\",\"beneath\":[\"8,16\",\"253,0\"]}],\"swaps\":["
		"{\"path\":\"/dev/sda1\",\"type\":\"partition\",\"device\":\"8,1\"},"
		"{\"path\":\"/swapfile\",\"type\":\"file\",\"device\":\"253,0\"}]}");
	snprintf(base, sizeof(base), "%s/trace", root->path);
	meta = meta_open(base, &warnings);
	assert_string_equal(meta_swap_on(meta, SDA), "/dev/sda1");
	assert_string_equal(meta_swap_on(meta, device_number(8, 16)), "/swapfile");
	assert_null(meta_swap_on(meta, device_number(8, 32)));
	assert_true(meta_is_swap(meta, SDA, 64) && meta_is_swap(meta, SDA, 71));
	assert_false(meta_is_swap(meta, SDA, 63) || meta_is_swap(meta, SDA, 72));
	assert_true(meta_is_swap(meta, SDA1, 0));
	assert_false(meta_is_swap(meta, VOLUME, 0));
	meta_free(meta);
}

static void a_dump_has_all_the_files_and_the_devices_beneath(void **state)
{
	static struct warnings warnings;
	struct fake_root *root = *state;
	struct context *context = create_context(root, VOLUME);
	struct error error;
	struct meta *meta;

	assert_int_equal(context_start(context, NULL, &error), 0);
	assert_int_equal(context_dump(context,
				      &(struct context_output){ root, create_file, replace_file },
				      &(struct context_dump){ "latency", 100, 200 }, &error),
			 0);
	context_free(context);
	meta = read_back(root, &warnings);
	assert_true(json_matches(
		meta_document(meta),
		"{'dump_reason':'latency','start':{'clock_ns':100},'end':{'clock_ns':200}}"));
	assert_int_equal(meta_recorded_until(meta), 200);
	assert_true(json_matches(meta_device(meta, SDA), "{'name':'sda','traced':false}"));
	meta_free(meta);
}

static void a_side_writer_in_memory_keeps_its_two_latest_segments(void **state)
{
	struct side_writer *memory = side_writer_create_in_memory(100);
	struct fake_root *root = *state;

	for (int i = 0; i < 1000; i++) {
		side_writer_rotate(memory);
		side_writer_add(memory, json_pack("{si}", "n", i));
		side_writer_flush(memory);
	}
	assert_int_equal(side_writer_copy(memory, root->writer), 0);
	assert_in_range(fake_root_take(root), 11, 22);
	assert_recorded(root, "{'n':999}");
	side_writer_free(memory);
}

static void a_full_disk_ends_a_side_writer(void **state)
{
	struct side_writer *writer = side_writer_create(open("/dev/full", O_WRONLY));

	(void)state;
	side_writer_add(writer, json_object());
	side_writer_flush(writer);
	assert_int_equal(side_writer_failure(writer), -ENOSPC);
	side_writer_free(writer);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		fake_root_test(a_capture_is_described_at_its_start_and_its_end),
		fake_root_test(limits_swap_and_arrays_are_read_back),
		fake_root_test(swap_is_found_through_partitions_and_volumes),
		fake_root_test(a_dump_has_all_the_files_and_the_devices_beneath),
		fake_root_test(a_side_writer_in_memory_keeps_its_two_latest_segments),
		cmocka_unit_test(a_full_disk_ends_a_side_writer),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
