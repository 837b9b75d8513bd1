/* The names that writers and readers of the context files share. See docs/context-files.md. */
#pragma once

#define CONTEXT_VERSION 1

enum context_file {
	CONTEXT_META,
	CONTEXT_SAMPLES,
	CONTEXT_FILES,
	CONTEXT_FILE_COUNT,
};

/* What follows a capture's name, by enum context_file, and then NULL. */
extern const char *const context_suffixes[];
/* The value of "format" in each. */
extern const char *const context_formats[];

/* The fields of /proc/PID/io, in its order. */
enum io_counter {
	IO_RCHAR,
	IO_WCHAR,
	IO_SYSCR,
	IO_SYSCW,
	IO_READ_BYTES,
	IO_WRITE_BYTES,
	IO_CANCELLED_WRITE_BYTES,
	IO_COUNTERS,
};

extern const char *const io_counter_names[IO_COUNTERS];

/* The fields of /proc/diskstats, in its order. Older kernels have only the first 11 or 15. */
enum disk_counter {
	DISK_READS,
	DISK_READS_MERGED,
	DISK_SECTORS_READ,
	DISK_READ_MS,
	DISK_WRITES,
	DISK_WRITES_MERGED,
	DISK_SECTORS_WRITTEN,
	DISK_WRITE_MS,
	DISK_IN_FLIGHT,
	DISK_BUSY_MS,
	DISK_WEIGHTED_MS,
	DISK_DISCARDS,
	DISK_DISCARDS_MERGED,
	DISK_SECTORS_DISCARDED,
	DISK_DISCARD_MS,
	DISK_FLUSHES,
	DISK_FLUSH_MS,
	DISK_COUNTERS,
};

extern const char *const disk_counter_names[DISK_COUNTERS];

/* The first fields of the "cpu" line of /proc/stat, which add up to all of the CPUs' time. */
#define CPU_STATES 8
#define CPU_IOWAIT 4

/* No line of a side file is longer. */
#define MAX_RECORD_BYTES (256 * 1024)
