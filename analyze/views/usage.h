/* What `top` and `files` share: both count I/O by owner, and print ranked rows for each period. */
#pragma once

#include "analyze/stats/histogram.h"
#include "analyze/stats/interval_clock.h"
#include "analyze/views/view.h"
#include "render/table.h"

/* Counts the requests of one process or one file. A zeroed tally is empty. */
struct io_tally {
	uint64_t requests[OP_DISCARD + 1];
	uint64_t bytes[OP_DISCARD + 1];
	struct histogram latency; /* the tally's owner frees this */
};

/* Where no completion was recorded, requests count as they were submitted. */
static inline bool io_tally_accepts(const struct filter *filter, const struct request *request)
{
	return op_has_bios(request->op) &&
	       (request->outcome == OUTCOME_COMPLETED ||
		!device_saw(request->device, EVENT_COMPLETE)) &&
	       !origin_is_counted_above(filter, &request->origin) &&
	       filter_selects_request(filter, request);
}

/* Counts the request but not its bytes, which may belong to several files. */
static inline int io_tally_count(struct io_tally *tally, const struct request *request)
{
	tally->requests[request->op]++;
	return histogram_add(&tally->latency, request_latency(request));
}

static inline uint64_t io_tally_requests(const struct io_tally *tally)
{
	return tally->requests[OP_READ] + tally->requests[OP_WRITE] + tally->requests[OP_DISCARD];
}

/* Rows are sorted by one of these, the largest first. */
enum io_order {
	ORDER_BYTES,
	ORDER_IOPS,
	ORDER_READ,
	ORDER_WRITE,
	ORDER_LATENCY,
	ORDER_MAX,
	IO_ORDER_COUNT,
};

#define IO_ORDER_NAMES "bytes", "iops", "read", "write", "latency", "max"

double io_tally_score(const struct io_tally *tally, enum io_order order);

/* A period is one interval, or the user's whole window. */
struct period {
	int64_t from_ns, to_ns;
	/*
	 * These are the same times on the trace's own clock, for samples. A capture begins before
	 * its first event and ends after its last, so they are unbounded where the user's window
	 * is.
	 */
	uint64_t from_clock_ns, to_clock_ns;
};

/* Returns the user's window, as far as the trace has been read. */
struct period period_of_window(const struct trace_info *info);

/* Returns `amount` for each `unit_ns` of the period, or NAN if the period has no length. */
static inline double period_rate(const struct period *period, double amount, double unit_ns)
{
	double length = (double)(period->to_ns - period->from_ns) / unit_ns;

	return length > 0 ? amount / length : NAN;
}

struct usage_options {
	enum format format;
	int order;           /* enum io_order, or one that the view adds */
	int64_t interval_ns; /* 0 for the whole window */
	size_t limit;        /* of each period's rows; 0 for none */
};

#define MAX_USAGE_COLUMNS 40

struct usage_table {
	/* Set these four in a zeroed struct. */
	const struct trace_info *info;
	struct usage_options options;
	/* This prints a period's rows. `in_flight` is NULL at the end of the trace. */
	int (*close_period)(void *arg, const struct period *period,
			    const struct snapshot *in_flight);
	void *arg;

	struct interval_clock clock; /* its due_ns is when the view needs a snapshot */
	struct column columns[MAX_USAGE_COLUMNS];
	size_t max_left_out;
	struct table *table; /* the view frees this */
};

/* The columns are copied. */
int usage_table_open(struct usage_table *usage, struct output *output, const char *key,
		     const struct column *columns, size_t column_count);
/* Closes each period that is over by the time of the snapshot. */
int usage_table_advance(struct usage_table *usage, const struct snapshot *in_flight);
/* Closes the period in which the trace ended. */
int usage_table_close_last(struct usage_table *usage);
/* Returns how many of a period's `count` rows are to be shown. */
size_t usage_table_limit(struct usage_table *usage, size_t count);
int usage_table_finish(struct usage_table *usage);

static inline struct value value_count(uint64_t count)
{
	return value_integer((int64_t)MIN(count, INT64_MAX));
}

/* Gives a column its heading in text only if `condition` holds. */
#define HEADING_IF(condition, heading) ((condition) ? (heading) : NULL)

/* clang-format off */
#define PERIOD_COLUMNS(X, period, by_interval) \
	X(value_measure((period)->from_ns), "start_ns", HEADING_IF(by_interval, "TIME(s)"), \
	  TYPE_TIME, 0, \
	  "When the period starts") \
	X(value_measure((period)->to_ns), "end_ns", NULL, TYPE_TIME, 0, \
	  "When the period ends")

#define TALLY_COLUMNS(X, period, tally, shows_latency, shows_max, shows_discards) \
	X(value_count(io_tally_requests(tally)), "requests", NULL, TYPE_INTEGER, 0, \
	  "Reads, writes and discards") \
	X(value_count((tally)->requests[OP_READ]), "reads", NULL, TYPE_INTEGER, 0, \
	  "Read requests") \
	X(value_count((tally)->requests[OP_WRITE]), "writes", NULL, TYPE_INTEGER, 0, \
	  "Write requests") \
	X(value_count((tally)->requests[OP_DISCARD]), "discards", NULL, TYPE_INTEGER, 0, \
	  "Discard requests") \
	X(value_real(period_rate(period, (double)io_tally_requests(tally), NS_PER_S)), "iops", \
	  "IOPS", TYPE_REAL, 0, \
	  "Requests a second; null if the period has no length") \
	X(value_count((tally)->bytes[OP_READ]), "disk_read_bytes", "DISK READ", TYPE_BYTES, 0, \
	  "Bytes read from the devices") \
	X(value_count((tally)->bytes[OP_WRITE]), "disk_write_bytes", "DISK WRITE", TYPE_BYTES, 0, \
	  "Bytes written to the devices") \
	X(value_count((tally)->bytes[OP_DISCARD]), "disk_discard_bytes", \
	  HEADING_IF(shows_discards, "DISCARD"), TYPE_BYTES, 0, \
	  "Bytes discarded") \
	X(value_measure(histogram_mean(&(tally)->latency)), "mean_ns", \
	  HEADING_IF(shows_latency, "MEAN"), TYPE_DURATION, 0, \
	  "Mean latency; null if no request was timed") \
	X(value_measure(histogram_percentile(&(tally)->latency, 99)), "p99_ns", \
	  HEADING_IF(shows_latency, "P99"), TYPE_DURATION, 0, \
	  "99th percentile of latency; null if no request was timed") \
	X(value_measure(histogram_percentile(&(tally)->latency, 100)), "max_ns", \
	  HEADING_IF(shows_max, "MAX"), TYPE_DURATION, 0, \
	  "Longest latency; null if no request was timed")
/* clang-format on */
