/* Names who was harmed and who caused it, and lowers a finding to info if nobody was harmed. */
#include <stdio.h>
#include <string.h>

#include "analyze/views/findings/finding.h"
#include "formats/context/fields.h"
#include "formats/context/meta.h"

#define MIN_VICTIM_REQUESTS 3
#define MIN_BULK_SHARE (2.0 / 3)
#define MIN_FLUSHED_SECTORS 8192 /* 4 MiB; less does not make a cache slow to empty */
#define CACHE_FILL_NS NS_PER_S   /* writes this long before a flush may be in the cache */
#define MAX_ORDINARY_FACTOR 4    /* a request is part of a crowd up to this times its mean */
#define MAX_HEALTHY_FLUSH_NS (5 * NS_PER_S)
#define FULL_QUEUE_SHARE 0.7 /* schedulers keep a quarter of the tags from writes */

static const struct {
	const char *role, *advice;
} role_advice[] = {
	{ "checkpointer",
	  "Spread the checkpoint out: raise checkpoint_completion_target and max_wal_size, and "
	  "avoid a CHECKPOINT command at busy times. A separate device for the WAL also helps." },
	{ "autovacuum", "Slow the vacuum down: raise autovacuum_vacuum_cost_delay, or lower "
			"autovacuum_vacuum_cost_limit." },
};

static struct phrase say_limit(const struct finding *finding, const char *limit)
{
	const char *cgroup = finding->culprit->cgroup;

	if (cgroup && strcmp(cgroup, "/") != 0)
		return say("set %s for %s in the io.max of its cgroup", limit,
			   device_title(finding->device));
	return say("run it in a cgroup whose io.max sets %s", limit);
}

static void advise_on_resync(struct finding *finding)
{
	const char *name = finding->culprit->name;

	finding_advise(finding,
		       "%sower /sys/block/%.*s/md/sync_speed_max, and sync_speed_min too, since md "
		       "keeps that speed whoever is waiting. A check can wait for a quiet time; a "
		       "slower rebuild leaves the array exposed for longer.",
		       finding->culprit->kind == PARTY_ARRAY
			       ? "This looks like a resync or a rebuild: see /proc/mdstat. L"
			       : "L",
		       (int)strcspn(name, "_"), name);
}

static void advise_on_process(struct finding *finding, const struct activity_cell *work)
{
	struct traffic_sums all = cell_traffic(work);
	bool reads = work->traffic[TRAFFIC_READS].sectors > all.sectors / 2;
	bool large = all.sectors >= all.count * SMALL_IO_SECTORS / 2;
	const struct party *culprit = finding->culprit;

	for (size_t i = 0; culprit->command && i < ARRAY_SIZE(role_advice); i++) {
		if (strstr(culprit->command, role_advice[i].role)) {
			finding_advice(finding, role_advice[i].advice);
			return;
		}
	}
	if (work->traffic[TRAFFIC_BACKGROUND].sectors > all.sectors / 2)
		finding_advise(finding,
			       "Slow the writes of %s down: %s, or have it use direct I/O. ionice "
			       "does not affect writeback. A lower vm.dirty_background_bytes makes "
			       "the bursts smaller.",
			       party_title(culprit).text, say_limit(finding, "wbps").text);
	else
		finding_advise(finding,
			       "Slow %s down: %s, or use ionice -c3 under bfq or mq-deadline. Or "
			       "move it to another time or device.",
			       party_title(culprit).text,
			       say_limit(finding, reads ? (large ? "rbps" : "riops")
							: (large ? "wbps" : "wiops"))
				       .text);
}

static void advise_on_culprit(struct finding *finding, const struct activity_cell *work)
{
	enum party_kind kind = finding->culprit->kind;

	if (kind == PARTY_RESYNC || kind == PARTY_ARRAY)
		advise_on_resync(finding);
	else if (work->discards > cell_traffic(work).count)
		finding_advice(finding, DISCARD_ADVICE);
	else if (kind == PARTY_SWAP)
		finding_advice(finding, "The machine is short of memory, and is swapping. Find the "
					"process that grew, or move swap to another device.");
	else if (kind == PARTY_JOURNAL)
		finding_advice(finding, "The file system is writing much metadata. Look for a "
					"program that creates, changes or deletes many files.");
	else if (kind == PARTY_WORKER)
		finding_advice(finding,
			       "Kernel workers mostly write back what others dirtied, and this "
			       "capture does not show who. Record with `iocap --files` from before "
			       "the writing starts. A lower vm.dirty_background_bytes makes the "
			       "bursts smaller.");
	else
		advise_on_process(finding, work);
}

