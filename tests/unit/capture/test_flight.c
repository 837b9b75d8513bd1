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
	if (event.kind == EVENT_COMPLETE)
		event.categories |= CATEGORY_COMPLETE;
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
	struct trouble *trouble = trigger_trouble(trigger);

	(void)state;
	issue(trigger, 0, 8);
	feed(trigger, 99, EVENT_COMPLETE, 8, EIO);
	assert_null(trouble->reason);
	issue(trigger, 200, 16);
	feed(trigger, 350, EVENT_COMPLETE, 16, 0);
	assert_string_equal(trouble->description, "a read on sda took 150 ms");
	assert_int_equal(trouble->first_ns, AT_MS(300));
	trigger_free(trigger);
}

static void test_a_hang_is_trouble_until_it_ends_or_is_too_old(void **state)
{
	struct trigger *trigger =
		trigger_create(&(struct trigger_options){ &targets, 100 * NS_PER_MS });
	struct trouble *trouble = trigger_trouble(trigger);

	(void)state;
	issue(trigger, 0, 8);
	trigger_advance(trigger, AT_MS(99));
	assert_null(trouble->reason);
	trigger_advance(trigger, AT_MS(120));
	assert_string_equal(trouble->reason, "latency");
	assert_true(trigger_sees_hang(trigger));
	trigger_advance(trigger, AT_MS(900));
	assert_int_equal(trouble->first_ns, AT_MS(100));
	assert_int_equal(trouble->last_ns, AT_MS(900));
	trouble->reason = NULL;
	trigger_advance(trigger, AT_MS(700000));
	assert_true(!trouble->reason && trigger_sees_hang(trigger));
	feed(trigger, 800000, EVENT_COMPLETE, 8, 0);
	assert_int_equal(trouble->first_ns, AT_MS(800000));
	assert_false(trigger_sees_hang(trigger));
	trigger_free(trigger);
}

/*
 * Steps through the seconds as the recorder does, with --after 5s and a limit of 1 s. In `seconds`,
 * 't' is trouble and 'h' a hang that is too old to count. Returns what happened in each.
 */
static const char *play(const char *seconds)
{
	static char outcome[64];
	struct incident incident = { 5 * NS_PER_S, NS_PER_S };
	size_t i;

	for (i = 0; seconds[i]; i++) {
		uint64_t now_ns = (100 + i) * NS_PER_S, due_ns;
		enum dump_kind kind;

		outcome[i] = '.';
		if (seconds[i] == 't')
			incident_add(&incident, &(struct trouble){ "latency", now_ns, now_ns });
		kind = incident_next_dump(&incident, &due_ns);
		if (kind && now_ns >= due_ns && !(kind == DUMP_END && seconds[i] == 'h')) {
			outcome[i] = kind == DUMP_START ? 'S' : 'E';
			incident_count_dump(&incident, now_ns);
		}
		if (incident_close(&incident, now_ns, seconds[i] == 'h') && outcome[i] == '.')
			outcome[i] = 'a';
	}
	outcome[i] = '\0';
	return outcome;
}

static void test_an_incident_gives_at_most_two_dumps_and_then_rearms(void **state)
{
	(void)state;
	assert_string_equal(play("tt......t......."), ".....S.a.....Sa.");
	assert_string_equal(play("tttttttttttttttt.......t......"),
			    ".....S...............E......Sa");
	assert_string_equal(play("t....t......."), ".....S.....E.");
	assert_string_equal(play("t..t..t..t..t..t......."), ".....S...............E.");
	assert_string_equal(play("tttttttthhhhhhhht......"), ".....S.......a.......Sa");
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
	assert_null(trigger_trouble(trigger)->reason);
	trigger_free(trigger);
}

static void test_an_error_triggers_unless_it_says_try_again(void **state)
{
	struct trigger *trigger = trigger_create(&(struct trigger_options){ &targets, 0, true });
	struct trouble *trouble = trigger_trouble(trigger);

	(void)state;
	issue(trigger, 0, 8);
	feed(trigger, 9000, EVENT_COMPLETE, 8, EAGAIN);
	assert_null(trouble->reason);
	issue(trigger, 9001, 8);
	feed(trigger, 9002, EVENT_COMPLETE, 8, EIO);
	assert_string_equal(trouble->reason, "error");
	trigger_free(trigger);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_snapshot_outlasts_later_records),
		cmocka_unit_test(test_a_slow_request_triggers_when_it_passed_the_limit),
		cmocka_unit_test(test_a_hang_is_trouble_until_it_ends_or_is_too_old),
		cmocka_unit_test(test_an_incident_gives_at_most_two_dumps_and_then_rearms),
		cmocka_unit_test(test_a_lost_completion_is_no_hang),
		cmocka_unit_test(test_an_error_triggers_unless_it_says_try_again),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
