#include "analyze/track/block/tracker.h"

#include <stdlib.h>

#include "analyze/track/block/loss.h"
#include "analyze/track/block/orphans.h"
#include "analyze/track/block/roster.h"

struct tracker *tracker_create(const struct tracker_options *options)
{
	struct tracker *tracker = calloc(1, sizeof(*tracker));

	if (!tracker)
		return NULL;
	tracker->options = *options;
	if (!options->cap)
		tracker->options.cap = TRACKER_DEFAULT_CAP;
	tracker->entries.object_bytes = sizeof(struct entry);
	tracker->bios.object_bytes = sizeof(struct tracked_bio);
	tracker->parts.object_bytes = sizeof(struct part);
	tracker->totals.wall_zero_ns = TIME_ABSENT;
	tracker->needs_upkeep = true;
	if (roster_init(&tracker->roster)) {
		tracker_free(tracker);
		return NULL;
	}
	entry_prepare_blanks(tracker);
	return tracker;
}

void tracker_free(struct tracker *tracker)
{
	if (!tracker)
		return;
	pool_free(&tracker->entries);
	pool_free(&tracker->bios);
	pool_free(&tracker->parts);
	roster_free(&tracker->roster);
	publisher_free(&tracker->publisher);
	free(tracker->unplaced_remaps);
	free(tracker);
}

#define add_hook(tracker, listener, name)                                                          \
	do {                                                                                       \
		if ((listener)->name) {                                                            \
			(tracker)->name.list[(tracker)->name.count].call = (listener)->name;       \
			(tracker)->name.list[(tracker)->name.count++].arg = (listener)->arg;       \
		}                                                                                  \
	} while (0)

int tracker_listen(struct tracker *tracker, const struct tracker_listener *listener)
{
	if (tracker->listener_count == MAX_LISTENERS)
		return -ENOSPC;
	tracker->listener_count++;
	add_hook(tracker, listener, bio_queued);
	add_hook(tracker, listener, bio_ended);
	add_hook(tracker, listener, request_issued);
	add_hook(tracker, listener, request_requeued);
	add_hook(tracker, listener, request_ended);
	if (listener->event_tracked || listener->request_merged)
		tracker->sorter = *listener;
	if (listener->alarm) {
		tracker->alarms[tracker->alarm_count++] = *listener;
		tracker->next_alarm_ns = 0;
	}
	return 0;
}

static void end_in_flight(struct tracker *tracker, struct tracked_device *device)
{
	while (!list_is_empty(&device->by_age) && !tracker->failure) {
		struct entry *entry = entry_by_age(device->by_age.next);
		bool lost = tracker_suspects_lost(tracker, &entry->request);

		device->reissued += lost && entry->may_be_reissue;
		entry_end(tracker, entry, lost ? OUTCOME_LOST : OUTCOME_UNFINISHED);
	}
}

int tracker_finish(struct tracker *tracker)
{
	for (size_t i = 0; i < tracker->roster.device_count; i++)
		end_in_flight(tracker, tracker->roster.devices[i]);
	tracker_sync(tracker);
	orphans_conclude(tracker);
	if (!tracker->totals.events)
		warnings_add(tracker->options.warnings, "no-events",
			     "the trace holds no I/O: the device was idle, the page cache served "
			     "the reads or still holds the writes, another device was traced, or a "
			     "mask (-a) left "
			     "everything out");
	return tracker->failure;
}

int tracker_add_view(struct tracker *tracker, const struct view_ops *ops, void *view)
{
	return publisher_add_view(&tracker->publisher, ops, view);
}

const struct device_list *tracker_devices(const struct tracker *tracker)
{
	return &tracker->device_list;
}

const struct trace_totals *tracker_totals(const struct tracker *tracker)
{
	return &tracker->totals;
}

size_t tracker_device_count(const struct tracker *tracker)
{
	return tracker->roster.device_count;
}

const struct device *tracker_device(const struct tracker *tracker, size_t index)
{
	return &tracker->roster.devices[index]->device;
}

size_t tracker_process_count(const struct tracker *tracker)
{
	return tracker->roster.process_count;
}

const struct process *tracker_process(const struct tracker *tracker, size_t index)
{
	return tracker->roster.processes[index];
}

static const struct request *request_after(const struct device *device, const struct list *link)
{
	return link->next == &tracked_device(device)->by_age ? NULL
							     : &entry_by_age(link->next)->request;
}

const struct request *tracker_oldest(const struct device *device)
{
	return request_after(device, &tracked_device(device)->by_age);
}

const struct request *tracker_next_oldest(const struct request *request)
{
	return request_after(request->device, &container_of(request, struct entry, request)->age);
}