static void describe_attribution(struct finding *finding, const struct activity_row *row)
{
	const double *sectors = row->sectors;
	double for_it = sectors[BASIS_SEEN] + sectors[BASIS_INFERRED];
	enum basis basis = sectors[BASIS_SEEN] >= for_it / 2 ? BASIS_SEEN : BASIS_INFERRED;
	struct title title = party_title(row->party);

	if (for_it <= sectors[BASIS_SUBMITTED] / 4 || !row->submitter)
		return;
	finding_set(finding, "attribution", json_string(basis_names[basis]));
	if (row->party->kind == PARTY_RESYNC)
		finding_evidence(
			finding,
			"%s submitted this I/O. It is inferred to be the resync's, since it "
			"did not come from the array's users.",
			row->submitter->name);
	else if (basis == BASIS_SEEN)
		finding_evidence(
			finding,
			"%s submitted this I/O for %s, which was seen holding the files open.",
			row->submitter->name, title.text);
	else
		finding_evidence(finding,
				 "%s submitted this I/O. That it did so for %s is inferred from "
				 "/proc/PID/io, which covers all devices.",
				 row->submitter->name, title.text);
}

void finding_blame(struct finding *finding, const struct activity_row *row, struct cell_range range)
{
	struct activity_cell work = row_sum(row, range);
	const char *file = row->file.item;

	finding->culprit = row->party;
	describe_attribution(finding, row);
	if (file && row->file.lead >= cell_traffic(&work).sectors / 8 &&
	    row->party->kind != PARTY_ARRAY) {
		finding->file = file;
		finding_evidence(finding, "The file that %s used most was %s.",
				 party_title(row->party).text, file);
	}
	advise_on_culprit(finding, &work);
}

/* With parity, an array's thread also works for its users, but about as much as they ask. */
bool row_may_be_culprit(const struct finding_input *input, const struct activity_row *row,
			const struct party *victim, struct cell_range range)
{
	const struct activity_table *activity = input->activity;
	struct activity_cell own, users = { 0 };

	if (!row->party->is_known || row->party == victim)
		return false;
	if (row->party->kind == PARTY_JOURNAL)
		return row->committer.item != victim;
	if (row->party->kind != PARTY_ARRAY)
		return true;
	own = row_sum(row, range);
	for (size_t i = 0; i < activity->count; i++) {
		const struct activity_row *other = activity->rows[i];
		struct activity_cell part;

		if (!layers_is_above(input->layers, other->device->number, row->device->number))
			continue;
		part = row_sum(other, range);
		cell_add(&users, &part);
	}
	return cell_traffic(&own).sectors >= 4 * cell_traffic(&users).sectors;
}

enum hold find_hold(const struct trace_info *info, const struct device *device, bool writes,
		    double depth)
{
	const json_t *queue = json_object_get(meta_device(info->meta, device->number), "queue");
	double tags = (double)field_unsigned(queue, "nr_requests");

	if (!tags)
		return HOLD_UNKNOWN;
	if (depth >= FULL_QUEUE_SHARE * tags)
		return HOLD_NO_TAG;
	if (json_object_get(queue, "io_cost_qos"))
		return HOLD_IO_COST;
	return writes && field_unsigned(queue, "wbt_lat_usec") ? HOLD_WRITEBACK : HOLD_UNKNOWN;
}

const struct hold_words hold_words[] = {
	[HOLD_UNKNOWN] = { NULL, "before it was given a request" },
	[HOLD_NO_TAG] = { "no-tag",
			  "waiting for a free request, since all nr_requests were in use" },
	[HOLD_IO_COST] = { "iocost", "held by iocost, the controller behind io.weight",
			   "Raise the cgroup's io.weight, or loosen io.cost.qos for the device." },
	[HOLD_WRITEBACK] = { "wbt", "held by writeback throttling (wbt)",
			     "Writeback throttling holds writes back while reads are slower than "
			     "/sys/block/DEVICE/queue/wbt_lat_usec. Raise that, or set it to 0." },
};

