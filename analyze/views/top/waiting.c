#include "analyze/views/top/waiting.h"

#include <stdlib.h>

#include "base/array.h"

#define SPANS_BEFORE_FOLDING 64

static int64_t waiting_since(const struct request *request)
{
	return request->queued_ns != TIME_ABSENT ? request->queued_ns : request->first_event_ns;
}

/* Keeps memory flat: only a request still in flight can yet cover a gap. */
static int fold(struct waiting *waiting, const struct tracker *tracker)
{
	size_t devices = tracker_device_count(tracker), count = 0, capacity = 0;
	int64_t *moments_ns = NULL;

	for (size_t i = 0; i < devices; i++) {
		for (const struct request *request = tracker_oldest(tracker_device(tracker, i));
		     request; request = tracker_next_oldest(request)) {
			if (array_reserve(moments_ns, capacity, count + 1)) {
				free(moments_ns);
				return -ENOMEM;
			}
			moments_ns[count++] = waiting_since(request);
		}
	}
	interval_union_fold(&waiting->spans, moments_ns, count);
	waiting->spans_after_folding = waiting->spans.count + count + devices;
	free(moments_ns);
	return 0;
}

static int fold_if_long(struct waiting *waiting, const struct tracker *tracker)
{
	size_t most = SPANS_BEFORE_FOLDING + 2 * waiting->spans_after_folding;

	return unlikely(waiting->spans.count > most) ? fold(waiting, tracker) : 0;
}

int waiting_add(struct waiting *waiting, const struct tracker *tracker,
		const struct request *request, int64_t from_ns, int64_t to_ns)
{
	from_ns = MAX(from_ns, waiting_since(request));
	if (from_ns >= to_ns)
		return 0;
	return interval_union_add(&waiting->spans, from_ns, to_ns)
		       ?: fold_if_long(waiting, tracker);
}
