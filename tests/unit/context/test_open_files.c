/* Which files are open and where they lie, from a made-up /proc and made-up extents. */
#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <cmocka.h>

#include "base/units.h"
#include "capture/context/scanner.h"
#include "formats/event.h"
#include "tests/unit/context/fake_root.h"

struct scene {
	struct fake_root *root;
	struct known_device device;
	struct device_list devices;
	struct mounts mounts;
	struct file_table *table;
	struct holders *holders;
	int64_t now_ns;
	bool unfinished;
};

/* Each file's text is its layout: "SECTOR SECTORS" for each extent, or "delayed". */
static int read_layout(int fd, struct file_layout *layout)
{
	char path[32], text[256] = "", *at = text;
	FILE *stream;

	sprintf(path, "/proc/self/fd/%d", fd);
	stream = fopen(path, "r");
	assert_non_null(fgets(text, sizeof(text), stream));
	fclose(stream);
	layout->extents.count = 0;
	layout->cut = false;
	layout->delayed = !strncmp(text, "delayed", 7);
	for (uint64_t sector; (sector = strtoull(at, &at, 10));)
		range_list_add(&layout->extents, sector, strtoull(at, &at, 10));
	return 0;
}

static void begin(struct scene *scene, struct fake_root *root, size_t max_files)
{
	struct stat status;

	assert_int_equal(fstat(root->side_file_fd, &status), 0);
	*scene = (struct scene){
		root,
		{ device_number(major(status.st_dev), minor(status.st_dev)), "sda", true, true },
		{ &scene->device, 1 },
		{ &scene->devices },
	};
	scene->table = file_table_create(&(struct file_table_options){
		root->fd, &scene->mounts, root->writer, 0, max_files, read_layout });
	scene->holders = holders_create(root->fd, scene->table, root->writer);
	fake_thread(root, (struct fake_thread){ 10, 0, "postgres", 1, 70 });
	fake_write(root, "proc/10/cmdline", "postgres%c-D%cdata%c", 0, 0, 0);
}

static void finish(struct scene *scene)
{
	holders_free(scene->holders);
	file_table_free(scene->table);
}

static bool always(void *arg)
{
	(void)arg;
	return true;
}

static size_t scan(struct scene *scene)
{
	scene->now_ns += NS_PER_S;
	file_table_begin_round(scene->table, scene->now_ns);
	file_table_revisit(scene->table, always, NULL);
	scene->unfinished = holders_scan(scene->holders, scene->now_ns, always, NULL);
	return fake_root_take(scene->root);
}

static void hold(const struct fake_root *root, const char *link, const char *file)
{
	char target[PATH_MAX];

	snprintf(target, sizeof(target), "%s/%s", root->path, file);
	fake_link(root, link, target);
}

static void descriptors_that_were_never_read_are_known_to_be_missing(void **state)
{
	struct fake_root *root = *state;
	struct scene scene;
	char link[32];

	begin(&scene, root, 100);
	for (int fd = 0; fd <= MAX_DESCRIPTORS_IN_A_ROUND; fd++) {
		snprintf(link, sizeof(link), "proc/10/fd/%d", fd);
		fake_link(root, link, "socket:[123]");
	}
	scan(&scene);
	assert_true(holders_are_behind(scene.holders));
	scan(&scene);
	assert_false(holders_are_behind(scene.holders));
	finish(&scene);
}