void finding_describe_hold(struct finding *finding, const struct trace_info *info, bool writes,
			   const struct traffic_sums *mean)
{
	const struct hold_words *words =
		&hold_words[find_hold(info, finding->device, writes, mean->depth)];

	if (mean->allocation_ns <= mean->latency_ns / 2 || !words->name)
		return;
	finding_set(finding, "held_by", json_string(words->name));
	finding_evidence(finding, "%s of the time was spent %s.",
			 say_share(mean->allocation_ns, mean->latency_ns).text, words->phrase);
	if (words->advice && finding->victim)
		finding_more_advice(finding, words->advice);
}

void finding_describe_class_hold(struct finding *finding, const struct finding_input *input,
				 enum io_class class)
{
	struct activity_cell sum =
		device_sum(input->activity, finding->device->number,
			   activity_cells(input->activity, finding->start_ns, finding->end_ns));
	struct traffic_sums mean = traffic_means(&sum.traffic[traffic_of(class)]);

	finding_describe_hold(finding, input->info, class != CLASS_READ, &mean);
}

/* Who used a device within a finding's window. */
struct users {
	struct cell_range range;
	struct activity_cell all;
	double bulk_busy_ns;
	const struct activity_row *busiest;
	struct activity_cell busiest_sum;
	bool busiest_is_new;  /* it did far more within the window than outside it */
	bool busiest_arrived; /* it did next to nothing outside the window */
	const struct party *victim;
	double victim_rank;
	struct activity_cell victim_sum;
	bool harmed;
};

static double weight(const struct finding *finding, const struct activity_cell *sum)
{
	if (finding->bottleneck == BOTTLENECK_FLUSH)
		return sum->traffic[TRAFFIC_SYNC_WRITES].sectors +
		       sum->traffic[TRAFFIC_BACKGROUND].sectors;
	return (double)sum->busy_ns;
}

static double work_done(const struct activity_cell *sum)
{
	struct traffic_sums all = cell_traffic(sum);

	return all.sectors + SMALL_IO_SECTORS * (all.count + sum->discards);
}

static void find_busiest(const struct activity_table *activity, const struct finding *finding,
			 struct users *users)
{
	double inside = (double)(users->range.end - users->range.first);
	double outside = (double)activity->cell_count - inside;
	struct activity_cell whole;

	for (size_t i = 0; i < activity->count; i++) {
		const struct activity_row *row = activity->rows[i];
		struct activity_cell sum;

		if (row->device != finding->device)
			continue;
		sum = row_sum(row, users->range);
		cell_add(&users->all, &sum);
		users->bulk_busy_ns += row_is_bulk(row, &sum) ? (double)sum.busy_ns : 0;
		if (weight(finding, &sum) > weight(finding, &users->busiest_sum)) {
			users->busiest = row;
			users->busiest_sum = sum;
		}
	}
	if (!users->busiest || !outside)
		return;
	whole = row_sum(users->busiest, activity_all_cells(activity));
	users->busiest_arrived = finding->kind->comes_in_episodes &&
				 work_done(&users->busiest_sum) >= 0.95 * work_done(&whole);
	users->busiest_is_new = work_done(&users->busiest_sum) / inside >=
				2 * (work_done(&whole) - work_done(&users->busiest_sum)) / outside;
}

static void consider_victim(const struct finding_input *input, const struct activity_row *row,
			    enum traffic traffic, struct users *users)
{
	const struct activity_table *activity = input->activity;
	struct activity_cell sum = row_sum(row, users->range);
	struct activity_cell whole = row_sum(row, activity_all_cells(activity));
	const struct traffic_sums *inside = &sum.traffic[traffic], *all = &whole.traffic[traffic];
	const struct party *waiter =
		inside->count ? row_waiter(activity, row, traffic, inside) : NULL;
	double others = all->count - inside->count;
	double usual_ns =
		others >= MIN_VICTIM_REQUESTS ? (all->latency_ns - inside->latency_ns) / others : 0;
	struct traffic_sums mean = traffic_means(inside);
	bool harmed;
	double rank;

