/* Sums over requests of one class, so that like is compared with like. */
#pragma once

#include "analyze/track/block/lifecycle.h"
#include "base/units.h"
#include "base/util.h"

enum io_class {
	CLASS_READ,
	CLASS_SYNC_WRITE,
	CLASS_FLUSHED_WRITE, /* it asked for a cache flush: fsync, a journal commit */
	CLASS_BACKGROUND,    /* a write without the sync flag, for which nobody waits */
	CLASS_DISCARD,
	CLASS_COMMAND, /* a device flush or a passthrough command: no bio, and no part of totals */
	CLASS_COUNT,
};

/* "reads", "synchronous writes" */
extern const char *const class_plurals[CLASS_COUNT];

static inline enum io_class class_of(const struct request *request)
{
	if (request->op == OP_READ)
		return CLASS_READ;
	if (request->op != OP_WRITE)
		return request->op == OP_DISCARD ? CLASS_DISCARD : CLASS_COMMAND;
	if (request->categories & CATEGORY_FLUSH || request->flush_ns != TIME_ABSENT)
		return CLASS_FLUSHED_WRITE;
	return request->categories & (CATEGORY_SYNC | CATEGORY_FUA) ? CLASS_SYNC_WRITE
								    : CLASS_BACKGROUND;
}

static inline bool class_is_awaited(enum io_class class)
{
	return class <= CLASS_FLUSHED_WRITE;
}

/* Schedulers hold writeback back on purpose, so its time outside the device counts a tenth. */
static inline double felt_latency(enum io_class class, double latency_ns, double service_ns)
{
	return class == CLASS_BACKGROUND ? service_ns + (latency_ns - service_ns) / 10 : latency_ns;
}

/* Zeroed is empty. An absent time counts as 0. */
struct load {
	double count;
	double sectors;
	double sequential; /* requests that began where an earlier one ended */
	double depth;      /* requests in the device at each issue */
	double latency_ns, queue_ns, service_ns, flush_ns;
	int64_t longest_ns;
};

static inline void load_count(struct load *load, const struct request *request, int64_t latency_ns,
			      bool sequential)
{
	load->count++;
	load->sectors += request->sectors;
	load->sequential += sequential;
	load->depth += request->in_device_on_issue;
	load->latency_ns += latency_ns;
	load->queue_ns += MAX(request->queue_ns, 0);
	load->service_ns += MAX(request->service_ns, 0);
	if (request->flush_ns > 0)
		load->flush_ns += request->flush_ns;
	load->longest_ns = MAX(load->longest_ns, latency_ns);
}

void load_add(struct load *load, const struct load *other);
/* Each sum divided by the count, which stays as it is. */
struct load load_means(const struct load *load);
/* The mean felt latency, less the slowest request: one outlier makes no episode. */
double load_level(const struct load *load, enum io_class class);

/* From these means up, a request's latency is worth a remark, and it hurts. */
#define NOTICEABLE_NS (5 * NS_PER_MS)
#define HURTFUL_NS (25 * NS_PER_MS) /* two or three seeks of a spinning disk */

/* Whether a latency reaches `limit_ns` after allowing for the transfer, at a disk's 100 MB/s. */
static inline bool is_slower_than(double limit_ns, double latency_ns, double sectors)
{
	return latency_ns >= limit_ns + sectors * SECTOR_BYTES * 10;
}

/* Fast storage hurts its users long before it is as slow as a disk. */
static inline bool slowdown_hurts(double latency_ns, double usual_ns, double sectors)
{
	return is_slower_than(latency_ns >= 5 * usual_ns ? NOTICEABLE_NS : HURTFUL_NS, latency_ns,
			      sectors);
}
