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
	char *const command_line[] = { "iocap", "-o", "\033[2J", NULL };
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
				 "{'version':1,'end':null,'command_line':['iocap','-o','?[2J']}"));
	meta_free(meta);

	context_mark(context, CONTEXT_BEFORE_OFF);
	context_mark(context, CONTEXT_AFTER_OFF);
	assert_int_equal(
		context_finish(context, &(struct context_losses){ lost, 2 }, &warnings, &error), 0);
	context_free(context);
	meta = read_back(root, &warnings);
	assert_true(json_matches(meta_document(meta), "{'lost_events_by_cpu':[0,9]}"));
	assert_true(json_matches(meta_device(meta, SDA),
				 "{'traced':true,'model':'Disk','sectors':4096,'queue':{'scheduler'"
				 ":'bfq','nr_requests':64},"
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
		fake_root_test(a_dump_has_all_the_files_and_the_devices_beneath),
		fake_root_test(a_side_writer_in_memory_keeps_its_two_latest_segments),
		cmocka_unit_test(a_full_disk_ends_a_side_writer),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
