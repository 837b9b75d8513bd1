/*
 * A figure that is kept for each device on its own. It hears only of the I/O that the user's filter
 * selects, and has a zeroed record for each device. A new one is a file and a row in statistics.c.
 */
#pragma once

#include <jansson.h>

#include "analyze/analysis.h"
#include "analyze/views/report/sections.h"

struct device_report {
	json_t *object;               /* the device's own */
	json_t *operations[OP_COUNT]; /* those within its "operations" */
	const struct device *device;
	const struct analysis *analysis;
	int64_t window_ns; /* what rates are divided by */
};

/* All but `describe` may be NULL. They return 0 or -ENOMEM. */
struct device_statistic {
	size_t record_bytes;
	int (*bio_queued)(void *record, const struct bio *bio);
	int (*bio_ended)(void *record, const struct bio *bio);
	int (*request_issued)(void *record, const struct request *request); /* its first D only */
	int (*request_ended)(void *record, const struct request *request);
	int (*describe)(const void *record, const struct device_report *report);
	void (*free)(void *record); /* frees what the record points to */
};

extern const struct device_statistic counters_statistic;
extern const struct device_statistic latency_statistic;
extern const struct device_statistic merges_statistic;
extern const struct device_statistic seeks_statistic;
extern const struct device_statistic processes_statistic;
extern const struct device_statistic outliers_statistic;
