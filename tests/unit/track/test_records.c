/* What views are promised about batches and snapshots. */
#include "analyze/track/dispatcher.h"
#include "tests/unit/harness.h"

#define MAX_EVENTS 4096

struct trial {
	struct dispatcher *dispatcher;
	struct warnings warnings;
	struct event events[MAX_EVENTS];
	size_t event_count;
	int64_t due_ns;
	int failure;
	struct request ended[4];
	bool saw_requeue[4];
	size_t ended_count, part_count;
	int64_t snapshot_ns;
	size_t ended_before_snapshot;
	struct request oldest;
	struct device_snapshot device;
};

static int request_ended(void *arg, const struct request *request)
{
	struct trial *trial = arg;

	for (const struct part *part = request->parts; part; part = part->next)
		trial->part_count += part->bio->sector == part->sector;
	trial->saw_requeue[trial->ended_count] = device_saw(request->device, EVENT_REQUEUE);
	trial->ended[trial->ended_count++] = *request;
	return trial->failure;
}

static int take_snapshot(void *arg, const struct snapshot *snapshot)
{
	struct trial *trial = arg;

	trial->snapshot_ns = snapshot->time_ns;
	trial->ended_before_snapshot = trial->ended_count;
	trial->device = snapshot->devices[0];
	trial->oldest = trial->device.requests[0];
	trial->due_ns = INT64_MAX;
	return 0;
}

static int consume(void *arg, const struct batch *batch)
{
	return batch_visit(batch, arg,
			   (struct record_handlers){ .request_ended = request_ended,
						     .in_flight = take_snapshot });
}

static int64_t snapshot_due_ns(const void *arg)
{
	return ((const struct trial *)arg)->due_ns;
}

static int set_up(void **state)
{
	static const struct view_ops ops = { RECORD_BIT(REQUEST_ENDED), consume, snapshot_due_ns };
	struct trial *trial = *state = test_calloc(1, sizeof(*trial));

	trial->due_ns = INT64_MAX;
	trial->dispatcher = dispatcher_create(&(struct dispatcher_options){ &trial->warnings });
	return dispatcher_add_view(trial->dispatcher, &ops, trial);
}

static int tear_down(void **state)
{
	dispatcher_free(((struct trial *)*state)->dispatcher);
	test_free(*state);
	return 0;
}

static void add(struct trial *trial, uint64_t time_ns, int kind, uint64_t sector, uint32_t sectors)
{
	bool of_request = kind == EVENT_ISSUE || kind == EVENT_REQUEUE || kind == EVENT_COMPLETE;

	trial->events[trial->event_count++] = (struct event){
		.time_ns = time_ns,
		.block = { sector, sectors * 512 },
		.categories = CATEGORY_READ | (kind == EVENT_COMPLETE ? CATEGORY_COMPLETE : 0) |
			      (of_request ? CATEGORY_FS : 0),
		.kind = kind,
		.flags = EVENT_SEQUENCE_MADE_UP,
	};
}

static void add_issued(struct trial *trial, uint64_t time_ns, uint64_t sector)
{
	add(trial, time_ns, EVENT_QUEUE, sector, 8);
	add(trial, time_ns + 1, EVENT_GET_REQUEST, sector, 8);
	add(trial, time_ns + 2, EVENT_ISSUE, sector, 8);
}

static int run(struct trial *trial)
{
	struct error error = { 0 };

	return dispatcher_feed(trial->dispatcher, trial->events, trial->event_count, &error)
		       ?: dispatcher_finish(trial->dispatcher);
}

static void an_unknown_side_event_is_no_damage(void **state)
{
	struct trial *trial = *state;
	const struct trace_totals *totals = dispatcher_totals(trial->dispatcher);

	add_issued(trial, 1000, 8);
	add(trial, 1005, UINT8_MAX, 8, 8);
	add(trial, 1010, EVENT_COMPLETE, 8, 8);
	assert_int_equal(run(trial), 0);
	assert_int_equal(totals->zero_ns, 1000);
	assert_int_equal(totals->duration_ns, 10);
	assert_int_equal(totals->events, 4);
	assert_int_equal(trial->ended[0].total_ns, 10);
	assert_int_equal(trial->warnings.count, 0);
}

static void a_snapshot_comes_before_the_first_event_at_its_time(void **state)
{
	struct trial *trial = *state;

	trial->due_ns = 25;
	add_issued(trial, 0, 8);
	add_issued(trial, 10, 80);
	add(trial, 20, EVENT_COMPLETE, 8, 8);
	add(trial, 30, EVENT_COMPLETE, 80, 8);
	assert_int_equal(run(trial), 0);
	assert_int_equal(trial->snapshot_ns, 30);
	assert_int_equal(trial->ended_before_snapshot, 1);
	assert_int_equal(trial->device.count, 1);
	assert_int_equal(trial->device.depth.in_device, 1);
	assert_int_equal(trial->oldest.sector, 80);
	assert_int_equal(trial->oldest.stage, STAGE_IN_DEVICE);
}

static void a_device_is_seen_as_it_was_at_the_record(void **state)
{
	struct trial *trial = *state;

	add_issued(trial, 0, 8);
	add(trial, 5, EVENT_COMPLETE, 8, 8);
	add_issued(trial, 10, 80);
	add(trial, 20, EVENT_REQUEUE, 80, 8);
	assert_int_equal(run(trial), 0);
	assert_int_equal(trial->ended_count, 2);
	assert_false(trial->saw_requeue[0]);
	assert_true(trial->saw_requeue[1]);
}

static void a_request_larger_than_a_batch_keeps_every_bio(void **state)
{
	struct trial *trial = *state;
	const uint32_t bios = 2000;

	for (uint64_t i = 0; i < bios; i++) {
		add(trial, i, EVENT_QUEUE, 8 * i, 8);
		add(trial, i, i ? EVENT_BACK_MERGE : EVENT_GET_REQUEST, 8 * i, 8);
	}
	add(trial, bios, EVENT_ISSUE, 0, 8 * bios);
	add(trial, bios, EVENT_COMPLETE, 0, 8 * bios);
	assert_int_equal(run(trial), 0);
	assert_int_equal(trial->ended_count, 1);
	assert_int_equal(trial->part_count, bios);
}

static void a_failing_view_ends_the_pass(void **state)
{
	struct trial *trial = *state;

	trial->failure = -EPIPE;
	add_issued(trial, 0, 8);
	add(trial, 5, EVENT_COMPLETE, 8, 8);
	add_issued(trial, 10, 80);
	assert_int_equal(run(trial), -EPIPE);
	assert_int_equal(dispatcher_finish(trial->dispatcher), -EPIPE);
	assert_int_equal(trial->ended_count, 1);
}

#define trial_test(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		trial_test(an_unknown_side_event_is_no_damage),
		trial_test(a_snapshot_comes_before_the_first_event_at_its_time),
		trial_test(a_device_is_seen_as_it_was_at_the_record),
		trial_test(a_request_larger_than_a_batch_keeps_every_bio),
		trial_test(a_failing_view_ends_the_pass),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
