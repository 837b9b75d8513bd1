/*
 * Records what the charts show of one device, in columns of time, and describes it as JSON:
 *
 * { start_ns, end_ns, owners: [{ process, op }], levels: [LEVEL] }, the finest level first
 * LEVEL = { width_ns, columns, series: { KEY: [a number or null for each column], or null },
 *           heat: { from_ns, to_ns, rows, max, counts: [[a count for each row] for each column] },
 *           places: { from_sector, to_sector, rows, owners: [a string for each column] } }
 *
 * Rows run upwards, and those of `heat` are even on a log scale. In `places` a row's character is
 * a digit that indexes `owners`, '+' for any other owner, or a space. Trailing empty rows are left
 * out. The last column takes whatever remains: from half a width to one and a half.
 */
#pragma once

#include "analyze/party.h"
#include "analyze/stats/mean.h"
#include "analyze/stats/timeline.h"
#include "analyze/track/records.h"
#include "base/map.h"
#include "render/tree.h"

#define HEAT_ROWS_PER_OCTAVE 4
#define HEAT_FIRST_OCTAVE 8 /* 256 ns */
#define HEAT_ROWS (32 * HEAT_ROWS_PER_OCTAVE)
#define SECTOR_ROWS 256

/* A majority vote finds the owner of most of the requests in one square of the sector map. */
struct vote {
	uint16_t owner; /* This is 0 while no request has been there. */
	uint16_t lead;
};

/* Requests count where they completed, seeks where they were issued, and depths throughout. */
struct chart_column {
	uint64_t requests[OP_FLUSH + 1];
	uint64_t sectors[OP_FLUSH + 1];
	uint64_t errors;
	uint64_t seeks;
	struct mean_time total, queue, service, flush;
	int64_t in_flight_ns;
	int64_t in_device_ns;
	uint32_t heat[HEAT_ROWS];
	struct vote places[SECTOR_ROWS];
};

/* This stands for every owner that came after the numbers ran out. */
#define OWNER_OTHER UINT16_MAX

/* The sector map tells owners apart. An owner is a party doing one operation. */
struct owner {
	const struct process *process; /* This is the first process of that party. */
	enum op op;
	uint64_t requests;
};

/* Owners are numbered from 1. A zeroed list is empty. */
struct owners {
	struct owner *list;
	size_t count;
	size_t capacity;
	struct process_owners {
		uint16_t numbers[OP_DISCARD + 1];
	} * by_process;
	size_t process_capacity;
	struct map by_name;
};

struct chart_recorder {
	const struct device *device;
	struct timeline timeline; /* Its cells are struct chart_column. */
	int64_t end_ns;           /* The time window ends here, and nothing later is recorded. */
	uint64_t requests;
	uint64_t next_sector; /* The latest request that was issued ends here. */
	bool has_issued;
	/* The rows of the sector map widen and move to include each request. */
	struct sector_axis {
		uint64_t first_row; /* Rows are counted from sector 0. */
		unsigned shift;     /* A row is 1 << shift sectors high. */
		uint64_t lowest;    /* This is above `highest` until a sector has been seen. */
		uint64_t highest;
	} axis;
};

/* Counts the rows from the lowest sector seen to the highest. */
static inline uint64_t sector_axis_rows(const struct sector_axis *axis)
{
	if (axis->lowest > axis->highest)
		return 0;
	return (axis->highest >> axis->shift) - (axis->lowest >> axis->shift) + 1;
}

int chart_recorder_init(struct chart_recorder *recorder, const struct device *device,
			size_t max_columns, int64_t start_ns, int64_t end_ns);
void chart_recorder_free(struct chart_recorder *recorder);
/* Makes the sector map coarser. It must have several rows. */
void chart_recorder_halve_rows(struct chart_recorder *recorder);

/* These two take only what happened within the window. `owner` is 0 for a device flush. */
void chart_record_issue(struct chart_recorder *recorder, const struct request *request);
void chart_record_completion(struct chart_recorder *recorder, const struct request *request,
			     uint16_t owner);
/* Takes any request that has ended, and records what part of its life lies in the window. */
void chart_record_depth(struct chart_recorder *recorder, const struct request *request);

/* Merges two struct chart_column, as a timeline needs. */
void chart_column_merge(void *earlier, const void *later);

/* Returns NULL without memory. The charts should take no more than `bytes` of the page. */
json_t *chart_describe(const struct chart_recorder *recorder, const struct owners *owners,
		       int64_t end_ns, size_t bytes);
