#include "formats/export/request_marks.h"

#include <errno.h>
#include <stdlib.h>

#include "base/record_map.h"

/* A bio waits only moments for its request, so this many means that the trace omits the step. */
#define MAX_BIOS 65536

struct device_marks {
	bool has_bios;
	bool has_requests;
};

void request_marks_free(struct request_marks *marks)
{
	map_free(&marks->devices, free);
	map_free(&marks->bios, free);
}

/* An X gives only 32 bits of the remainder's sector. */
static uint64_t bio_key(uint32_t device, uint64_t sector)
{
	return (uint64_t)device << 32 | (uint32_t)sector;
}

static int add_bio(struct request_marks *marks, uint64_t key)
{
	uint32_t *count;

	if (marks->bios.count >= MAX_BIOS)
		map_free(&marks->bios, free);
	count = map_get_or_add(&marks->bios, key, sizeof(*count));
	if (!count)
		return -ENOMEM;
	++*count;
	return 0;
}

static bool take_bio(struct request_marks *marks, uint64_t key)
{
	uint32_t *count = map_get(&marks->bios, key);
	bool found = count;

	if (found && !--*count)
		free(map_remove(&marks->bios, key));
	return found;
}

int request_marks_restore(struct request_marks *marks, struct event *event)
{
	struct device_marks *device =
		map_get_or_add(&marks->devices, event->device, sizeof(*device));
	uint64_t key = bio_key(event->device, event->block.sector);
	bool is_of_request = false;

	if (!device)
		return -ENOMEM;
	marks->events_since_text =
		event->flags & EVENT_FS_UNKNOWN ? 0 : marks->events_since_text + 1;
	device->has_requests |= event->kind == EVENT_GET_REQUEST || event->categories & CATEGORY_FS;
	switch (event->kind) {
	case EVENT_QUEUE:
		device->has_bios = true;
		return add_bio(marks, key);
	case EVENT_SPLIT:
		return add_bio(marks, bio_key(event->device, event_payload_number(event)));
	case EVENT_GET_REQUEST:
	case EVENT_FRONT_MERGE:
		take_bio(marks, key);
		break;
	case EVENT_BACK_MERGE:
		is_of_request = !take_bio(marks, key) && device->has_bios;
		break;
	case EVENT_COMPLETE:
		is_of_request = device->has_requests;
		if (!is_of_request)
			take_bio(marks, key);
		break;
	default:
		break;
	}
	if (is_of_request && event->flags & EVENT_FS_UNKNOWN)
		event->categories |= CATEGORY_FS;
	return 0;
}
