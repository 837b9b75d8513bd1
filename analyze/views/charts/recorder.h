/* Fills one device's columns from its requests. */
#pragma once

#include "analyze/stats/timeline.h"
#include "analyze/views/charts/column.h"

struct chart_recorder {
	const struct device *device;
	struct timeline timeline; /* of struct chart_column */
	int64_t end_ns;           /* of the time window; nothing later is recorded */
	uint64_t requests;
	uint64_t next_sector; /* where the latest request that was issued ends */
	bool has_issued;
	/* The rows of the sector map, which widen and move to take in each request. */
	struct sector_axis {
		uint64_t first_row; /* counted from sector 0 */
		unsigned shift;     /* a row is 1 << shift sectors high */
		uint64_t lowest;    /* of the sectors seen; above `highest` while there are none */
		uint64_t highest;
	} axis;
};

/* From the lowest sector seen to the highest. */
static inline uint64_t sector_axis_rows(const struct sector_axis *axis)
{
	if (axis->lowest > axis->highest)
		return 0;
	return (axis->highest >> axis->shift) - (axis->lowest >> axis->shift) + 1;
}

int chart_recorder_init(struct chart_recorder *recorder, const struct device *device,
			size_t most_columns, int64_t start_ns, int64_t end_ns);
void chart_recorder_free(struct chart_recorder *recorder);
/* Makes the sector map coarser. It must have several rows. */
void chart_recorder_halve_rows(struct chart_recorder *recorder);

/* These two take only what happened within the window. `owner` is 0 for a device flush. */
void chart_record_issue(struct chart_recorder *recorder, const struct request *request);
void chart_record_completion(struct chart_recorder *recorder, const struct request *request,
			     uint16_t owner);
/* Takes any request that has ended, and records what part of its life lies in the window. */
void chart_record_depth(struct chart_recorder *recorder, const struct request *request);
