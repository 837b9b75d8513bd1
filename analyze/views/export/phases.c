#include "analyze/views/export/phases.h"

#include <errno.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/map.h"

/* A request can be requeued without end. Later attempts are drawn as queue time. */
#define MAX_ATTEMPTS 4096
#define MAX_OTHER_PHASES 6

struct attempts {
	struct phase *list;
	size_t count, capacity;
};

static void attempts_free(void *value)
{
	struct attempts *attempts = value;

	if (attempts)
		free(attempts->list);
	free(attempts);
}

void request_phases_free(struct phases *phases)
{
	map_free(&phases->issues, attempts_free);
	free(phases->list);
}

int phases_note_requeue(struct phases *phases, const struct request *request)
{
	struct attempts *attempts;

	if (request->stage != STAGE_IN_DEVICE)
		return 0;
	attempts = map_get_or_add(&phases->issues, request->id, sizeof(*attempts));
	if (!attempts)
		return -ENOMEM;
	if (attempts->count == MAX_ATTEMPTS)
		return 0;
	if (array_reserve(attempts->list, attempts->capacity, attempts->count + 1))
		return -ENOMEM;
	attempts->list[attempts->count++] =
		(struct phase){ "service", request->last_issued_ns, request->last_event_ns };
	return 0;
}

/* Adds a phase from `*reached_ns` on, unless its end is absent or no later. */
static void extend(struct phases *phases, int64_t *reached_ns, const char *name, int64_t end_ns)
{
	if (end_ns <= *reached_ns)
		return;
	phases->list[phases->count++] = (struct phase){ name, *reached_ns, end_ns };
	*reached_ns = end_ns;
}

static void divide(struct phases *phases, const struct request *request,
		   const struct attempts *attempts)
{
	int64_t at_ns =
		request->queued_ns != TIME_ABSENT ? request->queued_ns : request->first_event_ns;
	bool issued = request->issued_ns != TIME_ABSENT;

	if (request->preflushed_ns != TIME_ABSENT) {
		extend(phases, &at_ns, "queue", request->allocated_ns);
		extend(phases, &at_ns, "flush", request->preflushed_ns);
	}
	for (size_t i = 0; attempts && i < attempts->count; i++) {
		extend(phases, &at_ns, "queue", attempts->list[i].start_ns);
		extend(phases, &at_ns, "service", attempts->list[i].end_ns);
	}
	/* One that is issued again with no R never left the driver. */
	extend(phases, &at_ns, "queue", attempts ? request->last_issued_ns : request->issued_ns);
	if (issued && request->stage != STAGE_WAITING)
		extend(phases, &at_ns, "service", request->data_done_ns);
	else
		extend(phases, &at_ns,
		       issued || request->queue_ns != TIME_ABSENT ? "queue" : "total",
		       request->data_done_ns);
	if (request->outcome != OUTCOME_LOST)
		extend(phases, &at_ns,
		       request->outcome == OUTCOME_COMPLETED ? "flush" : "unfinished",
		       request->ended_ns);
}

int phases_divide(struct phases *phases, const struct request *request)
{
	struct attempts *attempts = map_remove(&phases->issues, request->id);
	int result = array_reserve(phases->list, phases->capacity,
				   MAX_OTHER_PHASES + (attempts ? 2 * attempts->count : 0));

	phases->count = 0;
	if (!result)
		divide(phases, request, attempts);
	attempts_free(attempts);
	return result;
}