static void open_and_mapped_files_are_recorded_once(void **state)
{
	struct fake_root *root = *state;
	struct scene scene;

	begin(&scene, root, 100);
	fake_write(root, "data/table", "800 16 200 8");
	fake_write(root, "data/index", "1000 8");
	hold(root, "proc/10/fd/3", "data/table");
	hold(root, "proc/10/fd/4", "data");
	fake_link(root, "proc/10/fd/5", "socket:[123]");
	hold(root, "proc/10/map_files/1000-2000", "data/index");
	fake_write(root, "proc/10/maps",
		   "00001000-00002000 rw-s 0 %02x:%02x 77 index\n3000-4000 rw-p 0 00:00 0\n",
		   device_major(scene.device.number), device_minor(scene.device.number));
	assert_int_equal(scan(&scene), 7);
	assert_recorded(root, "{'type':'process','pid':10,'user':'postgres','command':'postgres'}");
	assert_recorded(root, "{'type':'holder','file':1,'descriptor':'mem'}");
	assert_recorded(root, "{'type':'file','file':2,'size':12}");
	assert_recorded(root, "{'type':'holder','file':2,'descriptor':'3u'}");
	assert_recorded(root, "{'type':'claim','file':2,'extents':[[200,8],[800,16]]}");
	assert_int_equal(scan(&scene), 0);

	file_table_repeat(scene.table);
	holders_forget(scene.holders);
	assert_int_equal(scan(&scene), 7);
	finish(&scene);
}

static void a_process_that_lives_between_two_rounds_is_seen(void **state)
{
	struct fake_root *root = *state;
	struct scene scene;

	begin(&scene, root, 100);
	fake_write(root, "proc/loadavg", "0.10 0.20 0.30 1/80 10\n");
	scan(&scene);
	scan(&scene);

	fake_write(root, "proc/loadavg", "0.10 0.20 0.30 1/80 13\n");
	fake_thread(root, (struct fake_thread){ 11, 0, "md5sum", 2, 70 });
	fake_write(root, "table", "800 16");
	hold(root, "proc/11/fd/3", "table");
	/* 12 is a new thread of an old process, and 13 has ended. */
	fake_write(root, "proc/12/status", "Name:\tpostgres\nTgid:\t10\n");
	hold(root, "proc/12/fd/3", "table");
	holders_scan_newest(scene.holders);
	assert_int_equal(fake_root_take(root), 4);
	assert_recorded(root, "{'type':'holder','file':1,'pid':11,'descriptor':'3u'}");
	assert_recorded(root, "{'type':'claim','since_ns':2000000000,'extents':[[800,16]]}");

	holders_scan_newest(scene.holders);
	assert_int_equal(fake_root_take(root), 0);
	finish(&scene);
}

static void a_file_is_followed_after_it_is_closed_until_it_is_deleted(void **state)
{
	struct fake_root *root = *state;
	struct scene scene;

	begin(&scene, root, 100);
	fake_write(root, "log", "delayed");
	hold(root, "proc/10/fd/3", "log");
	scan(&scene);
	assert_int_equal(fake_root_count(root, "{'type':'claim'}"), 0);

	fake_remove(root, "proc/10/fd/3");
	fake_write(root, "log", "100 8  ");
	scan(&scene);
	assert_recorded(root, "{'type':'claim','since_ns':1000000000,'extents':[[100,8]]}");

	fake_write(root, "log", "100 24 500 8");
	scan(&scene);
	assert_recorded(root, "{'type':'claim','extents':[[108,16],[500,8]]}");

	fake_write(root, "log", "100 24");
	scan(&scene);
	assert_recorded(root, "{'type':'release','extents':[[500,8]]}");

	fake_remove(root, "log");
	scan(&scene);
	assert_recorded(root, "{'type':'release','extents':[[100,8],[108,16]]}");
	finish(&scene);
}

static void a_closed_file_is_found_through_its_holders_root(void **state)
{
	struct fake_root *root = *state;
	char inside[PATH_MAX];
	struct scene scene;

	begin(&scene, root, 100);
	fake_write(root, "log", "delayed");
	hold(root, "proc/10/fd/3", "log");
	fake_thread(root, (struct fake_thread){ 11, 0, "child", 1 });
	scan(&scene);
	fake_thread(root, (struct fake_thread){ 11, 0, "child", 1, 0, 4096 });
	hold(root, "proc/11/fd/3", "log");
	scan(&scene);

	fake_remove(root, "proc/11");
	fake_remove(root, "proc/10/fd/3");
	fake_write(root, "log", "100 8  ");
	assert_int_equal(renameat(root->fd, "log", root->fd, "hidden"), 0);
	snprintf(inside, sizeof(inside), "proc/10/root%s/log", root->path);
	hold(root, inside, "hidden");
	scan(&scene);
	assert_recorded(root, "{'type':'claim','extents':[[100,8]]}");
	finish(&scene);
}

