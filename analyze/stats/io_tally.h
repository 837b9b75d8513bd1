/* The requests of one process or one file. Zeroed is empty. */
#pragma once

#include "analyze/filter.h"
#include "analyze/stats/histogram.h"
#include "analyze/views/view.h"
#include "base/units.h"

struct io_tally {
	uint64_t requests[OP_DISCARD + 1];
	uint64_t bytes[OP_DISCARD + 1];
	struct histogram latency; /* histogram_free() frees it */
};

/* Where no completion was recorded, what was submitted is all that there is to count. */
static inline bool io_tally_takes(const struct filter *filter, const struct request *request)
{
	return op_has_bios(request->op) &&
	       (request->outcome == OUTCOME_COMPLETED ||
		!device_saw(request->device, EVENT_COMPLETE)) &&
	       !origin_is_counted_above(filter, &request->origin) &&
	       filter_selects_request(filter, request);
}

static inline uint32_t io_tally_sectors(const struct request *request)
{
	return request->outcome == OUTCOME_COMPLETED ? request->sectors_done : request->sectors;
}

/* Counts the request, but not its bytes: those may belong to several files. */
static inline int io_tally_count(struct io_tally *tally, const struct request *request)
{
	tally->requests[request->op]++;
	return histogram_add(&tally->latency, request_latency(request));
}

static inline uint64_t io_tally_requests(const struct io_tally *tally)
{
	return tally->requests[OP_READ] + tally->requests[OP_WRITE] + tally->requests[OP_DISCARD];
}

/* A discard moves no data. */
static inline uint64_t io_tally_moved_bytes(const struct io_tally *tally)
{
	return tally->bytes[OP_READ] + tally->bytes[OP_WRITE];
}

/* What rows can be sorted by, the largest first. */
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
