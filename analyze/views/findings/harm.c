/* Finds who was harmed by a symptom and who caused it, and lowers it to info if nobody was. */
#include "analyze/views/findings/finding.h"

#define MIN_VICTIM_REQUESTS 3
#define MIN_BULK_SHARE (2.0 / 3)
#define MIN_FLUSHED_SECTORS 8192 /* 4 MiB; less does not make a cache slow to empty */
#define CACHE_FILL_NS NS_PER_S   /* writes this long before a flush may be in the cache */
#define MAX_ORDINARY_FACTOR 4    /* a request is part of a crowd up to this times its mean */
#define SLOWDOWN_FACTOR 4 /* a disk may well write two or three times as slowly as it reads */
#define MAX_HEALTHY_FLUSH_NS (5 * NS_PER_S)

/* Who used a device within a finding's window. */
struct users {
	struct cell_range range;
	struct activity_cell all;
	double bulk_busy_ns;
	const struct activity_row *busiest;
	struct activity_cell busiest_sum;
	bool busiest_is_new;  /* it did far more within the window than outside it */
	bool busiest_arrived; /* it did next to nothing outside the window */
	bool throughput_fell; /* the device got far less done than outside the window */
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
		if (row_is_bulk(row, &sum) || party_is_bulk_job(activity, row->device, row->party))
			users->bulk_busy_ns += (double)sum.busy_ns;
		if (weight(finding, &sum) > weight(finding, &users->busiest_sum)) {
			users->busiest = row;
			users->busiest_sum = sum;
		}
	}
	if (!users->busiest || !outside)
		return;
	whole = device_sum(activity, finding->device->number, activity_all_cells(activity));
	users->throughput_fell = SLOWDOWN_FACTOR * work_done(&users->all) / inside <
					 (work_done(&whole) - work_done(&users->all)) / outside &&
				 row_is_bulk(users->busiest, &users->busiest_sum) &&
				 !users->all.discards;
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
	bool is_busiest = users->busiest && row->party == users->busiest->party, harmed;
	double rank;

	if (!waiter || !is_enough_to_judge(all->count, all->latency_ns))
		return;
	harmed = usual_ns ? slowdown_hurts(mean.latency_ns, usual_ns, mean.sectors)
			  : is_slower_than(NOTICEABLE_NS, mean.latency_ns, mean.sectors);
	/* A party that arrives with a burst of its own has only itself to wait for. */
	if (is_busiest && users->busiest_arrived && mean.depth >= MIN_VICTIM_REQUESTS)
		harmed = false;
	if (users->busiest &&
	    attributor_is_pipeline(input->attributor, waiter, users->busiest->party))
		harmed = false;
	users->harmed |= harmed;
	/* Those who were harmed come first, and among them those who did not make the load. */
	rank = inside->latency_ns * (harmed ? 1e6 : 1) * (is_busiest ? 1e-3 : 1) *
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
	for (size_t i = 0; i < activity->count; i++) {
		const struct activity_row *row = activity->rows[i];

		/* Beneath an array with parity, the users' requests cannot be told from its own. */
		if (row->device != finding->device &&
		    !layers_is_above(input->layers, row->device->number, finding->device->number))
			continue;
		for (int traffic = 0; traffic < TRAFFIC_BACKGROUND; traffic++)
			consider_victim(input, row, traffic, &users);
	}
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
	if (finding->kind == &unfinished_kind)
		return !all.count;
	if (finding->kind == &stall_kind && finding->silence_ns >= finding->latency_ns / 2)
		return !finding->culprit;
	if (finding->kind == &stall_kind && finding->bottleneck != BOTTLENECK_QUEUE)
		return finding->latency_ns > MAX_ORDINARY_FACTOR * mean.latency_ns;
	if (finding->kind == &latency_spike_kind &&
	    (finding->bottleneck == BOTTLENECK_DEVICE ||
	     (users->throughput_fell && !users->busiest_is_new)))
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
	finding->main_party = users->busiest->party;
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
		finding_advise_on_resync(finding);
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

	if (!at_fault && finding->victim &&
	    party_is_bulk_job(input->activity, finding->device, finding->victim))
		finding->victim = NULL;
	/* A stall has named its victim already, whose one request a mean may hide. */
	if (finding->victim && (!users.busiest || finding->victim != users.busiest->party))
		users.harmed = true;
	else if (users.victim && !finding->is_background)
		finding->victim = users.victim;
	/* Commits that always wait for flushes do so whoever else uses the device. */
	users.harmed |= finding->victim && finding->kind == &flush_bound_kind;
	if (!at_fault && !users.harmed && finding->kind != &unfinished_kind &&
	    is_own_load(finding, &users)) {
		lower_to_info(finding, &users);
		return;
	}
	if (finding->kind == &requeues_kind) {
		finding->victim = NULL;
		return;
	}
	if (finding->victim && finding->kind != &stall_kind && finding->kind != &unfinished_kind)
		finding_evidence(finding, "%s waited for these requests.",
				 party_title(finding->victim).text);
	if (finding->culprit || finding->kind->is_cause ||
	    (!is_stalled && blame_hidden_resync(finding, input)))
		return;
	if (!at_fault && busiest_is_to_blame(input, finding, &users))
		blame_busiest(finding, &users);
}
