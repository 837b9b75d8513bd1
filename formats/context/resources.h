/*
 * What the machine, its cgroups and its md arrays did during one sample, and the limits that
 * applied. Captures of release 0.1.0 have none of it. docs/context-files.md has the records.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* How far each of these moved is recorded for the machine and for each active cgroup. */
enum usage_counter {
	USAGE_IO_SOME_US, /* pressure stall time: at least one thread waited for I/O */
	USAGE_IO_FULL_US, /* all threads that were not idle did */
	USAGE_MEMORY_SOME_US,
	USAGE_MEMORY_FULL_US,
	USAGE_MAJOR_FAULTS,  /* from swap or from a mapped file */
	USAGE_ANON_REFAULTS, /* pages that came back from swap */
	USAGE_FILE_REFAULTS, /* pages of files that were evicted and read again */
	USAGE_RECLAIMED_PAGES,
	USAGE_SWAP_IN_PAGES, /* for a cgroup, only from Linux 6.13 */
	USAGE_SWAP_OUT_PAGES,
	USAGE_HIGH_EVENTS, /* times that a cgroup, or one beneath it, ran into its memory.high */
	USAGE_MAX_EVENTS,  /* the same for memory.max */
	USAGE_OOM_KILLS,
	USAGE_COUNTERS,
};

/* These are read at the end of a sample. */
enum usage_level {
	USAGE_MEMORY_BYTES, /* only for a cgroup */
	USAGE_SWAP_BYTES,
	USAGE_DIRTY_BYTES,
	USAGE_WRITEBACK_BYTES,
	USAGE_LEVELS,
};

/* The fields of io.stat. */
enum cgroup_io_counter {
	CGROUP_RBYTES,
	CGROUP_WBYTES,
	CGROUP_RIOS,
	CGROUP_WIOS,
	CGROUP_DBYTES,
	CGROUP_DIOS,
	CGROUP_IO_COUNTERS,
};

/* The fields of io.max. Each limits the counter that has the same index, by the second. */
enum cgroup_io_limit {
	CGROUP_RBPS,
	CGROUP_WBPS,
	CGROUP_RIOPS,
	CGROUP_WIOPS,
	CGROUP_IO_LIMITS,
};

enum cgroup_memory_limit {
	CGROUP_MEMORY_MAX,
	CGROUP_MEMORY_HIGH,
	CGROUP_SWAP_MAX,
	CGROUP_MEMORY_LIMITS,
};

#define NO_LIMIT UINT64_MAX

/* The keys in the records. Those of I/O and of limits are the kernel's: "wiops", "memory.max". */
extern const char *const usage_counter_names[USAGE_COUNTERS];
extern const char *const usage_level_names[USAGE_LEVELS];
extern const char *const cgroup_io_counter_names[CGROUP_IO_COUNTERS];
extern const char *const cgroup_io_limit_names[CGROUP_IO_LIMITS];
extern const char *const cgroup_memory_limit_names[CGROUP_MEMORY_LIMITS];

struct usage {
	bool counted; /* without it the counters are unknown, as in a cgroup's first sample */
	uint64_t counters[USAGE_COUNTERS];
	uint64_t levels[USAGE_LEVELS];
};

/* A cgroup on a traced disk, or on a volume above or a disk beneath one. Never a partition. */
struct cgroup_io {
	uint32_t device;
	uint64_t counters[CGROUP_IO_COUNTERS];
	uint64_t limits[CGROUP_IO_LIMITS]; /* its own, or NO_LIMIT */
};

/* Its usage includes that of the cgroups beneath it, and its limits bind them too. */
struct cgroup_sample {
	const char *path;                   /* the same pointer as in struct task */
	const struct cgroup_sample *parent; /* NULL for "/" */
	struct usage usage;
	uint64_t memory_limits[CGROUP_MEMORY_LIMITS]; /* its own, in bytes, or NO_LIMIT */
	uint64_t io_weight;                           /* for iocost; 0 if it is the default, 100 */
	struct cgroup_io *io;
	size_t io_count;
};

/* An md array that is syncing or degraded. */
struct array_sample {
	uint32_t device;
	const char *sync_action; /* "resync", "recover", "check", "repair", "reshape", "idle"... */
	uint64_t degraded;       /* the number of missing members */
	uint64_t sync_speed, sync_speed_min, sync_speed_max; /* KiB/s */
};

/* A process that grew by 4 MiB or more. It is looked for only while the machine swaps out. */
struct process_growth {
	uint32_t pid;
	uint64_t anonymous_bytes; /* in memory or in swap */
	uint64_t growth_bytes;    /* since its last such record, or else since iocap started */
};

struct resources {
	struct usage machine;
	/* The active cgroups and all their ancestors. A parent comes before its children. */
	struct cgroup_sample *cgroups;
	size_t cgroup_count, cgroup_capacity;
	struct array_sample *arrays;
	size_t array_count;
	struct process_growth *growths;
	size_t growth_count, growth_capacity;
};

/* Each returns NULL if the sample says nothing of it. `path` may be NULL. */
const struct cgroup_sample *resources_cgroup(const struct resources *resources, const char *path);
const struct cgroup_io *cgroup_sample_io(const struct cgroup_sample *cgroup, uint32_t device);
