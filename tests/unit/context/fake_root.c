#include "tests/unit/context/fake_root.h"

#include <fcntl.h>
#include <ftw.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>

int fake_root_create(void **state)
{
	struct fake_root *root = calloc(1, sizeof(*root));

	assert_non_null(root);
	snprintf(root->path, sizeof(root->path), "%s/iocap-root-XXXXXX",
		 getenv("TMPDIR") ?: "/tmp");
	assert_non_null(mkdtemp(root->path));
	root->fd = open(root->path, O_PATH | O_DIRECTORY);
	root->writer = side_writer_create(openat(root->fd, "journal", O_WRONLY | O_CREAT, 0600));
	root->side_file_fd = openat(root->fd, "journal", O_RDONLY);
	fake_write(root, "etc/passwd", "root:x:0:0::/:/bin/sh\npostgres:x:70:70::/:/bin/sh\n");
	*state = root;
	return 0;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	(void)status, (void)type, (void)place;
	return remove(path);
}

void fake_remove(const struct fake_root *root, const char *path)
{
	char whole[PATH_MAX];

	snprintf(whole, sizeof(whole), "%s/%s", root->path, path);
	assert_int_equal(nftw(whole, remove_entry, 16, FTW_DEPTH | FTW_PHYS), 0);
}

int fake_root_free(void **state)
{
	struct fake_root *root = *state;

	side_writer_free(root->writer);
	json_decref(root->records);
	close(root->side_file_fd);
	close(root->fd);
	fake_remove(root, "");
	free(root);
	return 0;
}

static void make_folders(const struct fake_root *root, const char *path)
{
	char folder[PATH_MAX];

	for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
		snprintf(folder, sizeof(folder), "%.*s", (int)(slash - path), path);
		mkdirat(root->fd, folder, 0700);
	}
}

void fake_write(const struct fake_root *root, const char *path, const char *format, ...)
{
	va_list arguments;
	int fd;

	make_folders(root, path);
	fd = openat(root->fd, path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
	assert_true(fd >= 0);
	va_start(arguments, format);
	vdprintf(fd, format, arguments);
	va_end(arguments);
	close(fd);
}

void fake_link(const struct fake_root *root, const char *path, const char *target)
{
	make_folders(root, path);
	assert_int_equal(symlinkat(target, root->fd, path), 0);
}

static void write_io(const struct fake_root *root, const char *path, unsigned long long bytes)
{
	fake_write(root, path,
		   "rchar: 0\nwchar: %llu\nsyscr: 0\nsyscw: 0\nread_bytes: 0\nwrite_bytes: %llu\n"
		   "cancelled_write_bytes: 0\n",
		   bytes, bytes);
}

void fake_thread(const struct fake_root *root, struct fake_thread thread)
{
	unsigned group = thread.thread_group ?: thread.pid;
	char path[64];

	sprintf(path, "proc/%u/task/%u/stat", group, thread.pid);
	fake_write(root, path, "%u (%s) S 1 1 1 0 -1 0 0 0 %u 0 0 0 0 0 20 0 %d 0 %u 0 0\n",
		   thread.pid, thread.name, thread.major_faults, thread.thread_group ? 2 : 1,
		   thread.start_ticks);
	sprintf(path, "proc/%u/task/%u/io", group, thread.pid);
	write_io(root, path, thread.write_bytes);
	sprintf(path, "proc/%u/io", group);
	write_io(root, path, thread.group_write_bytes ?: thread.write_bytes);
	sprintf(path, "proc/%u/status", group);
	fake_write(root, path, "Name:\t%s\nTgid:\t%u\nUid:\t0\t%u\t0\t0\nVmSwap:\t%8u kB\n",
		   thread.name, group, thread.user, thread.swap_kib);
}

size_t fake_root_take(struct fake_root *root)
{
	json_t *record;

	side_writer_flush(root->writer);
	json_decref(root->records);
	root->records = json_array();
	while ((record = json_loadfd(root->side_file_fd, JSON_DISABLE_EOF_CHECK, NULL)))
		json_array_append_new(root->records, record);
	return json_array_size(root->records);
}

static bool has_members(const json_t *value, json_t *wanted)
{
	const char *key;
	json_t *member;

	if (!json_is_object(wanted))
		return json_is_null(wanted) ? !value : json_equal(value, wanted);
	json_object_foreach(wanted, key, member)
		if (!has_members(json_object_get(value, key), member))
			return false;
	return true;
}

bool json_matches(const json_t *value, const char *pattern)
{
	char text[1024];
	json_t *wanted;
	bool matches;

	snprintf(text, sizeof(text), "%s", pattern);
	for (char *quote; (quote = strchr(text, '\''));)
		*quote = '"';
	wanted = json_loads(text, 0, NULL);
	assert_non_null(wanted);
	matches = has_members(value, wanted);
	json_decref(wanted);
	return matches;
}

size_t fake_root_count(const struct fake_root *root, const char *pattern)
{
	size_t count = 0;

	for (size_t i = 0; i < json_array_size(root->records); i++)
		count += json_matches(json_array_get(root->records, i), pattern);
	return count;
}
