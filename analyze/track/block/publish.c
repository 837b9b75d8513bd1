/* Copies what the tracker knows into records and snapshots. */
#include <stdlib.h>

#include "analyze/track/block/entry.h"

void publish_link(struct tracker *tracker, enum record_kind kind, uint64_t id, uint64_t other_id)
{
	struct request_link *link =
		publisher_add(&tracker->publisher, kind, tracker->now_ns, sizeof(*link));

	if (link)
		*link = (struct request_link){ id, other_id };
}

static bool awaits_flush(const struct request *request)
{
	return op_has_bios(request->op) && request->categories & (CATEGORY_FLUSH | CATEGORY_FUA) &&
	       (request->stage == STAGE_FLUSHING || request->issued_ns == TIME_ABSENT);
}

static void publish_flush_waiters(struct tracker *tracker, const struct request *flush)
{
	list_for_each(link, &tracked_device(flush->device)->by_age) {
		const struct request *waiter = &entry_by_age(link)->request;

		if (awaits_flush(waiter) && !tracker_suspects_lost(tracker, waiter))
			publish_link(tracker, RECORD_FLUSH_AWAITED, waiter->id, flush->id);
	}
}

void publish_ended(struct tracker *tracker, const struct request *request)
{
	struct {
		struct request request;
		struct {
			struct part part;
			struct bio bio;
		} parts[];
	} * copy;
	struct part **link;
	size_t count = 0;

	if (unlikely(request->op == OP_FLUSH) &&
	    publisher_wants(&tracker->publisher, RECORD_FLUSH_AWAITED))
		publish_flush_waiters(tracker, request);
	copy = publisher_add(&tracker->publisher, RECORD_REQUEST_ENDED, tracker->now_ns,
			     sizeof(*copy) + request->bios * sizeof(*copy->parts));
	if (!copy)
		return;
	copy->request = *request;
	link = &copy->request.parts;
	for (const struct part *part = request->parts; part; part = part->next, count++) {
		copy->parts[count].part = *part;
		copy->parts[count].bio = *part->bio;
		copy->parts[count].part.bio = &copy->parts[count].bio;
		*link = &copy->parts[count].part;
		link = &(*link)->next;
	}
}

void publish_event(struct tracker *tracker, const struct event *event,
		   const struct tracked_device *device)
{
	struct tracked_event *copy =
		publisher_add(&tracker->publisher, RECORD_EVENT, tracker->now_ns,
			      sizeof(*copy) + event->payload_bytes);

	if (!copy)
		return;
	*copy = (struct tracked_event){ *event, tracker->subject_id };
	copy->event.payload = (const uint8_t *)(copy + 1);
	if (event->payload_bytes)
		memcpy(copy + 1, event->payload, event->payload_bytes);
	if (copy->id)
		copy->depth = (struct depth){ device->device.queued, device->device.in_device };
}

void publish_snapshot(struct tracker *tracker)
{
	size_t device_count = tracker->roster.device_count;
	struct device_snapshot *devices = calloc(device_count + 1, sizeof(*devices));
	struct request *requests = malloc((pool_in_use(&tracker->entries) + 1) * sizeof(*requests));
	struct request *next = requests;

	for (size_t i = 0; devices && requests && i < device_count; i++) {
		const struct tracked_device *device = tracker->roster.devices[i];

		devices[i] = (struct device_snapshot){ &device->device,
						       next,
						       0,
						       { device->device.queued,
							 device->device.in_device } };
		list_for_each(link, &device->by_age) {
			*next = entry_by_age(link)->request;
			next->parts = NULL;
			next->seems_lost =
				tracker_suspects_lost(tracker, &entry_by_age(link)->request);
			next++;
			devices[i].count++;
		}
	}
	if (devices && requests)
		publisher_flush(&tracker->publisher,
				&(struct snapshot){ tracker->now_ns, devices, device_count });
	else
		tracker_check(tracker, -ENOMEM);
	free(devices);
	free(requests);
}
