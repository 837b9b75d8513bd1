/*
 * A cgroup ran into a limit. The kernel holds I/O for io.max before Q, so only the samples show it.
 * iocost holds it after Q, where it looks like a slow queue.
 */
#include <inttypes.h>
#include <string.h>

#include "analyze/views/findings/finding.h"

#define MAX_LIMITED 256
#define MAX_USERS 8
#define PINNED_SHARE 0.9 /* a rate this near its limit is no chance */
/* The kernel enforces a limit in slices of 100 ms or less, so bursts are held at a lower mean. */
#define BURSTY_SHARE 0.4
/*
 * At that share, the cgroup must stall for this part of the time beyond its requests' own latency.
 * The part shrinks to nothing as the rate nears its limit.
 */
#define MIN_STALL_SHARE 0.25
#define MAX_CARRIED_SAMPLES 5
#define MIN_HELD_NS (1500 * NS_PER_MS)
#define MIN_HIDDEN_STALL_NS (400 * NS_PER_MS)
#define MIN_BYSTANDER_REQUESTS 8

/* Sums over the samples in which one limit held a cgroup back. */
struct held {
	uint64_t limit;
	double length_ns, used, allowed;
	double stall_ns, hidden_stall_ns, traced_ns;
	double bytes, ios;
	int64_t start_ns, end_ns;
	double carried;          /* what a large bio took beyond its own sample's allowance */
	uint64_t previous_limit; /* in the last sample; 0 before the first */
	bool was_changed;
};

struct user {
	struct party party;
	double bytes[2], samples[2]; /* by enum op */
};

/* One cgroup on one device. */
struct limited {
	const char *cgroup;
	uint32_t device;
	bool has_limit;
	struct held held[CGROUP_IO_LIMITS];
	struct user users[MAX_USERS];
	size_t user_count;
};

struct throttled_state {
	struct limited list[MAX_LIMITED];
	size_t count;
};

static enum op op_of(enum cgroup_io_limit limit)
{
	return limit == CGROUP_RBPS || limit == CGROUP_RIOPS ? OP_READ : OP_WRITE;
}

static bool has_limit(const struct cgroup_io *io)
{
	for (int limit = 0; limit < CGROUP_IO_LIMITS; limit++)
		if (io->limits[limit] != NO_LIMIT)
			return true;
	return false;
}

/* Cgroups with no limit are kept too, while there is room, to notice a limit being set. */
static struct limited *find_limited(struct throttled_state *state, const char *cgroup,
				    const struct cgroup_io *io)
{
	struct limited *spare = NULL;

	for (struct limited *limited = state->list; limited < state->list + state->count;
	     limited++) {
		if (limited->cgroup == cgroup && limited->device == io->device)
			return limited;
		if (!limited->has_limit)
			spare = limited;
	}
	if (state->count < MAX_LIMITED)
		spare = &state->list[state->count++];
	else if (!has_limit(io))
		return NULL;
	if (spare)
		*spare = (struct limited){ cgroup, io->device };
	return spare;
}

static bool is_within(const char *path, const char *cgroup)
{
	size_t length = strlen(cgroup);

	return path && !strncmp(path, cgroup, length) && (!path[length] || path[length] == '/');
}

/*
 * Returns how long the cgroup waited within the span for requests that the trace shows. Those of
 * kworkers count too, since a kworker submits what the limit has held back.
 */
static double traced_wait(const struct finding_input *input, const char *cgroup, uint32_t device,
			  struct time_span span)
{
	const struct activity_table *activity = input->activity;
	struct cell_range range = activity_cells(activity, span.start_ns, span.end_ns);
	double length_ns = activity_length_ns(activity, range.end - range.first), wait_ns = 0;

	for (size_t i = 0; length_ns && i < activity->count; i++) {
		const struct activity_row *row = activity->rows[i];
		struct activity_cell sum;

		if ((row->party->kind != PARTY_WORKER && !is_within(row->party->cgroup, cgroup)) ||
		    !layers_are_related(input->layers, row->device->number, device) ||
		    input_has_traced_members(input, row->device))
			continue;
		sum = row_sum(row, range);
		wait_ns += sum.traffic[TRAFFIC_READS].latency_ns +
			   sum.traffic[TRAFFIC_SYNC_WRITES].latency_ns;
	}
	return length_ns ? MIN(wait_ns / length_ns, 1) * (double)(span.end_ns - span.start_ns) : 0;
}

