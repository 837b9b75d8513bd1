/*
 * blkparse reads each per-CPU file a batch at a time, and a pid keeps the first name that it meets
 * on the way, which need not be the earliest. Every idle task is pid 0, so most traces have such a
 * pid. To choose the same name we walk the files in its order, but only while a pid lacks one.
 */
#pragma once

#include "parse/listing/programs.h"

struct read_ahead_file {
	const char *path;
	uint64_t offset;
	uint64_t due_ns; /* the time of the last event that has been read */
	uint32_t device; /* that its records name */
};

/* Set `batch` and zero the rest. */
struct read_ahead {
	uint32_t batch;
	struct read_ahead_file *files;
	size_t count, capacity;
	uint64_t due_ns; /* no file is due before this */
};

void read_ahead_free(struct read_ahead *ahead);

/*
 * Reads the first batch of a file, whose path must outlive `ahead`. Returns 1 and the device that
 * it is about; 0 if it is empty or in a form that blkparse cannot read; or a negative errno.
 */
int read_ahead_add(struct read_ahead *ahead, const char *path, struct programs *programs,
		   uint32_t *device);

/* Learns the names that blkparse knows by this time on the trace's own clock. */
int read_ahead_until(struct read_ahead *ahead, uint64_t time_ns, struct programs *programs);
