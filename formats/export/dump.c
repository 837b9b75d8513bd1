#include "formats/export/dump.h"

#include "formats/blktrace/encode.h"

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

static void write_with_care(struct dump *dump, struct event event)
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
			write_with_care(dump, *event);
	}
}