	if (!waiter || all->count < MIN_VICTIM_REQUESTS)
		return;
	harmed = usual_ns ? slowdown_hurts(mean.latency_ns, usual_ns, mean.sectors)
			  : is_slower_than(NOTICEABLE_NS, mean.latency_ns, mean.sectors);
	/* A party that arrives with a burst of its own has only itself to wait for. */
	if (row == users->busiest && users->busiest_arrived && mean.depth >= MIN_VICTIM_REQUESTS)
		harmed = false;
	if (users->busiest &&
	    attributor_is_pipeline(input->attributor, waiter, users->busiest->party))
		harmed = false;
	users->harmed |= harmed;
	/* Those who were harmed come first, and among them those who did not make the load. */
	rank = inside->latency_ns * (harmed ? 1e6 : 1) * (row == users->busiest ? 1e-3 : 1) *
	       (row->party == waiter ? 1 : 1e-2);
	if (rank > users->victim_rank) {
		users->victim_rank = rank;
		users->victim = waiter;
		users->victim_sum = sum;
	}
}

static struct users find_users(const struct finding_input *input, const struct finding *finding)
{
	const struct activity_table *activity = input->activity;
	int64_t before_ns = finding->bottleneck == BOTTLENECK_FLUSH ? CACHE_FILL_NS : 0;
	struct users users = { activity_cells(activity, finding->start_ns - before_ns,
					      finding->end_ns) };

	find_busiest(activity, finding, &users);
	users.range = activity_cells(activity, finding->start_ns, finding->end_ns);
	for (size_t i = 0; i < activity->count; i++)
		for (int traffic = 0;
		     activity->rows[i]->device == finding->device && traffic < TRAFFIC_BACKGROUND;
		     traffic++)
			consider_victim(input, activity->rows[i], traffic, &users);
	return users;
}

/* A fault of the device matters whoever was using it, and no neighbour is to blame for it. */
static bool device_is_at_fault(const struct finding *finding, const struct users *users)
{
	struct traffic_sums all = cell_traffic(&users->all), mean = traffic_means(&all);
	double busy_ns =
		MIN((double)users->all.busy_ns, (double)(finding->end_ns - finding->start_ns));

	if (finding->bottleneck == BOTTLENECK_UNFINISHED || finding->kind == &slow_member_kind ||
	    finding->failed)
		return true;
	if (finding->bottleneck == BOTTLENECK_FLUSH)
		return finding->latency_ns >= MAX_HEALTHY_FLUSH_NS;
	if (finding->kind == &stall_kind && finding->silence_ns >= finding->latency_ns / 2)
		return !finding->culprit;
	if (finding->kind == &stall_kind && finding->bottleneck != BOTTLENECK_QUEUE)
		return finding->latency_ns > MAX_ORDINARY_FACTOR * mean.latency_ns;
	if (finding->kind == &latency_spike_kind && finding->bottleneck == BOTTLENECK_DEVICE)
		return true;
	return all.count && !users->all.discards &&
	       is_slower_than(HURTFUL_NS, busy_ns / all.count, mean.sectors);
}

static bool busiest_is_to_blame(const struct finding_input *input, const struct finding *finding,
				const struct users *users)
{
	const struct activity_row *row = users->busiest;
	double own = weight(finding, &users->busiest_sum);

	if (!row || own < weight(finding, &users->all) / 2 ||
	    (finding->kind->comes_in_episodes && finding->kind != &stall_kind &&
	     !users->busiest_is_new))
		return false;
	/* A party's own writeback is worth naming, since it does not know that it waits for it. */
	if (row->party == finding->victim)
		return row->sectors[BASIS_SEEN] + row->sectors[BASIS_INFERRED] >
			       row->sectors[BASIS_SUBMITTED] &&
		       row_is_bulk(row, &users->busiest_sum);
	if (finding->bottleneck == BOTTLENECK_FLUSH &&
	    (own < MIN_FLUSHED_SECTORS || !row_is_bulk(row, &users->busiest_sum)))
		return false;
	return own >= 2 * weight(finding, &users->victim_sum) &&
	       row_may_be_culprit(input, row, finding->victim, users->range);
}