static void observe_limit(struct held *held, enum cgroup_io_limit limit,
			  const struct finding_input *input, const struct sample *sample,
			  const struct cgroup_sample *cgroup, const struct cgroup_io *io)
{
	double length_ns = (double)(sample->to_ns - sample->from_ns);
	double allowed = (double)io->limits[limit] * length_ns / NS_PER_S;
	double used = (double)io->counters[limit] + held->carried;
	double stall_ns =
		MIN((double)cgroup->usage.counters[USAGE_IO_SOME_US] * NS_PER_US, length_ns);
	struct time_span span = input_sample_span(input, sample);
	bool is_same = held->previous_limit == io->limits[limit], is_read = op_of(limit) == OP_READ;
	double traced_ns, slack;

	held->was_changed |= held->previous_limit && !is_same;
	held->previous_limit = io->limits[limit];
	held->carried = is_same ? MIN(MAX(used - allowed, 0), MAX_CARRIED_SAMPLES * allowed) : 0;
	if (io->limits[limit] == NO_LIMIT || !allowed || used < BURSTY_SHARE * allowed)
		return;
	traced_ns = traced_wait(input, cgroup->path, io->device, span);
	slack = (PINNED_SHARE - used / allowed) / (PINNED_SHARE - BURSTY_SHARE);
	if (slack > 0 &&
	    stall_ns < MAX(1.5 * traced_ns, traced_ns + slack * MIN_STALL_SHARE * length_ns))
		return;
	held->start_ns = held->length_ns ? held->start_ns : span.start_ns;
	held->end_ns = span.end_ns;
	held->limit = io->limits[limit];
	held->length_ns += length_ns;
	held->used += MIN(used, allowed);
	held->allowed += allowed;
	held->stall_ns += stall_ns;
	held->traced_ns += traced_ns;
	held->hidden_stall_ns += MAX(stall_ns - traced_ns, 0);
	held->bytes += (double)io->counters[is_read ? CGROUP_RBYTES : CGROUP_WBYTES];
	held->ios += (double)io->counters[is_read ? CGROUP_RIOS : CGROUP_WIOS];
}

static void add_user(struct limited *limited, const struct party *party, const uint64_t *counters)
{
	struct user *user = NULL, *least = limited->users;

	for (struct user *other = least; other < limited->users + limited->user_count; other++) {
		if (party_key(&other->party) == party_key(party))
			user = other;
		if (other->samples[0] + other->samples[1] < least->samples[0] + least->samples[1])
			least = other;
	}
	if (!user) {
		user = limited->user_count < MAX_USERS ? &limited->users[limited->user_count++]
						       : least;
		*user = (struct user){ *party };
	}
	for (int op = OP_READ; op <= OP_WRITE; op++) {
		uint64_t bytes = counters[op == OP_READ ? IO_READ_BYTES : IO_WRITE_BYTES];

		user->bytes[op] += (double)bytes;
		user->samples[op] += bytes > 0;
	}
}

static void observe_users(struct throttled_state *state, const struct finding_input *input,
			  const struct sample *sample)
{
	for (size_t i = 0; i < sample->thread_count; i++) {
		const struct thread_io *thread = &sample->threads[i];
		struct process process;
		struct party party;

		if (!thread->counters[IO_READ_BYTES] && !thread->counters[IO_WRITE_BYTES])
			continue;
		process = process_from_samples(input->info->meta, thread->pid, sample->from_ns);
		party = party_from_process(&process);
		for (size_t j = 0; j < state->count; j++)
			if (state->list[j].has_limit &&
			    is_within(party.cgroup, state->list[j].cgroup) &&
			    filter_selects_process(&input->info->filter, &process))
				add_user(&state->list[j], &party, thread->counters);
	}
}

