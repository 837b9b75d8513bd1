#include "analyze/views/iostat/busy.h"

#include <stdlib.h>

#include "base/array.h"

#define SPARE_SPANS 256

static int fold(struct busy_time *busy, const struct device *device)
{
	size_t count = 0, capacity = 0;
	int64_t *starts_ns = NULL;

	for (const struct request *request = tracker_oldest(device); request;
	     request = tracker_next_oldest(request)) {
		if (array_reserve(starts_ns, capacity, count + 1)) {
			free(starts_ns);
			return -ENOMEM;
		}
		starts_ns[count++] = request_accounted_from(request);
	}
	interval_union_fold(&busy->coverage, starts_ns, count);
	busy->fold_at = busy->coverage.count + count;
	free(starts_ns);
	return 0;
}

int busy_time_add(struct busy_time *busy, const struct device *device, int64_t from_ns,
		  int64_t to_ns)
{
	if (interval_union_add(&busy->coverage, from_ns, to_ns))
		return -ENOMEM;
	return unlikely(busy->coverage.count > busy->fold_at + SPARE_SPANS) ? fold(busy, device)
									    : 0;
}

int64_t busy_time_take(struct busy_time *busy)
{
	int64_t total_ns = interval_union_total(&busy->coverage);

	busy->coverage.count = busy->fold_at = 0;
	return total_ns;
}

void busy_time_free(struct busy_time *busy)
{
	interval_union_free(&busy->coverage);
}
