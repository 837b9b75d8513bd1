/* The tracker against the simulator. HISTORIES=N runs more seeds than the default. */
#include <stdlib.h>

#include "analyze/track/dispatcher.h"
#include "base/units.h"
#include "tests/unit/harness.h"
#include "tests/unit/track/simulator.h"

struct trial {
	uint64_t seed;
	struct history history;
	bool damaged[MAX_SIMULATED_REQUESTS]; /* by episode */
	bool loses_unmarked, is_finished;
	struct warnings warnings;
	const struct trace_totals *totals;
	struct lifecycle found[4 * MAX_SIMULATED_REQUESTS]; /* the completed requests */
	size_t found_count;
	const struct lifecycle *subject; /* the request being checked, or NULL */
	uint64_t bios_queued, bios_ended[OUTCOME_LOST + 1], requests_ended[OUTCOME_LOST + 1];
};

static void print_evidence(const struct trial *trial)
{
	if (trial->subject)
		history_print_around(&trial->history, trial->subject);
	for (size_t i = 0; i < trial->warnings.count; i++)
		print_message("warning: %s\n", trial->warnings.list[i].message);
}

#define check(trial, condition)                                                                    \
	do {                                                                                       \
		if (!(condition)) {                                                                \
			print_evidence(trial);                                                     \
			fail_msg("seed %llu: %s", (unsigned long long)(trial)->seed, #condition);  \
		}                                                                                  \
	} while (0)

static int bio_queued(void *arg, const struct bio *bio)
{
	struct trial *trial = arg;

	check(trial, bio->queued_ns >= 0);
	trial->bios_queued++;
	return 0;
}

static int bio_ended(void *arg, const struct bio *bio)
{
	struct trial *trial = arg;

	check(trial, bio->ended_ns >= bio->queued_ns && bio->below_ns >= TIME_ABSENT);
	trial->bios_ended[bio->outcome]++;
	return 0;
}

static int request_ended(void *arg, const struct request *request)
{
	struct trial *trial = arg;

	trial->requests_ended[request->outcome]++;
	check(trial, MIN(MIN(request->total_ns, request->queue_ns),
			 MIN(request->service_ns, request->flush_ns)) >= TIME_ABSENT);
	if (request->queue_ns != TIME_ABSENT)
		check(trial,
		      request->queue_ns + MAX(request->service_ns, 0) + MAX(request->flush_ns, 0) ==
			      request->total_ns);
	if (request->outcome != OUTCOME_COMPLETED)
		return 0;
	trial->found[trial->found_count++] = (struct lifecycle){
		request->device->number, request->process->pid,
		request->sector,         request->sectors,
		request->bios,           request_merges(request),
		request->requeues,       request->op,
		request->error,          request->ended_ns + trial->totals->zero_ns,
		request->total_ns,       request->queue_ns,
		request->service_ns,     request->flush_ns,
	};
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

static int by_identity(const void *first, const void *second)
{
	const struct lifecycle *a = first, *b = second;
	const int64_t differences[] = { (int64_t)a->device - b->device, a->op - b->op,
					(int64_t)(a->sector - b->sector),
					(int64_t)a->sectors - b->sectors,
					a->ended_ns - b->ended_ns };

	for (size_t i = 0; i < ARRAY_SIZE(differences); i++)
		if (differences[i])
			return differences[i] < 0 ? -1 : 1;
	return 0;
}

#define BATCH_EVENTS 16

/* Where a batch ends decides whether the tracker can look ahead, and must change nothing. */
static void feed_in_batches(struct dispatcher *dispatcher, const struct history *history,
			    size_t size)
{
	struct event batch[BATCH_EVENTS];
	struct error error = { 0 };

	for (size_t first = 0; first < history->event_count; first += size) {
		size_t count = MIN(size, history->event_count - first);

		for (size_t i = 0; i < count; i++)
			batch[i] = history->events[first + i].event;
		assert_int_equal(dispatcher_feed(dispatcher, batch, count, &error), 0);
	}
}

static void track(struct trial *trial)
{
	struct dispatcher *dispatcher =
		dispatcher_create(&(struct dispatcher_options){ .warnings = &trial->warnings });

	trial->totals = dispatcher_totals(dispatcher);
	assert_int_equal(dispatcher_add_view(dispatcher, &ops, trial), 0);
	feed_in_batches(dispatcher, &trial->history, 1 + trial->seed % BATCH_EVENTS);
	assert_int_equal(dispatcher_finish(dispatcher), 0);
	trial->is_finished = true;
	check(trial, !dispatcher_snapshot(dispatcher) && !trial->is_finished);
	dispatcher_free(dispatcher);
	check(trial, trial->bios_ended[OUTCOME_COMPLETED] + trial->bios_ended[OUTCOME_UNFINISHED] +
				     trial->bios_ended[OUTCOME_LOST] ==
			     trial->bios_queued);
	qsort(trial->found, trial->found_count, sizeof(*trial->found), by_identity);
}

static void for_each_history(bool with_timeouts, void (*test)(struct trial *))
{
	const char *wanted = getenv("HISTORIES");
	uint64_t count = wanted ? strtoull(wanted, NULL, 10) : 1000;
	struct trial *trial = calloc(1, sizeof(*trial));

	for (uint64_t seed = 1; seed <= count; seed++) {
		trial->seed = seed;
		trial->subject = NULL;
		trial->warnings.count = trial->found_count = trial->bios_queued = 0;
		memset(trial->damaged, 0, sizeof(trial->damaged));
		memset(trial->bios_ended, 0, sizeof(trial->bios_ended));
		memset(trial->requests_ended, 0, sizeof(trial->requests_ended));
		history_simulate(&trial->history, seed, with_timeouts);
		test(trial);
	}
	free(trial);
}

static const struct lifecycle *found_for(struct trial *trial, const struct lifecycle *truth)
{
	trial->subject = truth;
	return bsearch(truth, trial->found, trial->found_count, sizeof(*truth), by_identity);
}

static void check_exact(struct trial *trial, const struct lifecycle *found,
			const struct lifecycle *truth)
{
	check(trial, found->total_ns == truth->total_ns && found->service_ns == truth->service_ns);
	check(trial, found->queue_ns == truth->queue_ns && found->flush_ns == truth->flush_ns);
	check(trial, found->pid == truth->pid && found->error == truth->error &&
			     found->requeues == truth->requeues);
	check(trial, found->bios == truth->bios && found->merges == truth->merges);
}

static void check_all_exact(struct trial *trial)
{
	int64_t total_error_ns = 0, service_error_ns = 0, flush_error_ns = 0;

	track(trial);
	check(trial, trial->found_count == trial->history.truth_count);
	check(trial, trial->bios_ended[OUTCOME_COMPLETED] == trial->history.bios &&
			     trial->bios_queued == trial->history.bios);
	check(trial, !trial->warnings.count);
	for (size_t i = 0; i < trial->history.truth_count; i++) {
		const struct lifecycle *truth = &trial->history.truths[i],
				       *found = found_for(trial, truth);

		check(trial, found);
		if (found && !truth->shares_range)
			check_exact(trial, found, truth);
		total_error_ns += trial->found[i].total_ns - truth->total_ns;
		service_error_ns += trial->found[i].service_ns - truth->service_ns;
		flush_error_ns += trial->found[i].flush_ns - truth->flush_ns;
	}
	check(trial, !total_error_ns && !service_error_ns && !flush_error_ns);
}

static void whole_histories_are_exact(void **state)
{
	(void)state;
	for_each_history(true, check_all_exact);
}

static void as_blkparse_text(struct trial *trial)
{
	for (size_t i = 0; i < trial->history.event_count; i++) {
		struct event *event = &trial->history.events[i].event;

		if (event->kind == EVENT_BACK_MERGE || event->kind == EVENT_COMPLETE ||
		    event->kind == EVENT_REMAP) {
			event->categories &= ~CATEGORY_FS;
			event->flags |= EVENT_FS_UNKNOWN;
		}
	}
	check_all_exact(trial);
}

static void text_is_as_exact_without_knowing_bios_from_requests(void **state)
{
	(void)state;
	for_each_history(true, as_blkparse_text);
}

static void keep_events(struct trial *trial, bool (*keeps)(const struct event *, const int64_t *),
			const int64_t *settings)
{
	struct history *history = &trial->history;
	size_t kept = 0;

	for (size_t i = 0; i < history->event_count; i++) {
		if (keeps(&history->events[i].event, settings))
			history->events[kept++] = history->events[i];
		else
			trial->damaged[history->events[i].episode] = true;
	}
	history->event_count = kept;
}

static bool is_within(const struct event *event, const int64_t *window)
{
	return (int64_t)event->time_ns >= window[0] && (int64_t)event->time_ns <= window[1];
}

/* The window's third member has a bit for each CPU that loses its events. */
static bool is_outside(const struct event *event, const int64_t *window)
{
	return !is_within(event, window) || !(window[2] >> event->cpu & 1);
}

static bool is_of_kind(const struct event *event, const int64_t *actions)
{
	return *actions >> event->kind & 1;
}

static int64_t random_moment(struct trial *trial, size_t from_third, size_t to_third)
{
	struct history *history = &trial->history;
	size_t last = history->event_count - 1;

	return history
		->events[random_between(&history->random, last * from_third / 3,
					last * to_third / 3)]
		.event.time_ns;
}

/*
 * Passthrough commands have no sectors to tell them apart. Where neither a loss nor a merge left a
 * sign, nothing tells a fresh request from a starved one.
 */
static bool can_tell_stale(const struct trial *trial, const struct lifecycle *request)
{
	bool merges_silently =
		request->op == OP_DISCARD || (trial->history.is_old_kernel && request->merges);

	return request->op != OP_PASSTHROUGH && !(trial->loses_unmarked && merges_silently);
}

/*
 * The bursts use the same sectors seconds apart, so a stale pairing shows as a time of seconds.
 * Returns whether there was none, not even an excusable one.
 */
static bool check_no_stale_pairing(struct trial *trial)
{
	const struct lifecycle *first = NULL;

	for (const struct lifecycle *found = trial->found;
	     found < trial->found + trial->found_count; found++)
		if (found->op != OP_PASSTHROUGH &&
		    MAX(found->total_ns, found->service_ns) >= NS_PER_S &&
		    (!first || found->ended_ns < first->ended_ns))
			first = found;
	trial->subject = first;
	check(trial, !first || !can_tell_stale(trial, first));
	return !first;
}

/* A discard joins another with no event, so one that lost its G may take any other's ranges. */
static bool any_discard_is_damaged(const struct trial *trial)
{
	for (size_t i = 0; i < trial->history.truth_count; i++)
		if (trial->history.truths[i].op == OP_DISCARD &&
		    trial->damaged[trial->history.truths[i].episode])
			return true;
	return false;
}

static void check_undamaged_exact(struct trial *trial)
{
	bool discards_are_sound = !any_discard_is_damaged(trial);

	for (size_t i = 0; i < trial->history.truth_count; i++) {
		const struct lifecycle *truth = &trial->history.truths[i],
				       *found = found_for(trial, truth);

		if (trial->damaged[truth->episode] || truth->shares_range ||
		    truth->op == OP_FLUSH || (trial->damaged[0] && truth->flush_ns != TIME_ABSENT))
			continue;
		if (!can_tell_stale(trial, truth) ||
		    (truth->op == OP_DISCARD && !discards_are_sound))
			continue;
		check(trial, found);
		if (found)
			check_exact(trial, found, truth);
	}
}

static void start_and_stop_midway(struct trial *trial)
{
	int64_t window[] = { random_moment(trial, 0, 1), random_moment(trial, 2, 3) };

	keep_events(trial, is_within, window);
	history_seal(&trial->history, true);
	track(trial);
	check(trial, !trial->warnings.count && !trial->requests_ended[OUTCOME_LOST]);
	check_no_stale_pairing(trial);
	check_undamaged_exact(trial);
}

static void starting_and_stopping_on_a_busy_disk_is_no_loss(void **state)
{
	(void)state;
	for_each_history(false, start_and_stop_midway);
}

static void lose_a_window(struct trial *trial, bool marked)
{
	struct history *history = &trial->history;
	int64_t from_ns = random_moment(trial, 0, 2);
	int64_t window[] = { from_ns, from_ns + random_between(&history->random, 0, 2 * NS_PER_MS),
			     random_between(&history->random, 1, 15) };

	trial->loses_unmarked = !marked;
	keep_events(trial, is_outside, window);
	for (uint32_t cpu = 0; marked && cpu < SIMULATED_CPUS; cpu++)
		if (window[2] >> cpu & 1)
			history->events[history->event_count++] = (struct simulated_event){
				.event = { .time_ns = window[1], .cpu = cpu, .kind = EVENT_LOST }
			};
	history_seal(history, true);
	track(trial);
	if (check_no_stale_pairing(trial))
		check_undamaged_exact(trial);
	check(trial, !marked || warnings_have(&trial->warnings, "event-loss"));
}

static void lose_with_marks(struct trial *trial)
{
	lose_a_window(trial, true);
}

static void lose_without_trace(struct trial *trial)
{
	lose_a_window(trial, false);
}

static void marked_loss_spoils_only_what_it_touched(void **state)
{
	(void)state;
	for_each_history(false, lose_with_marks);
}

static void unmarked_loss_spoils_only_what_it_touched(void **state)
{
	(void)state;
	for_each_history(false, lose_without_trace);
}

static bool survives_scattering(const struct event *event, const int64_t *odds)
{
	return event->time_ns % *odds;
}

static void lose_scattered_events(struct trial *trial)
{
	int64_t odds = random_between(&trial->history.random, 2, 40);

	keep_events(trial, survives_scattering, &odds);
	history_seal(&trial->history, trial->seed % 2);
	track(trial);
}

static void scattered_loss_keeps_the_books_balanced(void **state)
{
	(void)state;
	for_each_history(true, lose_scattered_events);
}

static void keep_kinds(struct trial *trial, int64_t actions)
{
	keep_events(trial, is_of_kind, &actions);
	history_seal(&trial->history, true);
	track(trial);
}

static void issue_and_complete_only(struct trial *trial)
{
	keep_kinds(trial, 1 << EVENT_ISSUE | 1 << EVENT_REQUEUE | 1 << EVENT_COMPLETE);
	check(trial, trial->found_count == trial->history.truth_count && !trial->warnings.count);
	for (size_t i = 0; i < trial->history.truth_count; i++) {
		const struct lifecycle *truth = &trial->history.truths[i],
				       *found = found_for(trial, truth);

		check(trial, trial->found[i].total_ns == TIME_ABSENT &&
				     trial->found[i].queue_ns == TIME_ABSENT);
		if (!truth->shares_range && truth->flush_ns == TIME_ABSENT)
			check(trial, found && found->service_ns == truth->service_ns);
	}
}

static void issue_and_complete_give_service_times(void **state)
{
	(void)state;
	for_each_history(true, issue_and_complete_only);
}

static void queue_and_complete_only(struct trial *trial)
{
	/* Without an X, an old kernel's second Q cannot be told from a new bio. */
	keep_kinds(trial, 1 << EVENT_QUEUE | 1 << EVENT_COMPLETE |
				  (trial->history.is_old_kernel ? 1 << EVENT_SPLIT : 0));
	check(trial, trial->bios_ended[OUTCOME_COMPLETED] == trial->history.bios &&
			     !trial->warnings.count);
	for (size_t i = 0; i < trial->history.truth_count; i++) {
		const struct lifecycle *truth = &trial->history.truths[i],
				       *found = found_for(trial, truth);

		if (found && !truth->shares_range)
			check(trial, found->total_ns == truth->total_ns &&
					     found->service_ns == TIME_ABSENT &&
					     found->queue_ns == TIME_ABSENT);
	}
}

static void queue_and_complete_give_totals(void **state)
{
	(void)state;
	for_each_history(true, queue_and_complete_only);
}

static void skew_clocks(struct trial *trial)
{
	int64_t skew_ns[SIMULATED_CPUS];

	for (int cpu = 0; cpu < SIMULATED_CPUS; cpu++)
		skew_ns[cpu] = random_between(&trial->history.random, 0,
					      trial->seed % 2 ? 10 * NS_PER_US : 100 * NS_PER_US);
	for (size_t i = 0; i < trial->history.event_count; i++)
		trial->history.events[i].event.time_ns +=
			skew_ns[trial->history.events[i].event.cpu];
	if (trial->seed % 3) /* otherwise time steps back, as in a file that was never sorted */
		history_seal(&trial->history, true);
	track(trial);
	check_no_stale_pairing(trial);
}

static void skew_gives_no_negative_or_absurd_time(void **state)
{
	(void)state;
	for_each_history(false, skew_clocks);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(whole_histories_are_exact),
		cmocka_unit_test(text_is_as_exact_without_knowing_bios_from_requests),
		cmocka_unit_test(starting_and_stopping_on_a_busy_disk_is_no_loss),
		cmocka_unit_test(marked_loss_spoils_only_what_it_touched),
		cmocka_unit_test(unmarked_loss_spoils_only_what_it_touched),
		cmocka_unit_test(scattered_loss_keeps_the_books_balanced),
		cmocka_unit_test(issue_and_complete_give_service_times),
		cmocka_unit_test(queue_and_complete_give_totals),
		cmocka_unit_test(skew_gives_no_negative_or_absurd_time),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
