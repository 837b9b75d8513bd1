#include "analyze/views/top/accounts.h"

#include <math.h>
#include <stdlib.h>

#include "base/array.h"

/* A group may interleave this many streams and still count as sequential. */
#define MAX_STREAMS 16
/* A thread can change its user or cgroup, so its group is looked up again this often. */
#define REGROUP_NS (100 * NS_PER_MS)
/* A process with no disk I/O is left out below this, as it probably uses only pipes and sockets. */
#define MIN_NOTABLE_BYTES (1 << 20)
/* Every program reads a little, so the cached share of less than this means nothing. */
#define MIN_CACHE_SHARE_BYTES (64 << 10)

struct process_account {
	struct process_usage usage;
	double device_ns;
	uint64_t bios, sequential_bios;
	bool active; /* in the open period */
	/* A reset does not zero the rest. */
	struct busy_time waiting;
	unsigned oldest_end;
	uint64_t recent_ends[MAX_STREAMS];
};

/* This is one thread of a group. */
struct member {
	const struct process *process; /* for which `account` was looked up */
	struct process_account *account;
	int64_t regroup_ns;
	uint64_t period; /* in which it was last counted among the account's threads */
};

static struct process_account *activate(struct process_accounts *accounts, struct member *member,
					struct process_account *account)
{
	if (!account)
		return NULL;
	if (!account->active) {
		if (array_reserve(accounts->active, accounts->active_capacity,
				  accounts->active_count + 1))
			return NULL;
		accounts->active[accounts->active_count++] = account;
		account->active = true;
	}
	account->usage.threads += member->account != account || member->period != accounts->period;
	member->account = account;
	member->period = accounts->period;
	return account;
}

static struct member *member_of(struct process_accounts *accounts, uint32_t pid)
{
	return map_get(&accounts->members, pid)
		       ?: map_get_or_add(&accounts->members, pid, sizeof(struct member));
}

static struct process_account *account_of(struct process_accounts *accounts,
					  const struct process *process)
{
	struct member *member = member_of(accounts, process->pid);
	int64_t now_ns = accounts->now_ns;

	if (!member)
		return NULL;
	if (likely(member->process == process && now_ns - member->regroup_ns < REGROUP_NS))
		return activate(accounts, member, member->account);
	member->process = process;
	member->regroup_ns = now_ns;
	return activate(accounts, member,
			process_groups_find(&accounts->groups, process->index ? process : NULL,
					    accounts->info->totals->zero_ns + now_ns));
}

static int bio_queued(void *arg, const struct bio *bio)
{
	struct process_accounts *accounts = arg;
	const struct filter *filter = &accounts->info->filter;
	uint64_t start = bio->sector ^ (uint64_t)(bio->device->index + 1) << 48;
	struct process_account *account;
	unsigned stream = 0;

	if (!bio->sectors || bio->op == OP_DISCARD || !filter_selects_bio(filter, bio) ||
	    origin_is_counted_above(filter, &bio->origin))
		return 0;
	accounts->now_ns = bio->queued_ns;
	account = account_of(accounts, bio->process);
	if (!account)
		return -ENOMEM;
	while (stream < MAX_STREAMS && account->recent_ends[stream] != start)
		stream++;
	account->bios++;
	if (stream < MAX_STREAMS)
		account->sequential_bios++;
	else
		stream = account->oldest_end++ % MAX_STREAMS;
	account->recent_ends[stream] = start + bio->sectors;
	return 0;
}

static bool selects(const struct filter *filter, const struct request *request)
{
	return op_has_bios(request->op) && filter_selects_any_time(filter, request);
}

static bool shows_waits(const struct device *device)
{
	return device_saw(device, EVENT_COMPLETE) || device_saw(device, EVENT_ISSUE);
}