static void observe_sample(void *arg, const struct finding_input *input,
			   const struct sample *sample)
{
	struct throttled_state *state = arg;
	bool any_limit = false;

	for (size_t i = 0; i < sample->resources.cgroup_count; i++) {
		const struct cgroup_sample *cgroup = &sample->resources.cgroups[i];

		for (size_t j = 0; j < cgroup->io_count; j++) {
			const struct cgroup_io *io = &cgroup->io[j];
			struct limited *limited = find_limited(state, cgroup->path, io);

			if (!limited)
				continue;
			limited->has_limit |= has_limit(io);
			any_limit |= limited->has_limit;
			for (int limit = 0; limit < CGROUP_IO_LIMITS; limit++)
				observe_limit(&limited->held[limit], limit, input, sample, cgroup,
					      io);
		}
	}
	if (any_limit)
		observe_users(state, input, sample);
}

/* Those who share a limit: the party that used most of it, and the steadiest of the rest. */
struct sharers {
	const struct user *largest, *other;
};

static struct sharers find_sharers(const struct limited *limited, enum op op)
{
	const struct user *end = limited->users + limited->user_count;
	struct sharers sharers = { 0 };

	for (const struct user *user = limited->users; user < end; user++)
		if (!sharers.largest || user->bytes[op] > sharers.largest->bytes[op])
			sharers.largest = user;
	for (const struct user *user = limited->users; user < end; user++)
		if (user != sharers.largest && user->samples[op] >= 2 &&
		    user->bytes[op] <= sharers.largest->bytes[op] / 3 &&
		    (!sharers.other || user->samples[op] > sharers.other->samples[op]))
			sharers.other = user;
	return sharers;
}

static bool protects_others(const struct finding_input *input, const struct limited *limited,
			    const struct held *held)
{
	const struct activity_table *activity = input->activity;
	struct cell_range range = activity_cells(activity, held->start_ns, held->end_ns);

	for (size_t i = 0; i < activity->count; i++) {
		const struct activity_row *row = activity->rows[i];
		struct activity_cell sum = row_sum(row, range);

		if (row->party->kind == PARTY_PROCESS && row->party->cgroup &&
		    !is_within(row->party->cgroup, limited->cgroup) &&
		    cell_traffic(&sum).count >= MIN_BYSTANDER_REQUESTS &&
		    layers_are_related(input->layers, row->device->number, limited->device))
			return true;
	}
	return false;
}

static struct phrase say_rate(enum cgroup_io_limit limit, double rate)
{
	const char *verb = op_of(limit) == OP_READ ? "reads" : "writes";

	if (limit == CGROUP_RBPS || limit == CGROUP_WBPS)
		return say("%s of %s a second", format_bytes(rate).text, verb);
	return say("%s %s a second", say_number(rate).text, verb);
}

static void describe(struct finding *finding, const struct limited *limited,
		     enum cgroup_io_limit limit)
{
	const struct held *held = &limited->held[limit];
	struct title cgroup = cgroup_title(limited->cgroup);

	finding_summary(finding, "For %s, the io.max of %s held %s to %s on %s (%s=%" PRIu64 ").",
			say_time(held->length_ns).text, cgroup.text,
			finding->victim ? finding->victim->command ?: finding->victim->name : "it",
			say_rate(limit, (double)held->limit).text, device_title(finding->device),
			cgroup_io_limit_names[limit], held->limit);
	finding_evidence(finding, "The cgroup used %s of what the limit allowed.",
			 say_share(held->used, held->allowed).text);
	if (held->stall_ns)
		finding_evidence(finding,
				 "It was stalled on I/O for %s of that time (io.pressure), and its "
				 "requests were in the block layer for %s.",
				 say_share(held->stall_ns, held->length_ns).text,
				 say_share(held->traced_ns, held->length_ns).text);
	if (held->was_changed)
		finding_evidence(finding, "The limit was set or changed during the capture.");
	if (finding->culprit)
		finding_evidence(finding, "%s, which is under the same limit, used most of it.",
				 party_title(finding->culprit).text);
	finding_evidence(finding, "The kernel holds such I/O before it reaches the device's queue, "
				  "so the wait is in no request's latency.");
	finding_advise(finding,
		       "Raise or remove %s for %u:%u in /sys/fs/cgroup%s/io.max, or in the unit or "
		       "container that sets it%s.",
		       cgroup_io_limit_names[limit], device_major(limited->device),
		       device_minor(limited->device), limited->cgroup,
		       finding->culprit ? ". Or give the heavy user a limit of its own" : "");
	finding_set(finding, "cgroup", json_string(limited->cgroup));
	finding_set(finding, "limit", json_string(cgroup_io_limit_names[limit]));
	finding_set(finding, "limit_value", count_json(held->limit));
	if (!finding->victim)
		finding_set(finding, "victim_cgroup", json_string(limited->cgroup));
}

