#include "analyze/views/export/slices.h"

#include <errno.h>
#include <stdlib.h>

#include "base/array.h"

/* A request can be requeued without end. Later attempts are drawn as queue time. */
#define MAX_ATTEMPTS 4096
#define MAX_OTHER_SLICES 6

struct attempts {
	struct slice *list;
	size_t count, capacity;
};

static void attempts_free(void *value)
{
	struct attempts *attempts = value;

	if (attempts)
		free(attempts->list);
	free(attempts);
}

void slices_free(struct slices *slices)
{
	map_free(&slices->issues, attempts_free);
	free(slices->list);
}

int slices_note_requeue(struct slices *slices, const struct request *request)
{
	struct attempts *attempts;

	if (request->stage != STAGE_IN_DEVICE)
		return 0;
	attempts = map_get_or_add(&slices->issues, request->id, sizeof(*attempts));
	if (!attempts)
		return -ENOMEM;
	if (attempts->count == MAX_ATTEMPTS)
		return 0;
	if (array_reserve(attempts->list, attempts->capacity, attempts->count + 1))
		return -ENOMEM;
	attempts->list[attempts->count++] =
		(struct slice){ "service", request->last_issued_ns, request->last_event_ns };
	return 0;
}

/* Adds a slice from `*reached_ns` on, unless its end is absent or no later. */
static void extend(struct slices *slices, int64_t *reached_ns, const char *name, int64_t end_ns)
{
	if (end_ns <= *reached_ns)
		return;
	slices->list[slices->count++] = (struct slice){ name, *reached_ns, end_ns };
	*reached_ns = end_ns;
}

static void divide(struct slices *slices, const struct request *request,
		   const struct attempts *attempts)
{
	int64_t at_ns =
		request->queued_ns != TIME_ABSENT ? request->queued_ns : request->first_event_ns;
	bool issued = request->issued_ns != TIME_ABSENT;

	if (request->preflushed_ns != TIME_ABSENT) {
		extend(slices, &at_ns, "queue", request->allocated_ns);
		extend(slices, &at_ns, "flush", request->preflushed_ns);
	}
	for (size_t i = 0; attempts && i < attempts->count; i++) {
		extend(slices, &at_ns, "queue", attempts->list[i].start_ns);
		extend(slices, &at_ns, "service", attempts->list[i].end_ns);
	}
	/* A request that is issued again without a requeue never left the driver. */
	extend(slices, &at_ns, "queue", attempts ? request->last_issued_ns : request->issued_ns);
	if (issued && request->stage != STAGE_WAITING)
		extend(slices, &at_ns, "service", request->data_done_ns);
	else
		extend(slices, &at_ns,
		       issued || request->queue_ns != TIME_ABSENT ? "queue" : "total",
		       request->data_done_ns);
	if (request->outcome != OUTCOME_LOST)
		extend(slices, &at_ns,
		       request->outcome == OUTCOME_COMPLETED ? "flush" : "unfinished",
		       request->ended_ns);
}

int slices_divide(struct slices *slices, const struct request *request)
{
	struct attempts *attempts = map_remove(&slices->issues, request->id);
	int result = array_reserve(slices->list, slices->capacity,
				   MAX_OTHER_SLICES + (attempts ? 2 * attempts->count : 0));

	slices->count = 0;
	if (!result)
		divide(slices, request, attempts);
	attempts_free(attempts);
	return result;
}

static size_t count_ended(const struct lanes *lanes, int64_t time_ns)
{
	size_t low = 0, high = lanes->used;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (lanes->by_end[middle].free_from_ns <= time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Returns the last lane in the first `end` entries, or NULL. It shortens the way for next time. */
static struct lane *last_lane_before(struct lanes *lanes, size_t end)
{
	size_t found = end;

	while (found && lanes->by_end[found - 1].skip)
		found -= lanes->by_end[found - 1].skip;
	while (end > found) {
		struct lane *vacant = &lanes->by_end[end - 1];
		size_t next = end - vacant->skip;

		vacant->skip = end - found;
		end = next;
	}
	return found ? &lanes->by_end[found - 1] : NULL;
}

static void drop_vacant(struct lanes *lanes)
{
	size_t kept = 0;

	for (size_t i = 0; i < lanes->used; i++)
		if (!lanes->by_end[i].skip)
			lanes->by_end[kept++] = lanes->by_end[i];
	lanes->used = kept;
}

/* The tightest fit leaves the lanes that have long been free for the long spans still to end. */
int lanes_place(struct lanes *lanes, int64_t start_ns, int64_t end_ns)
{
	struct lane *tightest;
	int number;

	if (lanes->used > 2 * lanes->count)
		drop_vacant(lanes);
	if (array_reserve(lanes->by_end, lanes->capacity, lanes->used + 1))
		return -ENOMEM;
	tightest = last_lane_before(lanes, count_ended(lanes, start_ns));
	if (tightest)
		tightest->skip = 1;
	number = tightest ? tightest->number : (int)lanes->count++;
	lanes->by_end[lanes->used++] = (struct lane){ end_ns, number };
	return number;
}

void lanes_free(struct lanes *lanes)
{
	free(lanes->by_end);
}
