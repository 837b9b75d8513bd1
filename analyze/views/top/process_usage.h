/* What each process, or group of them, did in a period: its requests and its /proc counters. */
#pragma once

#include "analyze/stats/io_tally.h"
#include "analyze/stats/periods.h"
#include "analyze/views/top/process_groups.h"
#include "formats/context/layout.h"

/* docs/processes.md defines each figure. Shares run from 0 to 1, and are NAN if unknown. */
struct process_usage {
	struct process_group group;
	uint32_t threads;
	struct io_tally tally;
	int64_t wait_ns; /* or TIME_ABSENT */
	double device_share, sequential_share, cache_share;
	bool sampled; /* the period has samples, so that `counters` are known */
	double counters[IO_COUNTERS];
};

/* These follow enum io_order. */
enum process_order {
	ORDER_DEVICE = IO_ORDER_COUNT,
	ORDER_WAIT,
	ORDER_RCHAR,
	ORDER_WCHAR,
	ORDER_DIRTIED,
	ORDER_CANCELLED,
};

#define PROCESS_ORDER_NAMES                                                                        \
	IO_ORDER_NAMES, "device", "wait", "rchar", "wchar", "dirtied", "cancelled"

static inline bool process_order_needs_samples(int order)
{
	return order >= ORDER_RCHAR;
}

struct process_ledger_options {
	enum grouping grouping;
	int order;           /* enum io_order or enum process_order */
	int64_t interval_ns; /* 0 for the whole window */
	/* The rows are sorted, and last only for the call. */
	int (*show)(void *arg, const struct period *period, const struct process_usage *const *rows,
		    size_t count);
	void *arg;
};

struct process_ledger;

/* Listens to the analysis. NULL without memory. */
struct process_ledger *process_ledger_create(struct analysis *analysis,
					     const struct process_ledger_options *options);
/* After the run: shows the last period. */
int process_ledger_finish(struct process_ledger *ledger);
/* Whether what some threads did just before they ended is unknown. */
bool process_ledger_missed_exits(const struct process_ledger *ledger);
void process_ledger_free(struct process_ledger *ledger);
