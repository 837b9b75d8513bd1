/* A fake root stands in for a machine's /proc, /sys and /etc, with a side file to read back. */
#pragma once

#include <limits.h>

#include "base/util.h"
#include "capture/context/side_writer.h"

struct fake_root {
	char path[256];
	int fd;
	struct side_writer *writer;
	int side_file_fd;
	json_t *records; /* those of the latest fake_root_take() */
};

/* cmocka's set-up and tear-down: the state is a struct fake_root. */
int fake_root_create(void **state);
int fake_root_free(void **state);

/* Each makes the folders that the path needs. */
void fake_write(const struct fake_root *root, const char *path, const char *format, ...)
	PRINTF_LIKE(3, 4);
void fake_link(const struct fake_root *root, const char *path, const char *target);
void fake_remove(const struct fake_root *root, const char *path);

struct fake_thread {
	unsigned pid, thread_group;
	const char *name;
	unsigned start_ticks, user;
	unsigned long long write_bytes;
	/* With other threads and reaped children; 0 for its own. */
	unsigned long long group_write_bytes;
	unsigned major_faults, swap_kib;
};

void fake_thread(const struct fake_root *root, struct fake_thread thread);

/* Reads what was added to the side file since the last call. Returns how many records there are. */
size_t fake_root_take(struct fake_root *root);
/* Counts the records that have every member of the pattern, which is JSON with ' for ". */
size_t fake_root_count(const struct fake_root *root, const char *pattern);
bool json_matches(const json_t *value, const char *pattern);

#define assert_recorded(root, pattern) assert_int_equal(fake_root_count(root, pattern), 1)
#define fake_root_test(test) cmocka_unit_test_setup_teardown(test, fake_root_create, fake_root_free)
