#include "tests/unit/harness.h"

#include "base/units.h"
#include "capture/flight/ring.h"
#include "capture/flight/trigger.h"

#define ZERO_NS (1000 * NS_PER_S)
#define AT_MS(ms) (ZERO_NS + (ms)*NS_PER_MS)

static void add(struct ring *ring, struct event event)
{
	uint8_t record[2 * RECORD_ROOM_BYTES];

	record_encode(record, &event);
	assert_int_equal(ring_add(ring, record), 0);
}

static int expect_next_time(void *arg, const uint8_t *record)
{
	uint64_t *time_ns = arg;

	assert_int_equal(raw_record_time(record), (*time_ns)++);
	return 0;
}

static void test_a_snapshot_outlasts_later_records(void **state)
{
	static struct ring ring = { 4 * CHUNK_BYTES };
	static struct ring_snapshot snapshot;
	uint64_t time_ns = 0, first_ns;

	(void)state;
	add(&ring, (struct event){ .kind = EVENT_PROCESS,
				   .pid = 7,
				   .payload = (const uint8_t *)"db",
				   .payload_bytes = 2 });
	while (time_ns < 20000)
		add(&ring, (struct event){ ++time_ns, .kind = EVENT_QUEUE });
	ring_take_snapshot(&ring, &snapshot);
	while (time_ns < 40000)
		add(&ring, (struct event){ ++time_ns, .kind = EVENT_QUEUE });
	assert_int_equal(ring.count, 4);
	ring_free(&ring);

	time_ns = first_ns = raw_record_time(snapshot.oldest->records);
	ring_snapshot_walk(&snapshot, expect_next_time, &time_ns);
	assert_int_equal(time_ns, 20001);
	assert_in_range((time_ns - first_ns) * RECORD_HEADER_BYTES, 3 * CHUNK_BYTES,
			4 * CHUNK_BYTES);
	assert_string_equal((const char *)snapshot.names[7].name, "db");
	ring_snapshot_free(&snapshot);
}

static struct target disk = { 1, 1, .name = "sda" };
static const struct targets targets = { .list = &disk, .count = 1 };

static void feed(struct trigger *trigger, int ms, enum event_kind action, uint64_t sector, int code)
{
	struct event event = { AT_MS(ms),           .block.sector = sector,
			       .block.bytes = 4096, .categories = CATEGORY_READ,
			       .device = 1,         .block.error = (int16_t)-code,
			       .kind = action };
	struct error error;

	if (action == EVENT_ISSUE || action == EVENT_COMPLETE)
		event.categories |= CATEGORY_FS;
	assert_int_equal(trigger_feed(trigger, &event, &error), 0);
}

static void issue(struct trigger *trigger, int ms, uint64_t sector)
{
	feed(trigger, ms, EVENT_QUEUE, sector, 0);
	feed(trigger, ms, EVENT_GET_REQUEST, sector, 0);
	feed(trigger, ms, EVENT_ISSUE, sector, 0);
}

static void test_a_slow_request_triggers_when_it_passed_the_limit(void **state)
{
	struct trigger *trigger =
		trigger_create(&(struct trigger_options){ &targets, 100 * NS_PER_MS });
	const struct incident *incident = trigger_incident(trigger);

	(void)state;
	issue(trigger, 0, 8);
	feed(trigger, 99, EVENT_COMPLETE, 8, EIO);
	assert_null(incident->reason);
	issue(trigger, 200, 16);
	feed(trigger, 350, EVENT_COMPLETE, 16, 0);
	assert_string_equal(incident->description, "a read on sda took 150 ms");
	assert_int_equal(incident->time_ns, AT_MS(300));
	trigger_free(trigger);
}

static void test_a_hang_triggers_once(void **state)
{
	struct trigger *trigger =
		trigger_create(&(struct trigger_options){ &targets, 100 * NS_PER_MS });
	const struct incident *incident = trigger_incident(trigger);

	(void)state;
	issue(trigger, 0, 8);
	trigger_advance(trigger, AT_MS(99));
	assert_null(incident->reason);
	trigger_advance(trigger, AT_MS(120));
	assert_string_equal(incident->reason, "latency");
	trigger_arm(trigger, AT_MS(500));
	trigger_advance(trigger, AT_MS(900));
	feed(trigger, 1000, EVENT_COMPLETE, 8, 0);
	assert_null(incident->reason);
	trigger_free(trigger);
}

static void test_a_lost_completion_is_no_hang(void **state)
{
	struct trigger *trigger =
		trigger_create(&(struct trigger_options){ &targets, 500 * NS_PER_MS });

	(void)state;
	issue(trigger, 0, 8);
	feed(trigger, 1, EVENT_COMPLETE, 8, 0);
	issue(trigger, 2, 16);
	feed(trigger, 50, EVENT_LOST, 10, 0);
	trigger_advance(trigger, AT_MS(5000));
	assert_null(trigger_incident(trigger)->reason);
	trigger_free(trigger);
}

static void test_an_error_triggers_unless_it_says_try_again(void **state)
{
	struct trigger *trigger = trigger_create(&(struct trigger_options){ &targets, 0, true });
	const struct incident *incident = trigger_incident(trigger);

	(void)state;
	issue(trigger, 0, 8);
	feed(trigger, 9000, EVENT_COMPLETE, 8, EAGAIN);
	assert_null(incident->reason);
	issue(trigger, 9001, 8);
	feed(trigger, 9002, EVENT_COMPLETE, 8, EIO);
	assert_string_equal(incident->reason, "error");
	trigger_free(trigger);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_snapshot_outlasts_later_records),
		cmocka_unit_test(test_a_slow_request_triggers_when_it_passed_the_limit),
		cmocka_unit_test(test_a_hang_triggers_once),
		cmocka_unit_test(test_a_lost_completion_is_no_hang),
		cmocka_unit_test(test_an_error_triggers_unless_it_says_try_again),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