static int report(struct finding_input *input, const struct limited *limited,
		  enum cgroup_io_limit limit)
{
	const struct held *held = &limited->held[limit];
	struct sharers sharers = find_sharers(limited, op_of(limit));
	const struct user *victim = sharers.other ?: sharers.largest;
	bool is_intended = !sharers.other && !held->was_changed &&
			   held->bytes >= held->ios * SMALL_IO_SECTORS * SECTOR_BYTES / 2 &&
			   protects_others(input, limited, held);
	int selected = input_choose_stack(input, limited->device);
	struct finding *finding;

	if (selected <= 0 || (!victim && filter_names_processes(&input->info->filter)))
		return MIN(selected, 0);
	finding = finding_add(input, is_intended ? SEVERITY_INFO : SEVERITY_WARNING, held->start_ns,
			      held->end_ns);
	if (!finding || (victim && !(finding->victim = input_keep_party(input, &victim->party))) ||
	    (sharers.other &&
	     !(finding->culprit = input_keep_party(input, &sharers.largest->party))))
		return -ENOMEM;
	finding->harm = held->length_ns + held->hidden_stall_ns;
	describe(finding, limited, limit);
	if (is_intended)
		finding_evidence(finding,
				 "This is bulk I/O on a device that others use too, so the "
				 "limit is probably doing its job.");
	finding_show_window(finding, input->info, "top", "--by cgroup");
	return 0;
}

static int find(struct finding_input *input, const void *arg)
{
	const struct throttled_state *state = arg;

	for (const struct limited *limited = state->list; limited < state->list + state->count;
	     limited++) {
		const struct held *held = limited->held;
		int tightest = 0;

		for (int limit = 1; limit < CGROUP_IO_LIMITS; limit++)
			if (held[limit].length_ns * held[limit].used / MAX(held[limit].allowed, 1) >
			    held[tightest].length_ns * held[tightest].used /
				    MAX(held[tightest].allowed, 1))
				tightest = limit;
		if ((held[tightest].length_ns >= MIN_HELD_NS ||
		     held[tightest].hidden_stall_ns >= MIN_HIDDEN_STALL_NS) &&
		    report(input, limited, tightest))
			return -ENOMEM;
	}
	return 0;
}

/* With a culprit, iocost only shares out a busy disk, and the neighbour is the cause. */
void finding_name_io_cost(struct finding *finding)
{
	const struct party *victim = finding->victim;

	if (finding->hold != HOLD_IO_COST || finding->kind->is_cause || !victim || finding->culprit)
		return;
	finding_list(finding, "also", json_string(finding->kind->name));
	finding->kind = &throttled_kind;
	finding_summary(finding, "iocost held back the I/O of %s. %s", party_title(victim).text,
			tree_find_string(finding->keys, "summary"));
	finding_advice(finding, hold_words[HOLD_IO_COST].advice);
	finding_set(finding, "cgroup", name_json(victim->cgroup));
	finding_set(finding, "limit", json_string("iocost"));
}

const struct finding_kind throttled_kind = {
	.name = "throttled",
	.is_cause = true,
	.state_bytes = sizeof(struct throttled_state),
	.observe_sample = observe_sample,
	.find_in_capture = find,
};
