/*
 * Events in no sensible order, on so few sectors that they keep matching. The books must balance.
 */
#include <stdlib.h>

#include "analyze/track/block/tracker.h"
#include "base/units.h"
#include "tests/unit/harness.h"
#include "tests/unit/track/simulator.h"

#define EVENTS 400

struct books {
	uint64_t random;
	uint64_t bios_queued, bios_ended;
	struct warnings warnings;
	struct event events[EVENTS];
	uint8_t payloads[EVENTS][REMAP_PAYLOAD_BYTES];
};

#define PICK(books, ...)                                                                           \
	(((const uint64_t[]){ __VA_ARGS__ })[random_between(                                       \
		&(books)->random, 0, ARRAY_SIZE(((const uint64_t[]){ __VA_ARGS__ })) - 1)])

static uint32_t pick_device(struct books *books)
{
	return PICK(books, 8 << 20, 8 << 20, 8 << 20, 8 << 20 | 1, 253 << 20);
}

static void invent(struct books *books, size_t index)
{
	struct event *event = &books->events[index];

	*event = index ? event[-1] : (struct event){ 0 };
	if (!index || PICK(books, 0, 1)) {
		event->device = pick_device(books);
		event->block.sector = 8 * random_between(&books->random, 0, 7);
		event->block.bytes = PICK(books, 0, 4096, 4096, 8192, 12288, 32768);
		event->categories =
			PICK(books, CATEGORY_WRITE, CATEGORY_WRITE, CATEGORY_WRITE, CATEGORY_READ,
			     CATEGORY_WRITE | CATEGORY_DISCARD) |
			PICK(books, 0, 0, 0, 0, CATEGORY_FLUSH, CATEGORY_FUA, CATEGORY_PC);
		event->pid = event->cpu = PICK(books, 0, 1);
	}
	event->time_ns += PICK(books, 0, 1, NS_PER_US, NS_PER_US, NS_PER_MS, 40 * NS_PER_MS) *
			  (PICK(books, 0, 0, 0, 0, 0, 0, 0, 99) + 1);
	event->kind = PICK(books, EVENT_QUEUE, EVENT_QUEUE, EVENT_QUEUE, EVENT_GET_REQUEST,
			   EVENT_GET_REQUEST, EVENT_BACK_MERGE, EVENT_FRONT_MERGE, EVENT_INSERT,
			   EVENT_ISSUE, EVENT_REQUEUE, EVENT_COMPLETE, EVENT_COMPLETE, EVENT_SPLIT,
			   EVENT_REMAP);
	event->categories = (event->categories & ~CATEGORY_FS) |
			    (event->kind >= EVENT_REQUEUE ? PICK(books, 0, CATEGORY_FS, CATEGORY_FS)
							  : PICK(books, 0, 0, 0, CATEGORY_FS));
	event->flags = EVENT_SEQUENCE_MADE_UP | PICK(books, 0, 0, 0, EVENT_FS_UNKNOWN);
	event->block.error = PICK(books, 0, 0, 0, 0, 1) ? -EIO : 0;
	event->payload = books->payloads[index];
	event->payload_bytes = REMAP_PAYLOAD_BYTES;
	if (event->kind == EVENT_SPLIT)
		store_be64(books->payloads[index], event->block.sector + PICK(books, 0, 8, 16));
	else
		remap_store(books->payloads[index],
			    (struct remap){ pick_device(books), event->device,
					    PICK(books, 0, 8, event->block.sector) });
}

static int bio_queued(void *arg, const struct bio *bio)
{
	assert_true(bio->queued_ns >= 0);
	((struct books *)arg)->bios_queued++;
	return 0;
}

static int bio_ended(void *arg, const struct bio *bio)
{
	assert_true(bio->ended_ns >= bio->queued_ns);
	((struct books *)arg)->bios_ended++;
	return 0;
}

static int request_ended(void *arg, const struct request *request)
{
	(void)arg;
	assert_true(MIN(MIN(request->total_ns, request->queue_ns),
			MIN(request->service_ns, request->flush_ns)) >= TIME_ABSENT);
	if (request->queue_ns != TIME_ABSENT)
		assert_int_equal(request->queue_ns + MAX(request->service_ns, 0) +
					 MAX(request->flush_ns, 0),
				 request->total_ns);
	return 0;
}

static void every_bio_ends_once_and_no_time_is_negative(void **state)
{
	const char *wanted = getenv("HISTORIES");
	uint64_t count = wanted ? strtoull(wanted, NULL, 10) : 1000;
	static struct books books;

	(void)state;
	for (uint64_t seed = 1; seed <= count; seed++) {
		struct tracker *tracker = tracker_create(
			&(struct tracker_options){ &books.warnings, seed % 4 ? 0 : 16 });
		struct error error = { 0 };

		books.random = seed;
		books.warnings.count = 0;
		for (size_t i = 0; i < EVENTS; i++)
			invent(&books, i);
		assert_int_equal(tracker_listen(tracker,
						&(struct tracker_listener){
							&books, bio_queued, bio_ended,
							.request_ended = request_ended }),
				 0);
		assert_int_equal(tracker_feed(tracker, books.events, EVENTS, &error), 0);
		assert_int_equal(tracker_finish(tracker), 0);
		assert_int_equal(books.bios_ended, books.bios_queued);
		for (size_t i = 0; i < tracker_device_count(tracker); i++)
			assert_int_equal(tracker_device(tracker, i)->queued +
						 tracker_device(tracker, i)->in_device,
					 0);
		tracker_free(tracker);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(
		every_bio_ends_once_and_no_time_is_negative) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
