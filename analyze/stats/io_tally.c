#include "analyze/stats/io_tally.h"

double io_tally_score(const struct io_tally *tally, enum io_order order)
{
	switch (order) {
	case ORDER_IOPS:
		return (double)io_tally_requests(tally);
	case ORDER_READ:
		return (double)tally->bytes[OP_READ];
	case ORDER_WRITE:
		return (double)tally->bytes[OP_WRITE];
	case ORDER_LATENCY:
		return (double)histogram_mean(&tally->latency);
	case ORDER_MAX:
		return (double)tally->latency.max;
	default:
		return (double)io_tally_moved_bytes(tally);
	}
}
