/* Exports the events of the selected requests as a blktrace file. */
#include <stdlib.h>

#include "analyze/views/export/export.h"
#include "analyze/views/export/request_groups.h"
#include "base/array.h"
#include "formats/export/dump.h"

struct excerpt {
	const struct trace_info *info;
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

static bool selects_device_number(const struct trace_info *info, uint32_t number)
{
	for (size_t i = 0; i < info_device_count(info); i++)
		if (info_device(info, i)->number == number)
			return filter_selects_device(&info->filter, info_device(info, i));
	return !info->filter.devices.count;
}

/* Decides on an event that belongs to no request, such as a note or a plug. */
static bool keeps_loose_event(const struct trace_info *info, const struct event *event,
			      int64_t time_ns)
{
	const struct filter *filter = &info->filter;

	if (!event_starts_clock(event))
		return true;
	if (!filter_selects_time(filter, time_ns))
		return false;
	if (event->kind == EVENT_LOST)
		return true;
	return !filter_is_partial(filter) && selects_device_number(info, event->device);
}

static int retire_waiting_ids(struct excerpt *excerpt)
{
	int result = 0;

	while (excerpt->retiring_count && !result)
		result = request_groups_retire(&excerpt->groups,
					       excerpt->retiring[--excerpt->retiring_count]);
	return result;
}

static int add_event(struct excerpt *excerpt, const struct event *event, uint64_t id,
		     int64_t time_ns)
{
	int result;

	if (id)
		result = request_groups_add_event(&excerpt->groups, id, event);
	else
		result = spool_add(excerpt->groups.spool, event,
				   keeps_loose_event(excerpt->info, event, time_ns) ? FATE_KEPT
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

static int add_record(void *view, const struct record *record)
{
	struct excerpt *excerpt = view;
	struct request_groups *groups = &excerpt->groups;
	const struct request_link *link = record->link;

	switch (record->kind) {
	case RECORD_EVENT:
		return add_event(excerpt, &record->event->event, record->event->id,
				 record->time_ns);
	case RECORD_REQUEST_SPLIT:
		return request_groups_join(groups, link->id, link->other_id);
	case RECORD_REQUEST_MERGED:
		return request_groups_join(groups, link->other_id, link->id)
			       ?: retire_after_event(excerpt, link->id);
	case RECORD_FLUSH_AWAITED:
		return request_groups_need(groups, link->id, link->other_id);
	default:
		return 0;
	}
}

static int request_ended(void *view, const struct request *request)
{
	struct excerpt *excerpt = view;

	if (filter_selects_request(&excerpt->info->filter, request) &&
	    request_groups_keep(&excerpt->groups, request->id))
		return -ENOMEM;
	return retire_after_event(excerpt, request->id);
}

/* Without a filter every event is kept, so none needs to wait in the spool. */
static int consume(void *view, const struct batch *batch)
{
	struct excerpt *excerpt = view;

	if (excerpt->groups.spool)
		return batch_visit(batch, view,
				   (struct record_handlers){ .request_ended = request_ended,
							     .other = add_record });
	for (size_t i = 0; i < batch->count; i++)
		if (batch->records[i].kind == RECORD_EVENT)
			dump_write(&excerpt->dump, &batch->records[i].event->event, 1);
	return 0;
}

static int finish(void *view)
{
	struct excerpt *excerpt = view;

	if (!excerpt->groups.spool)
		return 0;
	return retire_waiting_ids(excerpt) ?: spool_finish(excerpt->groups.spool);
}

static void *create(const struct trace_info *info, struct output *output, struct error *error)
{
	struct excerpt *excerpt = calloc(1, sizeof(*excerpt));

	if (!excerpt)
		return NULL;
	excerpt->info = info;
	excerpt->dump.output = output;
	if (!info->filter.narrows ||
	    (excerpt->groups.spool = spool_create(write_event, excerpt, error)))
		return excerpt;
	free(excerpt);
	return NULL;
}

static void excerpt_free(void *view)
{
	struct excerpt *excerpt = view;

	spool_free(excerpt->groups.spool);
	request_groups_free(&excerpt->groups);
	map_free(&excerpt->dropped, free);
	dump_free(&excerpt->dump);
	free(excerpt->retiring);
	free(excerpt);
}

#define RECORDS                                                                                    \
	(RECORD_BIT(EVENT) | RECORD_BIT(REQUEST_ENDED) | RECORD_BIT(REQUEST_SPLIT) |               \
	 RECORD_BIT(REQUEST_MERGED) | RECORD_BIT(FLUSH_AWAITED))

const struct exporter blktrace_exporter = { create,
					    { { RECORDS, consume }, finish, excerpt_free } };