static void lower_to_info(struct finding *finding, const struct users *users)
{
	finding->severity = SEVERITY_INFO;
	finding->victim = NULL;
	finding_evidence(finding,
			 "Most of this load was from %s, and no other program was slowed enough to "
			 "raise an alarm.",
			 party_title(users->busiest->party).text);
	finding_advice(finding, "Nothing needs fixing: a bulk job keeps the device busy, and so "
				"waits for it. Only a faster device would finish it sooner.");
}

static bool is_traced_resync(const struct activity_table *activity, const struct party *resync)
{
	for (size_t i = 0; i < activity->count; i++)
		if (activity->rows[i]->party == resync)
			return true;
	return false;
}

/* A resync leaves no event on the array itself, so without its members only the samples show it. */
static bool blame_hidden_resync(struct finding *finding, struct finding_input *input)
{
	uint32_t number = finding->device->number;

	for (size_t i = 0; i < input->syncs->count; i++) {
		const struct array_sync *sync = &input->syncs->list[i];
		const char *name = meta_device_kernel_name(input->info->meta, sync->device) ?: "md";
		struct party like = resync_party(name);
		const struct party *resync = input_keep_party(input, &like);

		if ((number != sync->device &&
		     !layers_is_above(input->layers, number, sync->device)) ||
		    MIN(finding->end_ns, sync->end_ns) - MAX(finding->start_ns, sync->start_ns) <
			    (finding->end_ns - finding->start_ns) / 2 ||
		    !resync || is_traced_resync(input->activity, resync))
			continue;
		finding->culprit = resync;
		finding_set(finding, "attribution", json_string(basis_names[BASIS_INFERRED]));
		finding_evidence(finding,
				 "%s was running a %s at the time, which is the likely cause.",
				 name, sync->action);
		advise_on_resync(finding);
		return true;
	}
	return false;
}

/* Whether the window holds a bulk job, or a party that arrived with a deep queue of its own. */
static bool is_own_load(const struct finding *finding, const struct users *users)
{
	struct traffic_sums busiest = cell_traffic(&users->busiest_sum);

	if (users->bulk_busy_ns >= MIN_BULK_SHARE * (double)users->all.busy_ns)
		return true;
	return users->busiest_arrived && finding->bottleneck != BOTTLENECK_FLUSH &&
	       busiest.depth >= MIN_VICTIM_REQUESTS * busiest.count;
}

static void blame_busiest(struct finding *finding, const struct users *users)
{
	finding_evidence(
		finding, "%s had %s of the device's %s in this time.",
		party_title(users->busiest->party).text,
		say_share(weight(finding, &users->busiest_sum), weight(finding, &users->all)).text,
		finding->bottleneck == BOTTLENECK_FLUSH ? "writes" : "work");
	finding_blame(finding, users->busiest, users->range);
}

void finding_name_parties(struct finding *finding, struct finding_input *input)
{
	struct users users = find_users(input, finding);
	bool is_stalled = finding->bottleneck == BOTTLENECK_UNFINISHED ||
			  finding->silence_ns >= STALL_CRITICAL_NS;
	bool at_fault = device_is_at_fault(finding, &users) || !users.busiest;

	/* A stall has named its victim already, whose one request a mean may hide. */
	if (finding->victim && (!users.busiest || finding->victim != users.busiest->party))
		users.harmed = true;
	else if (users.victim && !finding->is_background)
		finding->victim = users.victim;
	/* Commits that always wait for flushes do so whoever else uses the device. */
	users.harmed |= finding->victim && finding->kind == &flush_bound_kind;
	if (!at_fault && !users.harmed && is_own_load(finding, &users)) {
		lower_to_info(finding, &users);
		return;
	}
	if (!finding->kind->about_time) {
		finding->victim = NULL;
		return;
	}
	if (finding->victim && finding->kind != &stall_kind)
		finding_evidence(finding, "%s waited for these requests.",
				 party_title(finding->victim).text);
	if (finding->culprit || finding->kind->is_cause ||
	    (!is_stalled && blame_hidden_resync(finding, input)))
		return;
	if (!at_fault && busiest_is_to_blame(input, finding, &users))
		blame_busiest(finding, &users);
}