/* With only Q events, every request would seem to wait for ever. */
static int add_wait(struct process_accounts *accounts, const struct request *request, int64_t to_ns)
{
	const struct filter *filter = &accounts->info->filter;
	int64_t from_ns = MAX(request_start_ns(request), accounts->clock->from_ns);
	struct process_account *account;

	if (to_ns <= accounts->clock->from_ns || !selects(filter, request) ||
	    origin_is_counted_above(filter, &request->origin) || !shows_waits(request->device))
		return 0;
	account = account_of(accounts, request->process);
	if (!account)
		return -ENOMEM;
	return from_ns < to_ns
		       ? busy_time_add(&account->waiting, &accounts->folds, NULL, from_ns, to_ns)
		       : 0;
}

/* The time is taken at the lowest traced device. A bio-based one has only a total time. */
static int64_t time_in_device(const struct request *request)
{
	if (request->parts && request->parts->bio->below_ns != TIME_ABSENT)
		return TIME_ABSENT;
	return request->device->has_requests ? request->service_ns : request->total_ns;
}

static int add_device_time(struct process_accounts *accounts, const struct request *request)
{
	int64_t device_ns = time_in_device(request);
	struct process_account *account;

	if (device_ns <= 0 || !selects(&accounts->devices, request))
		return 0;
	accounts->device_ns += (double)device_ns;
	if (!selects(&accounts->info->filter, request))
		return 0;
	account = account_of(accounts, request->process);
	if (!account)
		return -ENOMEM;
	account->device_ns += (double)device_ns;
	return 0;
}

static int request_ended(void *arg, const struct request *request)
{
	struct process_accounts *accounts = arg;
	const struct filter *filter = &accounts->info->filter;
	struct process_account *account;

	if (!filter_selects_time(filter, request->ended_ns))
		return 0;
	accounts->now_ns = request->ended_ns;
	if (add_device_time(accounts, request) ||
	    (request->outcome != OUTCOME_LOST && add_wait(accounts, request, request->ended_ns)))
		return -ENOMEM;
	if (!io_tally_accepts(filter, request))
		return 0;
	account = account_of(accounts, request->process);
	if (!account)
		return -ENOMEM;
	account->usage.tally.bytes[request->op] +=
		(uint64_t)(request->outcome == OUTCOME_COMPLETED ? request->sectors_done
								 : request->sectors) *
		SECTOR_BYTES;
	return io_tally_count(&account->usage.tally, request);
}

int process_accounts_consume(struct process_accounts *accounts, const struct batch *batch)
{
	return batch_visit(batch, accounts,
			   (struct record_handlers){ .bio_queued = bio_queued,
						     .request_ended = request_ended });
}

/* This makes a stuck process show in every period, although none of its requests complete. */
static int add_waits_in_flight(struct process_accounts *accounts, const struct snapshot *in_flight,
			       int64_t to_ns)
{
	accounts->now_ns = in_flight->time_ns;
	for (size_t i = 0; i < in_flight->device_count; i++) {
		const struct device_snapshot *device = &in_flight->devices[i];

		for (size_t j = 0; j < device->count; j++)
			if (!device->requests[j].seems_lost &&
			    add_wait(accounts, &device->requests[j], to_ns))
				return -ENOMEM;
	}
	return 0;
}

static int add_sample(void *arg, const struct sample *sample, double share)
{
	struct process_accounts *accounts = arg;

	accounts->sampled = true;
	accounts->missed_exits |= sample->exits_missed;
	for (size_t i = 0; i < sample->thread_count; i++) {
		const struct thread_io *io = &sample->threads[i];
		struct process thread =
			process_from_samples(accounts->groups.meta, io->pid, sample->from_ns);
		struct process_account *account;
		struct member *member;

		if (!filter_selects_process(&accounts->info->filter, &thread))
			continue;
		member = member_of(accounts, io->pid);
		if (!member)
			return -ENOMEM;
		member->process = NULL;
		account =
			activate(accounts, member,
				 process_groups_find(&accounts->groups, &thread, sample->from_ns));
		if (!account)
			return -ENOMEM;
		for (int counter = 0; counter < IO_COUNTERS; counter++)
			account->usage.counters[counter] += share * (double)io->counters[counter];
	}
	return 0;
}

