#include "analyze/views/top/process_usage.h"

#include <math.h>
#include <stdlib.h>

#include "analyze/views/top/waiting.h"
#include "base/array.h"
#include "base/map.h"
#include "base/util.h"
#include "formats/context/samples.h"

/* How many streams a group may interleave and still be seen as sequential. */
#define RECENT_ENDS 16
/* A thread can change its user or cgroup, so its group is looked up again this often. */
#define REGROUP_NS (100 * NS_PER_MS)
/* Below this, one that never reached a disk is only chatting over pipes and sockets. */
#define NOTABLE_BYTES (1 << 20)
/* Every program reads a little, and what share of that was cached says nothing. */
#define MIN_JUDGED_READ_BYTES (64 << 10)

struct account {
	struct process_usage usage;
	struct waiting waiting;
	double device_ns, score;
	uint64_t bios, sequential_bios;
	bool active; /* in the open period */
	/* What follows outlasts the period. */
	unsigned oldest_end;
	uint64_t recent_ends[RECENT_ENDS];
};

struct member {
	const struct process *process; /* for which `account` was looked up */
	struct account *account;
	int64_t regroup_ns;
	uint64_t period; /* in which it was last counted among the account's threads */
};

struct process_ledger {
	struct process_ledger_options options;
	const struct analysis *analysis;
	const struct trace_totals *totals;
	struct filter devices; /* the user's filter, but for any process and operation */
	struct periods periods;
	struct process_groups groups;
	struct map members; /* by pid */
	struct samples *samples;
	bool missed_exits;

	/* Of the open period. */
	uint64_t period;
	struct account **active;
	size_t active_count, active_capacity;
	double device_ns;
	bool sampled, waits_known;
};

static struct account *activate(struct process_ledger *ledger, struct member *member,
				struct account *account)
{
	if (!account)
		return NULL;
	if (!account->active) {
		if (array_reserve(ledger->active, ledger->active_capacity,
				  ledger->active_count + 1))
			return NULL;
		ledger->active[ledger->active_count++] = account;
		account->active = true;
	}
	account->usage.threads += member->account != account || member->period != ledger->period;
	member->account = account;
	member->period = ledger->period;
	return account;
}

static struct member *member_of(struct process_ledger *ledger, uint32_t pid)
{
	return map_get(&ledger->members, pid)
		       ?: map_get_or_add(&ledger->members, pid, sizeof(struct member));
}

static struct account *account_of(struct process_ledger *ledger, const struct process *process)
{
	struct member *member = member_of(ledger, process->pid);
	int64_t now_ns = ledger->totals->duration_ns;

	if (!member)
		return NULL;
	if (likely(member->process == process && now_ns - member->regroup_ns < REGROUP_NS))
		return activate(ledger, member, member->account);
	member->process = process;
	member->regroup_ns = now_ns;
	return activate(ledger, member,
			process_groups_find(&ledger->groups, process->index ? process : NULL,
					    ledger->totals->zero_ns + now_ns));
}

static int bio_queued(void *arg, const struct bio *bio)
{
	struct process_ledger *ledger = arg;
	const struct filter *filter = &ledger->analysis->filter;
	uint64_t start = bio->sector ^ (uint64_t)(bio->device->index + 1) << 48;
	struct account *account;
	unsigned stream = 0;

	if (!bio->sectors || bio->op == OP_DISCARD || !filter_selects_bio(filter, bio) ||
	    origin_is_counted_above(filter, &bio->origin))
		return 0;
	account = account_of(ledger, bio->process);
	if (!account)
		return -ENOMEM;
	while (stream < RECENT_ENDS && account->recent_ends[stream] != start)
		stream++;
	account->bios++;
	if (stream < RECENT_ENDS)
		account->sequential_bios++;
	else
		stream = account->oldest_end++ % RECENT_ENDS;
	account->recent_ends[stream] = start + bio->sectors;
	return 0;
}

static bool selects(const struct filter *filter, const struct request *request)
{
	return op_has_bios(request->op) &&
	       (!filter->narrows || filter_selects_io(filter, request->device, &request->origin,
						      request->process, request->op));
}

/* With only Q events, every request would seem to wait for ever. */
static int add_wait(struct process_ledger *ledger, const struct request *request, int64_t to_ns)
{
	const struct filter *filter = &ledger->analysis->filter;
	struct account *account;

	if (to_ns <= ledger->periods.from_ns || !selects(filter, request) ||
	    origin_is_counted_above(filter, &request->origin) ||
	    !(device_saw(request->device, EVENT_COMPLETE) ||
	      device_saw(request->device, EVENT_ISSUE)))
		return 0;
	account = account_of(ledger, request->process);
	if (!account)
		return -ENOMEM;
	return waiting_add(&account->waiting, ledger->analysis->tracker, request,
			   ledger->periods.from_ns, to_ns);
}

