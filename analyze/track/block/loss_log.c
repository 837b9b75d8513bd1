#include "analyze/track/block/loss_log.h"

#include "base/util.h"

void loss_log_add(struct loss_log *log, int64_t from_ns, int64_t to_ns)
{
	struct loss_window *nearest = NULL;
	int64_t nearest_gap_ns = INT64_MAX;

	for (struct loss_window *window = log->windows; window < log->windows + log->count;
	     window++) {
		int64_t gap_ns = MAX(window->from_ns - to_ns, from_ns - window->to_ns);

		if (gap_ns < nearest_gap_ns) {
			nearest = window;
			nearest_gap_ns = gap_ns;
		}
	}
	if (nearest && (nearest_gap_ns <= 0 || log->count == ARRAY_SIZE(log->windows)))
		*nearest = (struct loss_window){ MIN(nearest->from_ns, from_ns),
						 MAX(nearest->to_ns, to_ns) };
	else
		log->windows[log->count++] = (struct loss_window){ from_ns, to_ns };
}

bool loss_log_overlaps(const struct loss_log *log, int64_t from_ns, int64_t to_ns)
{
	for (unsigned i = 0; i < log->count; i++)
		if (log->windows[i].from_ns <= to_ns && log->windows[i].to_ns >= from_ns)
			return true;
	return false;
}