static void files_elsewhere_and_leased_files_are_left_alone(void **state)
{
	struct fake_root *root = *state;
	struct scene scene;

	begin(&scene, root, 100);
	fake_write(root, "share", "100 8");
	hold(root, "proc/10/fd/3", "share");
	scene.device.feeds_trace = false;
	assert_int_equal(scan(&scene), 0);

	scene.device.feeds_trace = true;
	fake_thread(root, (struct fake_thread){ 10, 0, "postgres", 1, 70, 4096 });
	fake_write(root, "proc/10/fdinfo/3",
		   "pos:\t0\nlock:\t1: LEASE  ACTIVE    WRITE 10 08:00:12 0 EOF\n");
	scan(&scene);
	assert_recorded(root, "{'type':'note'}");
	assert_int_equal(fake_root_count(root, "{'type':'claim'}"), 0);
	finish(&scene);
}

static void work_and_memory_are_bounded(void **state)
{
	struct fake_root *root = *state;
	char link[64], file[64];
	struct scene scene;
	size_t holders;

	begin(&scene, root, 3);
	for (int i = 0; i < MAX_DESCRIPTORS_IN_A_ROUND + 10; i++) {
		sprintf(link, "proc/10/fd/%d", i);
		sprintf(file, "file%d", i % 5);
		if (i < 5)
			fake_write(root, file, "%d 8", 8 * i + 8);
		hold(root, link, file);
	}
	scan(&scene);
	assert_true(scene.unfinished);
	assert_int_equal(fake_root_count(root, "{'type':'file'}"), 3);
	assert_recorded(root, "{'type':'note'}");
	holders = fake_root_count(root, "{'type':'holder'}");
	scan(&scene);
	assert_false(scene.unfinished);
	holders += fake_root_count(root, "{'type':'holder'}");
	assert_in_range(holders, 3 * ((MAX_DESCRIPTORS_IN_A_ROUND + 10) / 5),
			3 * ((MAX_DESCRIPTORS_IN_A_ROUND + 14) / 5));
	finish(&scene);
}

static void a_file_system_with_addresses_of_its_own_is_named(void **state)
{
	struct known_device known[] = { { device_number(8, 1), "sda1", true, true },
					{ device_number(8, 2), "sda2", true, true } };
	struct device_list devices = { known, ARRAY_SIZE(known) };
	struct mounts mounts = { &devices };
	struct fake_root *root = *state;

	fake_write(
		root, "proc/self/mountinfo",
		"20 1 8:1 / / rw - ext4 /dev/sda1 rw\n21 1 8:2 / /flash rw shared:2 - f2fs "
		"/dev/sda2 rw\n"
		"22 1 8:17 / /other rw - f2fs /dev/sdb1 rw\n23 1 0:5 / /proc rw - proc proc rw\n");
	mounts_read(&mounts, root->fd, root->writer);
	assert_int_equal(fake_root_take(root), 1);
	assert_recorded(root, "{'text':'sda2 holds f2fs, whose extents are not device addresses: "
			      "its I/O cannot be given to files.'}");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		fake_root_test(open_and_mapped_files_are_recorded_once),
		fake_root_test(descriptors_that_were_never_read_are_known_to_be_missing),
		fake_root_test(a_process_that_lives_between_two_rounds_is_seen),
		fake_root_test(a_file_is_followed_after_it_is_closed_until_it_is_deleted),
		fake_root_test(a_closed_file_is_found_through_its_holders_root),
		fake_root_test(files_elsewhere_and_leased_files_are_left_alone),
		fake_root_test(work_and_memory_are_bounded),
		fake_root_test(a_file_system_with_addresses_of_its_own_is_named),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