int process_accounts_close(struct process_accounts *accounts, const struct period *period,
			   const struct snapshot *in_flight)
{
	if (in_flight && add_waits_in_flight(accounts, in_flight, period->to_ns))
		return -ENOMEM;
	return samples_visit(accounts->samples, period->from_clock_ns, period->to_clock_ns,
			     add_sample, accounts);
}

static double share_of(double part, double whole)
{
	return whole > 0 ? part / whole : NAN;
}

static double score(const struct process_usage *usage, double device_ns, int order)
{
	const double *counters = usage->counters;

	switch (order) {
	case ORDER_BYTES:
		return MAX(io_tally_score(&usage->tally, ORDER_BYTES),
			   counters[IO_READ_BYTES] + counters[IO_WRITE_BYTES]);
	case ORDER_DEVICE:
		return device_ns;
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
	       counters[IO_RCHAR] + counters[IO_WCHAR] >= MIN_NOTABLE_BYTES;
}

static struct process_usage describe_account(const struct process_accounts *accounts,
					     const struct process_account *account,
					     bool waits_known)
{
	struct process_usage usage = account->usage;
	double asked_bytes =
		usage.counters[IO_RCHAR] < MIN_CACHE_SHARE_BYTES ? 0 : usage.counters[IO_RCHAR];

	usage.sampled = accounts->sampled;
	usage.wait_ns = waits_known ? interval_union_total(&account->waiting.spans) : TIME_ABSENT;
	usage.device_share = share_of(account->device_ns, accounts->device_ns);
	usage.sequential_share = share_of((double)account->sequential_bios, (double)account->bios);
	usage.cache_share =
		share_of(MAX(asked_bytes - usage.counters[IO_READ_BYTES], 0), asked_bytes);
	return usage;
}

static int compare_rows(const void *left, const void *right)
{
	const struct process_usage *a = left, *b = right;

	return COMPARE(b->score, a->score) ?: COMPARE(a->group.order, b->group.order);
}

struct process_usage *process_accounts_snapshot(const struct process_accounts *accounts, int order,
						size_t *count)
{
	struct process_usage *rows = calloc(accounts->active_count + 1, sizeof(*rows)), *row = rows;
	bool waits_known = false;

	if (!rows)
		return NULL;
	for (size_t i = 0; i < info_device_count(accounts->info); i++)
		waits_known |= shows_waits(info_device(accounts->info, i));
	for (size_t i = 0; i < accounts->active_count; i++) {
		*row = describe_account(accounts, accounts->active[i], waits_known);
		row->score = score(row, accounts->active[i]->device_ns, order);
		row += is_notable(row);
	}
	*count = row - rows;
	qsort(rows, *count, sizeof(*rows), compare_rows);
	return rows;
}

void process_accounts_reset(struct process_accounts *accounts)
{
	while (accounts->active_count) {
		struct process_account *account = accounts->active[--accounts->active_count];
		struct process_group group = account->usage.group;

		histogram_free(&account->usage.tally.latency);
		interval_union_free(&account->waiting.spans);
		memset(account, 0, offsetof(struct process_account, waiting));
		account->usage.group = group;
	}
	accounts->device_ns = 0;
	accounts->sampled = false;
	accounts->period++;
}

void process_accounts_init(struct process_accounts *accounts, const struct trace_info *info,
			   const struct interval_clock *clock, enum grouping grouping)
{
	*accounts = (struct process_accounts){
		.info = info,
		.clock = clock,
		.devices = { .narrows = info->filter.devices.count,
			     .devices = info->filter.devices },
		.groups = { grouping, info->meta, sizeof(struct process_account) },
		.samples = samples_open(info->meta, SAMPLE_WITH_THREADS),
	};
}

void process_accounts_free(struct process_accounts *accounts)
{
	process_accounts_reset(accounts);
	process_groups_free(&accounts->groups, free);
	map_free(&accounts->members, free);
	samples_free(accounts->samples);
	free(accounts->active);
}
