/*
 * Events in no sensible order, on so few sectors that they keep matching. The counts must still
 * agree.
 */
#include <stdlib.h>

#include "analyze/track/dispatcher.h"
#include "base/units.h"
#include "tests/unit/harness.h"
#include "tests/unit/track/simulator.h"

#define EVENTS 400

struct trial {
	uint64_t random;
	bool is_finished;
	uint64_t bios_queued, bios_ended;
	struct warnings warnings;
	struct event events[EVENTS];
	uint8_t payloads[EVENTS][REMAP_PAYLOAD_BYTES];
};

#define PICK(trial, ...)                                                                           \
	(((const uint64_t[]){ __VA_ARGS__ })[random_between(                                       \
		&(trial)->random, 0, ARRAY_SIZE(((const uint64_t[]){ __VA_ARGS__ })) - 1)])

static uint32_t pick_device(struct trial *trial)
{
	return PICK(trial, 8 << 20, 8 << 20, 8 << 20, 8 << 20 | 1, 253 << 20);
}

static void invent(struct trial *trial, size_t index)
{
	struct event *event = &trial->events[index];

	*event = index ? event[-1] : (struct event){ 0 };
	if (!index || PICK(trial, 0, 1)) {
		event->device = pick_device(trial);
		event->block.sector = 8 * random_between(&trial->random, 0, 7);
		event->block.bytes = PICK(trial, 0, 4096, 4096, 8192, 12288, 32768);
		event->categories =
			PICK(trial, CATEGORY_WRITE, CATEGORY_WRITE, CATEGORY_WRITE, CATEGORY_READ,
			     CATEGORY_WRITE | CATEGORY_DISCARD) |
			PICK(trial, 0, 0, 0, 0, CATEGORY_FLUSH, CATEGORY_FUA, CATEGORY_PC);
		event->pid = event->cpu = PICK(trial, 0, 1);
	}
	event->time_ns += PICK(trial, 0, 1, NS_PER_US, NS_PER_US, NS_PER_MS, 40 * NS_PER_MS) *
			  (PICK(trial, 0, 0, 0, 0, 0, 0, 0, 99) + 1);
	event->kind = PICK(trial, EVENT_QUEUE, EVENT_QUEUE, EVENT_QUEUE, EVENT_GET_REQUEST,
			   EVENT_GET_REQUEST, EVENT_BACK_MERGE, EVENT_FRONT_MERGE, EVENT_INSERT,
			   EVENT_ISSUE, EVENT_REQUEUE, EVENT_COMPLETE, EVENT_COMPLETE, EVENT_SPLIT,
			   EVENT_REMAP);
	event->categories = (event->categories & ~CATEGORY_FS) |
			    (event->kind == EVENT_COMPLETE ? CATEGORY_COMPLETE : 0) |
			    (event->kind >= EVENT_REQUEUE ? PICK(trial, 0, CATEGORY_FS, CATEGORY_FS)
							  : PICK(trial, 0, 0, 0, CATEGORY_FS));
	event->flags = EVENT_SEQUENCE_MADE_UP | PICK(trial, 0, 0, 0, EVENT_FS_UNKNOWN);
	event->block.error = PICK(trial, 0, 0, 0, 0, 1) ? -EIO : 0;
	event->payload = trial->payloads[index];
	event->payload_bytes = REMAP_PAYLOAD_BYTES;
	if (event->kind == EVENT_SPLIT)
		store_be64(trial->payloads[index], event->block.sector + PICK(trial, 0, 8, 16));
	else
		remap_store(trial->payloads[index],
			    (struct remap){ pick_device(trial), event->device,
					    PICK(trial, 0, 8, event->block.sector) });
}

static int bio_queued(void *arg, const struct bio *bio)
{
	assert_true(bio->queued_ns >= 0);
	((struct trial *)arg)->bios_queued++;
	return 0;
}

static int bio_ended(void *arg, const struct bio *bio)
{
	assert_true(bio->ended_ns >= bio->queued_ns);
	((struct trial *)arg)->bios_ended++;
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

static int64_t snapshot_due_ns(const void *arg)
{
	return ((const struct trial *)arg)->is_finished ? 0 : INT64_MAX;
}

static int check_nothing_is_left(void *arg, const struct snapshot *snapshot)
{
	((struct trial *)arg)->is_finished = false;
	for (size_t i = 0; i < snapshot->device_count; i++) {
		const struct device_snapshot *device = &snapshot->devices[i];

		assert_true(!device->count && !device->depth.queued && !device->depth.in_device);
	}
	return 0;
}

static int consume(void *arg, const struct batch *batch)
{
	return batch_visit(batch, arg,
			   (struct record_handlers){ bio_queued, bio_ended,
						     .request_ended = request_ended,
						     .in_flight = check_nothing_is_left });
}

static const struct view_ops ops = { RECORD_BIT(BIO_QUEUED) | RECORD_BIT(BIO_ENDED) |
					     RECORD_BIT(REQUEST_ENDED),
				     consume, snapshot_due_ns };

static void every_bio_ends_once_and_no_time_is_negative(void **state)
{
	const char *wanted = getenv("HISTORIES");
	uint64_t count = wanted ? strtoull(wanted, NULL, 10) : 1000;
	static struct trial trial;

	(void)state;
	for (uint64_t seed = 1; seed <= count; seed++) {
		struct dispatcher *dispatcher = dispatcher_create(
			&(struct dispatcher_options){ &trial.warnings, seed % 4 ? 0 : 16 });
		struct error error = { 0 };

		trial.random = seed;
		trial.warnings.count = 0;
		for (size_t i = 0; i < EVENTS; i++)
			invent(&trial, i);
		assert_int_equal(dispatcher_add_view(dispatcher, &ops, &trial), 0);
		assert_int_equal(dispatcher_feed(dispatcher, trial.events, EVENTS, &error), 0);
		assert_int_equal(dispatcher_finish(dispatcher), 0);
		assert_int_equal(trial.bios_ended, trial.bios_queued);
		trial.is_finished = true;
		assert_true(!dispatcher_snapshot(dispatcher) && !trial.is_finished);
		dispatcher_free(dispatcher);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(
		every_bio_ends_once_and_no_time_is_negative) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
