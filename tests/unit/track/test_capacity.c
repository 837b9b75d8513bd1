/* Very many requests in flight. tests/bench measures that the time for them stays linear. */
#include "analyze/track/dispatcher.h"
#include "tests/unit/harness.h"

#define MANY 100000

struct bench {
	struct dispatcher *dispatcher;
	struct warnings warnings;
	uint64_t now_ns;
	uint64_t ended[OUTCOME_LOST + 1];
	int64_t total_ns;
	uint64_t last_sector;
};

static int request_ended(void *arg, const struct request *request)
{
	struct bench *bench = arg;

	bench->ended[request->outcome]++;
	bench->last_sector = request->sector;
	bench->total_ns += MAX(request->total_ns, 0);
	return 0;
}

static int consume(void *arg, const struct batch *batch)
{
	return batch_visit(batch, arg, (struct record_handlers){ .request_ended = request_ended });
}

static const struct view_ops ops = { RECORD_BIT(REQUEST_ENDED), consume };

static void start(struct bench *bench, size_t cap)
{
	*bench = (struct bench){ 0 };
	bench->dispatcher =
		dispatcher_create(&(struct dispatcher_options){ &bench->warnings, cap });
	assert_int_equal(dispatcher_add_view(bench->dispatcher, &ops, bench), 0);
}

/* One event a nanosecond. */
static int feed(struct bench *bench, int action, uint32_t device, uint64_t sector,
		struct error *error)
{
	const struct event event = { .time_ns = bench->now_ns++,
				     .block.sector = sector,
				     .block.bytes = 4096,
				     .device = device,
				     .kind = action,
				     .categories =
					     CATEGORY_READ |
					     (action == EVENT_COMPLETE ? CATEGORY_COMPLETE : 0) |
					     (action >= EVENT_ISSUE ? CATEGORY_FS : 0),
				     .flags = EVENT_SEQUENCE_MADE_UP };

	return dispatcher_feed(bench->dispatcher, &event, 1, error);
}

static void feed_many(struct bench *bench, int action, uint64_t count, uint64_t stride)
{
	struct error error = { 0 };

	for (uint64_t i = 0; i < count; i++)
		assert_int_equal(feed(bench, action, 1, i * stride, &error), 0);
}

static void finish(struct bench *bench)
{
	assert_int_equal(dispatcher_finish(bench->dispatcher), 0);
	dispatcher_free(bench->dispatcher);
}

static void check_all_in_flight_together(uint64_t count, uint64_t stride)
{
	const int actions[] = { EVENT_QUEUE, EVENT_GET_REQUEST, EVENT_INSERT, EVENT_ISSUE,
				EVENT_COMPLETE };
	struct bench bench;

	start(&bench, 0);
	for (size_t i = 0; i < ARRAY_SIZE(actions); i++)
		feed_many(&bench, actions[i], count, stride);
	finish(&bench);
	assert_int_equal(bench.ended[OUTCOME_COMPLETED], count);
	assert_int_equal(bench.total_ns, count * 4 * count);
	assert_int_equal(bench.warnings.count, 0);
}

static void many_at_one_sector(void **state)
{
	(void)state;
	check_all_in_flight_together(MANY, 0);
}

static void a_million_at_many_sectors(void **state)
{
	(void)state;
	check_all_in_flight_together(10 * (uint64_t)MANY, 64);
}

static void the_cap_pushes_out_the_oldest_and_counts_them(void **state)
{
	struct bench bench;

	(void)state;
	start(&bench, 1000);
	feed_many(&bench, EVENT_QUEUE, 2500, 64);
	assert_int_equal(bench.ended[OUTCOME_LOST], 1500);
	assert_int_equal(bench.last_sector, 1499 * 64);
	finish(&bench);
	assert_int_equal(bench.ended[OUTCOME_LOST], 1500);
	assert_int_equal(bench.ended[OUTCOME_UNFINISHED], 1000);
	assert_true(warnings_have(&bench.warnings, "too-many-in-flight"));
	assert_non_null(strstr(bench.warnings.list[0].message, "the oldest 1500 "));
}

static void issues_that_were_never_going_to_end_are_not_lost(void **state)
{
	struct bench bench;

	(void)state;
	start(&bench, 1000);
	feed_many(&bench, EVENT_ISSUE, 2500, 64);
	finish(&bench);
	assert_int_equal(bench.ended[OUTCOME_UNFINISHED], 2500);
	assert_int_equal(bench.warnings.count, 0);
}

static void too_many_devices_are_refused(void **state)
{
	struct error error = { 0 };
	struct bench bench;

	(void)state;
	start(&bench, 0);
	for (uint32_t device = 0; device < MAX_TRACE_DEVICES; device++)
		assert_int_equal(feed(&bench, EVENT_PLUG, device, 0, &error), 0);
	assert_int_equal(feed(&bench, EVENT_PLUG, MAX_TRACE_DEVICES, 0, &error), -E2BIG);
	assert_non_null(strstr(error.message, "16384 devices"));
	dispatcher_free(bench.dispatcher);
}

static void too_many_processes_are_refused(void **state)
{
	struct event note = { .kind = EVENT_PROCESS,
			      .categories = CATEGORY_NOTIFY,
			      .payload = (const uint8_t *)"dd",
			      .payload_bytes = 3 };
	struct error error = { 0 };
	struct bench bench;

	(void)state;
	start(&bench, 0);
	for (note.pid = 1; note.pid <= MAX_TRACE_PROCESSES; note.pid++)
		assert_int_equal(dispatcher_feed(bench.dispatcher, &note, 1, &error), 0);
	assert_int_equal(dispatcher_feed(bench.dispatcher, &note, 1, &error), -E2BIG);
	assert_non_null(strstr(error.message, "4194304 processes"));
	dispatcher_free(bench.dispatcher);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(many_at_one_sector),
		cmocka_unit_test(a_million_at_many_sectors),
		cmocka_unit_test(the_cap_pushes_out_the_oldest_and_counts_them),
		cmocka_unit_test(issues_that_were_never_going_to_end_are_not_lost),
		cmocka_unit_test(too_many_devices_are_refused),
		cmocka_unit_test(too_many_processes_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
