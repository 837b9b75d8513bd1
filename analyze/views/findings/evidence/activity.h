/*
 * What each party did on each device over time, in bounded memory. All rows share one time axis, so
 * that one party's latency can be compared with another's load, and one disk with its neighbours.
 */
#pragma once

#include "analyze/stats/timeline.h"
#include "analyze/views/findings/evidence/baseline.h"
#include "analyze/views/findings/evidence/served_log.h"

#define MAX_CELLS 256
#define EXACT_ROW_REQUESTS 20000
#define ROW_SAMPLING 8

/* The kinds of traffic that are summed apart. Someone waits for the first two. */
enum traffic {
	TRAFFIC_READS,
	TRAFFIC_SYNC_WRITES,
	TRAFFIC_BACKGROUND,
	TRAFFIC_COUNT,
};

static inline enum traffic traffic_of(enum io_class class)
{
	if (class == CLASS_READ)
		return TRAFFIC_READS;
	return class == CLASS_BACKGROUND ? TRAFFIC_BACKGROUND : TRAFFIC_SYNC_WRITES;
}

struct traffic_sums {
	double count, sectors, sequential, depth;
	double latency_ns, queue_ns;
	double allocation_ns; /* the part of the queue time that came before G */
};

/* A request counts in the cell in which it began. */
struct activity_cell {
	int64_t busy_ns; /* service time within the cell, summed over the requests */
	double discards;
	struct traffic_sums traffic[TRAFFIC_COUNT];
};

struct activity_row {
	const struct device *device;
	const struct party *party;
	struct timeline timeline;
	unsigned selected; /* a bit for each kind of traffic that the filter selects */
	int64_t first_ns, last_ns;
	double requests, latency_ns;
	const struct device
		*upper; /* the traced device that its requests came down from, or NULL */
	double sectors[BASIS_COUNT];   /* by how they were attributed to the party */
	const struct party *submitter; /* the last helper thread that worked for it; or NULL */
	struct majority committer;     /* of a journal: the party that waits for it */
	struct majority file;          /* a path, by sectors, from a sample of the requests */
	uint64_t slowest_id;           /* of those that someone waited for */
	int64_t slowest_ns;
};

/* Set `info`, and zero the rest. */
struct activity_table {
	const struct trace_info *info;
	struct activity_row **rows;
	size_t count, capacity;
	struct map index;
	struct activity_row *last;
	unsigned shift; /* of every row's timeline; 0 until there is a row */
	size_t cell_count;
	bool overflowed; /* the smallest rows have been dropped at least once */
};

static inline uint64_t row_key(const struct device *device, const struct party *party)
{
	return (uint64_t)device->index << 32 | party->index;
}

/* Counts a request as `weight` like it, in the row `last` or else in a new one. */
int activity_table_count(struct activity_table *activity,
			 const struct classified_request *classified, bool selected,
			 unsigned weight);

/*
 * Takes a completed request, and returns 0 or -ENOMEM. Of a row that has very many, the ordinary
 * requests are sampled. A request that is four times as slow as the row's mean always counts.
 */
static inline int activity_table_add(struct activity_table *activity,
				     const struct classified_request *classified, bool selected)
{
	const struct activity_row *row = activity->last;
	const struct request *request = classified->request;

	if (!row || row->party != classified->owner.party || row->device != request->device)
		row = activity->last = map_get(&activity->index,
					       row_key(request->device, classified->owner.party));
	if (!row || row->requests < EXACT_ROW_REQUESTS ||
	    (double)classified->latency_ns * row->requests > 4 * row->latency_ns)
		return activity_table_count(activity, classified, selected, 1);
	if (scatter(~request->id) % ROW_SAMPLING)
		return 0;
	return activity_table_count(activity, classified, selected, ROW_SAMPLING);
}

void activity_table_free(struct activity_table *activity);

/* Returns NULL if the party did nothing on the device, or too little to be kept. */
const struct activity_row *activity_find(const struct activity_table *activity,
					 const struct device *device, const struct party *party);

/* The cells from `first` up to, but not including, `end`. */
struct cell_range {
	size_t first, end;
};

static inline struct cell_range activity_all_cells(const struct activity_table *activity)
{
	return (struct cell_range){ 0, activity->cell_count };
}

struct cell_range activity_cells(const struct activity_table *activity, int64_t start_ns,
				 int64_t end_ns);
int64_t activity_cell_start(const struct activity_table *activity, size_t cell);

static inline double activity_length_ns(const struct activity_table *activity, size_t cells)
{
	return (double)cells * (double)(UINT64_C(1) << activity->shift);
}

static inline const struct activity_cell *row_cell(const struct activity_row *row, size_t cell)
{
	return timeline_cell(&row->timeline, cell);
}

void traffic_add(struct traffic_sums *sum, const struct traffic_sums *other);
void cell_add(struct activity_cell *sum, const struct activity_cell *other);
struct activity_cell row_sum(const struct activity_row *row, struct cell_range range);
struct activity_cell device_sum(const struct activity_table *activity, uint32_t device,
				struct cell_range range);
/* Adds up the reads and all the writes. */
struct traffic_sums cell_traffic(const struct activity_cell *cell);
/* Divides each sum by the count, and leaves the count as it is. */
struct traffic_sums traffic_means(const struct traffic_sums *sums);

/* A starved party gets few requests through, so two are enough if they took long. */
static inline bool is_enough_to_judge(double requests, double lost_ns)
{
	return requests >= 3 || (requests >= 2 && lost_ns >= 500 * NS_PER_MS);
}

/* Whether such requests serve throughput: large or streaming ones, whose latency matters little. */
bool traffic_is_bulk(const struct traffic_sums *sums, enum traffic traffic);
/* Whether most of what the row's party did, of which `sum` is a part, was bulk transfer. */
bool row_is_bulk(const struct activity_row *row, const struct activity_cell *sum);
/* Whether the party kept making small synchronous writes, as a database does. */
bool row_commits_often(const struct activity_table *activity, const struct activity_row *row);
/* Whether the party only moved bulk data, as judged on the highest layer that it used. */
bool party_is_bulk_job(const struct activity_table *activity, const struct device *device,
		       const struct party *party);
/*
 * Returns who waits for the row's requests of that kind: its party or, for a journal, the party
 * that commits. Returns NULL if their latency is unlikely to matter to anyone.
 */
const struct party *row_waiter(const struct activity_table *activity,
			       const struct activity_row *row, enum traffic traffic,
			       const struct traffic_sums *sums);