/* Taken at the lowest traced device, where a bio-based one has only a total time. */
static int64_t time_in_device(const struct request *request)
{
	if (request->parts && request->parts->bio->below_ns != TIME_ABSENT)
		return TIME_ABSENT;
	return request->device->has_requests ? request->service_ns : request->total_ns;
}

static int add_device_time(struct process_ledger *ledger, const struct request *request)
{
	int64_t device_ns = time_in_device(request);
	struct account *account;

	if (device_ns <= 0 || !selects(&ledger->devices, request))
		return 0;
	ledger->device_ns += (double)device_ns;
	if (!selects(&ledger->analysis->filter, request))
		return 0;
	account = account_of(ledger, request->process);
	if (!account)
		return -ENOMEM;
	account->device_ns += (double)device_ns;
	return 0;
}

static int request_ended(void *arg, const struct request *request)
{
	struct process_ledger *ledger = arg;
	const struct filter *filter = &ledger->analysis->filter;
	struct account *account;

	if (!filter_selects_time(filter, request->ended_ns))
		return 0;
	if (add_device_time(ledger, request) ||
	    (request->outcome != OUTCOME_LOST && add_wait(ledger, request, request->ended_ns)))
		return -ENOMEM;
	if (!io_tally_takes(filter, request))
		return 0;
	account = account_of(ledger, request->process);
	if (!account)
		return -ENOMEM;
	account->usage.tally.bytes[request->op] +=
		(uint64_t)io_tally_sectors(request) * SECTOR_BYTES;
	return io_tally_count(&account->usage.tally, request);
}

/* So that a process that is stuck shows in every interval, although nothing of it completes. */
static int add_waits_in_flight(struct process_ledger *ledger, int64_t to_ns)
{
	const struct tracker *tracker = ledger->analysis->tracker;

	for (size_t i = 0; i < tracker_device_count(tracker); i++) {
		const struct device *device = tracker_device(tracker, i);

		ledger->waits_known |=
			device_saw(device, EVENT_COMPLETE) || device_saw(device, EVENT_ISSUE);
		for (const struct request *request = tracker_oldest(device); request;
		     request = tracker_next_oldest(request))
			if (!tracker_suspects_lost(tracker, request) &&
			    add_wait(ledger, request, to_ns))
				return -ENOMEM;
	}
	return 0;
}

static int add_sample(void *arg, const struct sample *sample, double share)
{
	struct process_ledger *ledger = arg;

	ledger->sampled = true;
	ledger->missed_exits |= sample->exits_missed;
	for (size_t i = 0; i < sample->thread_count; i++) {
		const struct thread_io *io = &sample->threads[i];
		struct process thread =
			sampled_thread(ledger->groups.meta, io->pid, sample->from_ns);
		struct account *account;
		struct member *member;

		if (!filter_selects_process(&ledger->analysis->filter, &thread))
			continue;
		member = member_of(ledger, io->pid);
		if (!member)
			return -ENOMEM;
		member->process = NULL;
		account = activate(ledger, member,
				   process_groups_find(&ledger->groups, &thread, sample->from_ns));
		if (!account)
			return -ENOMEM;
		for (int counter = 0; counter < IO_COUNTERS; counter++)
			account->usage.counters[counter] += share * (double)io->counters[counter];
	}
	return 0;
}

static double share_of(double part, double whole)
{
	return whole > 0 ? part / whole : NAN;
}

static double score(const struct account *account, int order)
{
	const struct process_usage *usage = &account->usage;
	const double *counters = usage->counters;

	switch (order) {
	case ORDER_BYTES:
		return MAX(io_tally_score(&usage->tally, ORDER_BYTES),
			   counters[IO_READ_BYTES] + counters[IO_WRITE_BYTES]);
	case ORDER_DEVICE:
		return account->device_ns;
	case ORDER_WAIT:
		return (double)usage->wait_ns;
	case ORDER_RCHAR:
		return counters[IO_RCHAR];
	case ORDER_WCHAR:
		return counters[IO_WCHAR];
	case ORDER_DIRTIED:
		return counters[IO_WRITE_BYTES];
	case ORDER_CANCELLED:
		return counters[IO_CANCELLED_WRITE_BYTES];
	default:
		return io_tally_score(&usage->tally, order);
	}
}

