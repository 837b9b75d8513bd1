/* What the files of this folder share. */
#pragma once

#include "analyze/stats/distinct.h"
#include "analyze/stats/histogram.h"
#include "analyze/stats/sequential.h"
#include "analyze/stats/timeline.h"
#include "analyze/views/workload/lru.h"
#include "analyze/views/workload/workload.h"
#include "base/index_array.h"

#define BLOCK_BYTES 4096
/* With more devices than this, the view's memory would not stay under 64 MB. */
#define MAX_WORKLOAD_DEVICES 64
#define BURST_INTERVALS 3

/* The first two are also the values of OP_READ and OP_WRITE. */
enum block_set {
	SET_READ,
	SET_WRITTEN,
	SET_ALL,
	SET_COUNT,
};

extern const int64_t burst_intervals_ns[BURST_INTERVALS];

struct io_volume {
	uint64_t requests, bytes;
};

struct burst {
	int64_t end_ns; /* of the current interval */
	struct io_volume current, peak;
	uint64_t late; /* These requests were reported after their interval had passed. */
};

struct device_workload {
	struct io_volume traffic[SET_ALL];
	uint64_t blocks[SET_ALL]; /* Each request counts once for each block that it covers. */
	struct histogram sizes[SET_ALL];
	struct distinct_counter working_sets[SET_COUNT];
	struct timeline growth; /* A cell has a double for each set: the blocks that were new. */
	struct lru_cache cache, read_cache;
	struct run_detector runs;
	uint64_t ordered_requests, sequential_requests;
	struct burst bursts[BURST_INTERVALS];
};

struct workload {
	const struct trace_info *info;
	struct index_array devices;
	size_t device_count;
	bool has_more_devices;
	struct lru_budget budget;
};

/* Returns { devices, notes }, or NULL without memory. */
json_t *workload_describe(const struct workload *workload);
/* Returns the sentences that lead a device's figures, or NULL without memory. */
json_t *workload_summarize(const json_t *device, int64_t window_ns);

extern const struct layout workload_layout;
