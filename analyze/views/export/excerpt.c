/* Exports the events of the selected requests as a blktrace file. */
#include <stdlib.h>

#include "analyze/views/export/export.h"
#include "analyze/views/export/request_groups.h"
#include "base/array.h"
#include "base/map.h"
#include "formats/export/dump.h"

struct excerpt {
	struct analysis *analysis;
	struct request_groups groups;
	uint64_t *retiring; /* ids that have ended, but whose last event is still to come */
	size_t retiring_count, retiring_capacity;
	struct map dropped; /* how many events, by device and CPU */
	struct dump dump;
};

/* Events are renumbered to skip the dropped ones, so that only real losses leave gaps. */
static int write_event(void *arg, const struct event *event, bool kept)
{
	struct excerpt *excerpt = arg;
	uint64_t key = (uint64_t)event->device << 32 | event->cpu;
	uint32_t *dropped = map_get_or_add(&excerpt->dropped, key, sizeof(*dropped));
	struct event renumbered = *event;

	if (!dropped)
		return -ENOMEM;
	if (event_is_block(event)) {
		*dropped += !kept;
		renumbered.sequence -= *dropped;
	}
	if (kept)
		dump_write(&excerpt->dump, &renumbered, 1);
	return 0;
}

static bool selects_device_number(const struct analysis *analysis, uint32_t number)
{
	for (size_t i = 0; i < tracker_device_count(analysis->tracker); i++)
		if (tracker_device(analysis->tracker, i)->number == number)
			return filter_selects_device(&analysis->filter,
						     tracker_device(analysis->tracker, i));
	return !analysis->filter.devices.count;
}

/* Decides on an event that belongs to no request, such as a note or a plug. */
static bool keeps_loose_event(const struct analysis *analysis, const struct event *event)
{
	const struct filter *filter = &analysis->filter;

	if (!event_starts_clock(event))
		return true;
	if (!filter_selects_time(filter, tracker_totals(analysis->tracker)->duration_ns))
		return false;
	if (event->kind == EVENT_LOST)
		return true;
	return !filter->pid_count && !filter->names.count && !filter->ops &&
	       selects_device_number(analysis, event->device);
}

static int retire_waiting_ids(struct excerpt *excerpt)
{
	int result = 0;

	while (excerpt->retiring_count && !result)
		result = request_groups_retire(&excerpt->groups,
					       excerpt->retiring[--excerpt->retiring_count]);
	return result;
}

static int event_tracked(void *arg, const struct event *event, uint64_t id)
{
	struct excerpt *excerpt = arg;
	int result;

	if (id)
		result = request_groups_add_event(&excerpt->groups, id, event);
	else
		result = spool_add(excerpt->groups.spool, event,
				   keeps_loose_event(excerpt->analysis, event) ? FATE_KEPT
									       : FATE_DROPPED,
				   NULL);
	return result ? result : retire_waiting_ids(excerpt);
}

static int retire_after_event(struct excerpt *excerpt, uint64_t id)
{
	if (array_reserve(excerpt->retiring, excerpt->retiring_capacity,
			  excerpt->retiring_count + 1))
		return -ENOMEM;
	excerpt->retiring[excerpt->retiring_count++] = id;
	return 0;
}

static int request_split(void *arg, const struct request *front, const struct request *rest)
{
	return request_groups_join(&((struct excerpt *)arg)->groups, front->id, rest->id);
}

static int request_merged(void *arg, const struct request *absorbed, const struct request *into)
{
	struct excerpt *excerpt = arg;
	int result = request_groups_join(&excerpt->groups, into->id, absorbed->id);

	return result ? result : retire_after_event(excerpt, absorbed->id);
}

static bool awaits_flush(const struct request *request)
{
	return op_has_bios(request->op) && request->categories & (CATEGORY_FLUSH | CATEGORY_FUA) &&
	       (request->stage == STAGE_FLUSHING || request->issued_ns == TIME_ABSENT);
}

static int request_ended(void *arg, const struct request *request)
{
	struct excerpt *excerpt = arg;
	const struct request *waiter =
		request->op == OP_FLUSH ? tracker_oldest(request->device) : NULL;
	int result = 0;

	for (; waiter && !result; waiter = tracker_next_oldest(waiter))
		if (awaits_flush(waiter) &&
		    !tracker_suspects_lost(excerpt->analysis->tracker, waiter))
			result = request_groups_need(&excerpt->groups, waiter->id, request->id);
	if (!result && filter_selects_request(&excerpt->analysis->filter, request))
		result = request_groups_keep(&excerpt->groups, request->id);
	return result ? result : retire_after_event(excerpt, request->id);
}

static int export_selection(struct excerpt *excerpt, struct error *error)
{
	const struct tracker_listener listener = {
		.arg = excerpt,
		.request_ended = request_ended,
		.event_tracked = event_tracked,
		.request_merged = request_merged,
		.request_split = request_split,
	};
	struct spool *spool = excerpt->groups.spool = spool_create(write_event, excerpt, error);
	int result = spool ? tracker_listen(excerpt->analysis->tracker, &listener) : -ENOMEM;

	if (!result)
		result = analysis_run(excerpt->analysis, error);
	if (!result)
		result = retire_waiting_ids(excerpt);
	if (!result)
		result = spool_finish(spool);
	spool_free(spool);
	request_groups_free(&excerpt->groups);
	map_free(&excerpt->dropped, free);
	free(excerpt->retiring);
	return result;
}

static int write_all(void *arg, const struct event *events, size_t count)
{
	dump_write(arg, events, count);
	return 0;
}

int excerpt_export(struct analysis *analysis, struct output *output, struct error *error)
{
	struct excerpt excerpt = { .analysis = analysis, .dump.output = output };
	int result;

	if (analysis->filter.narrows) {
		result = export_selection(&excerpt, error);
	} else {
		analysis->on_events = write_all;
		analysis->events_arg = &excerpt.dump;
		result = analysis_run(analysis, error);
	}
	dump_free(&excerpt.dump);
	return result;
}
