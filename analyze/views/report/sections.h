/* What the files of the report share. */
#pragma once

#include "analyze/stats/histogram.h"
#include "analyze/views/view.h"

extern const struct section frame_section, statistics_section, load_section, stack_section,
	verdict_section, trust_section;
/* These come from the capture's context. Without one, their keys are null. */
extern const struct section capture_section, reconciliation_section, dirtiers_section,
	files_section;

/* This adds what the page's script needs (see slices/private.h), and comes after the charts. */
extern const struct section slices_section;

#define MAX_DEVICE_BATCH 64

/* Holds selected bios and requests of one device. A request is listed as issued at its first D. */
struct device_batch {
	size_t counts[RECORD_REQUEST_ENDED + 1]; /* Both arrays are indexed by enum record_kind. */
	const void *items[RECORD_REQUEST_ENDED + 1][MAX_DEVICE_BATCH];
};

/* Calls `handler` for each item of one kind, in order. It yields 0 or -ENOMEM. */
#define device_batch_each(batch, kind, handler, state)                                             \
	({                                                                                         \
		int failure = 0;                                                                   \
		for (const void *const *item = (batch)->items[kind],                               \
				       *const *end = item + (batch)->counts[kind];                 \
		     item < end; item++)                                                           \
			failure |= handler(state, *item);                                          \
		failure;                                                                           \
	})

struct device_report {
	json_t *object;               /* This is the device's own object. */
	json_t *operations[OP_COUNT]; /* These are the objects in its "operations". */
	const struct device *device;
	const struct trace_info *info;
	int64_t window_ns; /* Rates are divided by this. */
};

/*
 * A statistic is kept for each device on its own, in state that starts zeroed. It gets only the I/O
 * that the user's filter selects. A new one takes a file, and a row in statistics.c.
 * The functions return 0 or -ENOMEM, and `free` may be NULL.
 */
struct device_statistic {
	size_t state_bytes;
	int (*consume)(void *state, const struct device_batch *batch);
	int (*describe)(const void *state, const struct device_report *report);
	void (*free)(void *state); /* This frees what the state points to. */
};

extern const struct device_statistic counters_statistic, latency_statistic, merges_statistic,
	seeks_statistic, processes_statistic, outliers_statistic;

/* Returns the object in the report's "devices" for that device number, or NULL. */
json_t *report_find_device(const json_t *root, uint32_t number);

/* Returns { count, min, mean, p50, p90, p99, p999, max }, or NULL without memory. */
json_t *histogram_summary(const struct histogram *histogram);
/* Returns [{ from, to, count }] for each power of two from the minimum to the maximum. */
json_t *histogram_octaves(const struct histogram *histogram);