static bool is_notable(const struct process_usage *usage)
{
	const double *counters = usage->counters;

	return io_tally_requests(&usage->tally) || usage->wait_ns > 0 ||
	       counters[IO_READ_BYTES] + counters[IO_WRITE_BYTES] +
			       counters[IO_CANCELLED_WRITE_BYTES] >=
		       1 ||
	       counters[IO_RCHAR] + counters[IO_WCHAR] >= NOTABLE_BYTES;
}

static void settle(const struct process_ledger *ledger, struct account *account)
{
	struct process_usage *usage = &account->usage;
	double asked_bytes =
		usage->counters[IO_RCHAR] < MIN_JUDGED_READ_BYTES ? 0 : usage->counters[IO_RCHAR];

	usage->sampled = ledger->sampled;
	usage->wait_ns =
		ledger->waits_known ? interval_union_total(&account->waiting.spans) : TIME_ABSENT;
	usage->device_share = share_of(account->device_ns, ledger->device_ns);
	usage->sequential_share = share_of((double)account->sequential_bios, (double)account->bios);
	usage->cache_share =
		share_of(MAX(asked_bytes - usage->counters[IO_READ_BYTES], 0), asked_bytes);
	account->score = is_notable(usage) ? score(account, ledger->options.order) : -INFINITY;
}

static int compare_accounts(const void *left, const void *right)
{
	const struct account *one = *(struct account *const *)left;
	const struct account *other = *(struct account *const *)right;

	return COMPARE(other->score, one->score)
		       ?: COMPARE(one->usage.group.order, other->usage.group.order);
}

static void reset_account(struct account *account)
{
	struct process_group group = account->usage.group;

	histogram_free(&account->usage.tally.latency);
	interval_union_free(&account->waiting.spans);
	memset(account, 0, offsetof(struct account, oldest_end));
	account->usage.group = group;
}

static int show_period(struct process_ledger *ledger, const struct period *period)
{
	size_t count = ledger->active_count;

	for (size_t i = 0; i < count; i++)
		settle(ledger, ledger->active[i]);
	if (count)
		qsort(ledger->active, count, sizeof(struct account *), compare_accounts);
	while (count && isinf(ledger->active[count - 1]->score))
		count--;
	return ledger->options.show(ledger->options.arg, period,
				    (const struct process_usage *const *)ledger->active, count);
}

static int close_period(void *arg, const struct period *period)
{
	struct process_ledger *ledger = arg;
	int result = add_waits_in_flight(ledger, period->to_ns);

	result = result
			 ?: samples_visit(ledger->samples, period->from_clock_ns,
					  period->to_clock_ns, add_sample, ledger);
	result = result ?: show_period(ledger, period);
	while (ledger->active_count)
		reset_account(ledger->active[--ledger->active_count]);
	ledger->device_ns = 0;
	ledger->sampled = false;
	ledger->period++;
	return result;
}

struct process_ledger *process_ledger_create(struct analysis *analysis,
					     const struct process_ledger_options *options)
{
	struct process_ledger *ledger = malloc(sizeof(*ledger));
	const struct tracker_listener listener = { .arg = ledger,
						   .bio_queued = bio_queued,
						   .request_ended = request_ended };

	if (!ledger)
		return NULL;
	*ledger = (struct process_ledger){
		.options = *options,
		.analysis = analysis,
		.totals = tracker_totals(analysis->tracker),
		.devices = { .narrows = analysis->filter.devices.count,
			     .devices = analysis->filter.devices },
		.periods = { options->interval_ns, close_period, ledger },
		.groups = { options->grouping, analysis->meta, sizeof(struct account) },
		.samples = samples_open(analysis->meta, SAMPLE_WITH_THREADS),
	};
	if (periods_listen(&ledger->periods, analysis) ||
	    tracker_listen(analysis->tracker, &listener)) {
		process_ledger_free(ledger);
		return NULL;
	}
	return ledger;
}

int process_ledger_finish(struct process_ledger *ledger)
{
	return periods_finish(&ledger->periods);
}

bool process_ledger_missed_exits(const struct process_ledger *ledger)
{
	return ledger->missed_exits;
}

static void free_account(void *account)
{
	reset_account(account);
	free(account);
}

void process_ledger_free(struct process_ledger *ledger)
{
	if (!ledger)
		return;
	process_groups_free(&ledger->groups, free_account);
	map_free(&ledger->members, free);
	samples_free(ledger->samples);
	free(ledger->active);
	free(ledger);
}
