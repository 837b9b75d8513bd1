/* Counts what each process, or group of them, does in a period: its requests and /proc counters. */
#pragma once

#include "analyze/stats/busy_time.h"
#include "analyze/views/top/top.h"
#include "formats/context/samples.h"

/* docs/processes.md defines each figure. Shares run from 0 to 1, and are NAN if unknown. */
struct process_usage {
	struct process_group group;
	uint32_t threads;
	struct io_tally tally;
	double counters[IO_COUNTERS];
	/* The rest is set only in a snapshot. */
	bool sampled;    /* the period has samples, so that `counters` are known */
	int64_t wait_ns; /* or TIME_ABSENT */
	double device_share, sequential_share, cache_share;
	double score; /* what it is ranked by */
};

struct process_accounts {
	const struct trace_info *info;
	const struct interval_clock *clock;
	struct filter devices; /* the user's filter, but for any process and operation */
	struct process_groups groups;
	struct map members; /* by pid */
	struct samples *samples;
	struct fold_queue folds;
	int64_t now_ns;
	bool missed_exits; /* what some threads did just before they ended is unknown */

	/* The rest belongs to the open period. */
	uint64_t period;
	struct process_account **active;
	size_t active_count, active_capacity;
	double device_ns;
	bool sampled;
};

/* `clock` says when the open period began. It and `info` must outlive the accounts. */
void process_accounts_init(struct process_accounts *accounts, const struct trace_info *info,
			   const struct interval_clock *clock, enum grouping grouping);
/* Reads the batch's RECORD_BIO_QUEUED and RECORD_REQUEST_ENDED records. */
int process_accounts_consume(struct process_accounts *accounts, const struct batch *batch);
/* Adds the period's samples, and the time of what is still in flight, which may be NULL. */
int process_accounts_close(struct process_accounts *accounts, const struct period *period,
			   const struct snapshot *in_flight);
/*
 * Returns `*count` rows ranked by `order`, or NULL without memory. The caller frees the array. Its
 * rows share memory with the accounts, so they last only until those change.
 */
struct process_usage *process_accounts_snapshot(const struct process_accounts *accounts, int order,
						size_t *count);
/* Starts the next period. */
void process_accounts_reset(struct process_accounts *accounts);
void process_accounts_free(struct process_accounts *accounts);
