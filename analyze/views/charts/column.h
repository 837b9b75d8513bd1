/* What the charts know of one device in one bucket of time. */
#pragma once

#include <stdint.h>

#include "analyze/stats/mean.h"
#include "analyze/track/block/lifecycle.h"
#include "base/util.h"

#define HEAT_ROWS_PER_OCTAVE 4
#define HEAT_FIRST_OCTAVE 8 /* 256 ns */
#define HEAT_ROWS (32 * HEAT_ROWS_PER_OCTAVE)
#define SECTOR_ROWS 256

/* The owner of most of the requests in one square of the sector map, by majority vote. */
struct vote {
	uint16_t owner; /* 0 while no request has been there */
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

/* Fits timeline_shape.merge. */
void chart_column_merge(void *earlier, const void *later);

static inline void vote_add(struct vote *vote, struct vote other)
{
	if (vote->owner == other.owner)
		vote->lead = MIN(vote->lead + other.lead, UINT16_MAX);
	else if (vote->owner && vote->lead >= other.lead)
		vote->lead -= other.lead;
	else
		*vote = (struct vote){ other.owner, other.lead - vote->lead };
}

/* Row r starts at 2^(HEAT_FIRST_OCTAVE + r / 4) ns. The end rows also take what lies beyond. */
static inline unsigned heat_row(int64_t latency_ns)
{
	uint64_t value = MAX(latency_ns, 1 << HEAT_FIRST_OCTAVE);
	unsigned zeros = __builtin_clzll(value);
	uint32_t mantissa = value << zeros >> 32;
	/* 2^(1/4), 2^(2/4) and 2^(3/4), times 2^31. */
	unsigned quarter =
		(mantissa >= 0x9837f052) + (mantissa >= 0xb504f334) + (mantissa >= 0xd744fccb);

	return MIN((63 - zeros - HEAT_FIRST_OCTAVE) * HEAT_ROWS_PER_OCTAVE + quarter,
		   HEAT_ROWS - 1);
}
