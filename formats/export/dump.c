#include "formats/export/dump.h"

#include <errno.h>
#include <stdlib.h>

#include "formats/blktrace/encode.h"

/* A bio waits only moments for its request, so this many means that the trace omits the step. */
#define MAX_BIOS 65536
/* Only some events show that they came from text. After this many without a sign, none did. */
#define EVENTS_TO_TELL_TEXT 16384

struct device_marks {
	bool has_bios;
	bool has_requests;
};

static inline bool request_marks_want(const struct request_marks *marks, const struct event *event)
{
	return marks->events_since_text < EVENTS_TO_TELL_TEXT || event->flags & EVENT_FS_UNKNOWN;
}

static void request_marks_free(struct request_marks *marks)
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

/* Takes, in order, each event that is wanted. Adds CATEGORY_FS where the text left it unknown. */
static int request_marks_restore(struct request_marks *marks, struct event *event)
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

void dump_free(struct dump *dump)
{
	request_marks_free(&dump->marks);
}

static inline void put_record(struct output *output, const struct event *event, uint64_t time_ns)
{
	uint8_t *record = (uint8_t *)output_reserve(output, record_room(event));

	output->cursor = (char *)record_encode(record, event);
	RECORD_PUT(record, RECORD_AT_TIME, uint64_t, time_ns);
}

/* The note is restated for time zero, so that the dump still tells the time of day. */
static void put_clock(struct dump *dump)
{
	dump->clock.clock.wall_ns += dump->zero_ns - dump->clock.time_ns;
	put_record(dump->output, &dump->clock, 0);
}

void dump_start(struct dump *dump, uint64_t zero_ns)
{
	dump->started = true;
	dump->zero_ns = zero_ns;
	if (dump->clock_waits)
		put_clock(dump);
}

static void write_slow_path(struct dump *dump, struct event event)
{
	if (event.kind == EVENT_CLOCK) {
		dump->clock = event;
		dump->clock_waits = true;
		if (dump->started)
			put_clock(dump);
		return;
	}
	if (!dump->started && event_starts_clock(&event))
		dump_start(dump, event.time_ns);
	if (event_is_block(&event)) {
		event.flags &= ~EVENT_HAS_CGROUP;
		if (request_marks_want(&dump->marks, &event) &&
		    request_marks_restore(&dump->marks, &event))
			dump->output->failure = -ENOMEM;
	}
	put_record(dump->output, &event,
		   dump->started ? MAX(event.time_ns, dump->zero_ns) - dump->zero_ns : 0);
}

void dump_write(struct dump *dump, const struct event *events, size_t count)
{
	for (const struct event *event = events; event < events + count; event++) {
		if (likely(dump->started && event->time_ns >= dump->zero_ns &&
			   !(event->flags & EVENT_HAS_CGROUP) &&
			   !request_marks_want(&dump->marks, event)))
			put_record(dump->output, event, event->time_ns - dump->zero_ns);
		else
			write_slow_path(dump, *event);
	}
}
