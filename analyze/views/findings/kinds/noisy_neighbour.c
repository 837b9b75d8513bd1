/*
 * One party's requests were slow while another kept the device busy. There are three kinds of
 * evidence. The table of delays shows whose requests were served during each wait. The activity
 * shows whether the victim was slow just when the culprit was at work, wherever the delay arose: in
 * a flush, in an array or inside the device. It also shows a culprit that always had a deep queue.
 */
#include <stdlib.h>
#include <string.h>

#include "analyze/views/findings/finding.h"

#define MAX_REPORTED 8
#define MAX_CANDIDATES 64
#define MAX_OTHERS 3
#define MIN_REQUESTS 3
#define MIN_CROWDED_FACTOR 3
#define MIN_FACTOR 1.5 /* when the times with and without the culprit are compared */
#define MIN_LOSS_NS (100 * NS_PER_MS)
#define MIN_DELAY_NS NS_PER_MS
#define ACTIVE_SHARE 0.25 /* of its usual load, from which a party counts as at work */
#define MIN_BUSY_SHARE 0.25
#define MIN_BYTES_PER_NS 0.004 /* a cache absorbs 4 MB/s in little time, but must flush it */
#define MIN_DEPTH 4            /* of a culprit that never pauses */
#define SLOW_CELL_FACTOR 3     /* times the median, from which a cell is no baseline */

struct crowding {
	const struct activity_row *victim_row, *culprit_row;
	const struct party *victim;               /* who waits for the requests of `victim_row` */
	struct traffic_sums crowded, uncontended; /* means */
	double baseline_ns;
	int64_t start_ns, end_ns;
	uint64_t slowest_id;
	const struct delay_pair *pair; /* if it rests on the table of delays */
	bool has_contrast;             /* the victim was faster without the culprit */
	bool writes, is_bulk, hurts, is_dropped;
	double culprit_work;
	/* Other parties that would explain the delay about as well. */
	const struct party *others[MAX_OTHERS];
	size_t other_count;
};

struct search {
	struct finding_input *input;
	struct crowding list[MAX_CANDIDATES];
	size_t count;
};

static bool has_uncontended(const struct crowding *crowding)
{
	return crowding->uncontended.count >= MIN_REQUESTS;
}

static double time_lost(const struct crowding *crowding)
{
	return (crowding->crowded.latency_ns - crowding->baseline_ns) * crowding->crowded.count;
}

static bool is_significant(const struct crowding *crowding, double factor)
{
	double latency_ns = crowding->crowded.latency_ns;

	return is_enough_to_judge(crowding->crowded.count, time_lost(crowding)) &&
	       latency_ns >= factor * crowding->baseline_ns &&
	       latency_ns >= crowding->baseline_ns + MIN_DELAY_NS &&
	       time_lost(crowding) >= MIN_LOSS_NS;
}

static bool share_a_cgroup(const struct party *one, const struct party *other)
{
	return !strcmp(one->cgroup ?: "/", other->cgroup ?: "/");
}

/* Parts of one service are meant to share a device, and so are two bulk jobs. */
static bool hurts(const struct finding_input *input, const struct crowding *crowding)
{
	const struct party *victim = crowding->victim, *culprit = crowding->culprit_row->party;
	double latency_ns = crowding->crowded.latency_ns, sectors = crowding->crowded.sectors;
	double factor = latency_ns / MAX(crowding->baseline_ns, 1);

	if (attributor_is_pipeline(input->attributor, victim, culprit) ||
	    is_fleeting(latency_ns, sectors, crowding->end_ns - crowding->start_ns))
		return false;
	if (crowding->is_bulk)
		return victim->kind == PARTY_PROCESS && culprit->kind == PARTY_PROCESS &&
		       has_uncontended(crowding) &&
		       factor >= (share_a_cgroup(victim, culprit) ? 10 : 5) &&
		       slowdown_hurts(latency_ns, crowding->baseline_ns, sectors);
	if (!crowding->has_contrast ||
	    (!strcmp(victim->name, culprit->name) && share_a_cgroup(victim, culprit)))
		return factor >= MIN_CROWDED_FACTOR &&
		       slowdown_hurts(latency_ns, crowding->baseline_ns, sectors);
	return contrast_hurts(latency_ns, crowding->baseline_ns, sectors);
}

/* Harm to a party that waits for each request outweighs any to a journal or to a bulk job. */
static double harm(const struct crowding *crowding)
{
	return time_lost(crowding) * (crowding->is_bulk ? 1e-4 : 1) *
	       (crowding->victim_row->party->kind == PARTY_PROCESS ? 1 : 1e-2);
}

static bool is_worse(const struct crowding *one, const struct crowding *other)
{
	return one->hurts != other->hurts ? one->hurts : harm(one) > harm(other);
}

static double work_in(const struct activity_cell *sum)
{
	return (double)sum->busy_ns + cell_traffic(sum).sectors * SECTOR_BYTES;
}

/* Completes a candidate and keeps it, unless the list is full of worse ones. */
static void offer(struct search *search, struct crowding crowding, enum traffic traffic)
{
	const struct activity_table *activity = search->input->activity;
	const struct activity_row *row = crowding.victim_row;
	struct cell_range range = activity_cells(activity, crowding.start_ns, crowding.end_ns);
	struct activity_cell own = row_sum(row, range),
			     other = row_sum(crowding.culprit_row, range);
	struct crowding *mildest = search->list;

	crowding.victim = row_waiter(activity, row, traffic, &own.traffic[traffic]);
	crowding.is_bulk = !crowding.victim;
	crowding.victim = crowding.victim ?: row->party;
	if ((crowding.is_bulk && row->party->kind > PARTY_WORKER) ||
	    !row_may_be_culprit(search->input, crowding.culprit_row, crowding.victim, range))
		return;
	crowding.writes = traffic != TRAFFIC_READS;
	crowding.culprit_work = work_in(&other);
	crowding.hurts = hurts(search->input, &crowding);
	for (size_t i = 0; i < search->count; i++)
		if (is_worse(mildest, &search->list[i]))
			mildest = &search->list[i];
	if (search->count < MAX_CANDIDATES)
		search->list[search->count++] = crowding;
	else if (is_worse(&crowding, mildest))
		*mildest = crowding;
}

/*
 * No uncontended sample exists, so the baseline is estimated: latency minus queue time or, if the
 * contention was inside the device, latency divided by depth.
 */
static double estimate_baseline(const struct traffic_sums *crowded)
{
	if (crowded->queue_ns > crowded->latency_ns / 2)
		return crowded->latency_ns - crowded->queue_ns;
	return is_slower_than(HURTFUL_NS, crowded->latency_ns, crowded->sectors)
		       ? crowded->latency_ns / MAX(crowded->depth, 1)
		       : crowded->latency_ns;
}

static void examine_pair(struct search *search, const struct delay_pair *pair)
{
	const struct finding_input *input = search->input;
	const struct delay_pair *own =
		delays_find(input->delays, pair->device, pair->victim, pair->victim);
	struct crowding crowding = {
		.victim_row = activity_find(input->activity, pair->device, pair->victim),
		.culprit_row = activity_find(input->activity, pair->device, pair->culprit),
		.crowded = traffic_means(&pair->totals),
		.start_ns = pair->crowded.start_ns,
		.end_ns = pair->crowded.end_ns,
		.slowest_id = pair->slowest_id,
		.pair = pair,
	};

	if (own)
		crowding.uncontended = traffic_means(&own->totals);
	crowding.baseline_ns = has_uncontended(&crowding) ? crowding.uncontended.latency_ns
							  : estimate_baseline(&crowding.crowded);
	if (crowding.victim_row && crowding.culprit_row && pair->victim->is_known &&
	    is_significant(&crowding, MIN_CROWDED_FACTOR))
		offer(search, crowding,
		      pair->crowded_reads > pair->crowded.count / 2 ? TRAFFIC_READS
								    : TRAFFIC_SYNC_WRITES);
}

/* When a party was at work. A cell next to its work counts as neither with it nor without it. */
struct presence {
	enum {
		WITHOUT,
		NEXT_TO,
		WITH
	} cells[MAX_CELLS];
	struct activity_cell sums[WITH + 1];
	double counts[WITH + 1];
};

/* The usual load is the mean weighted by itself, which idle cells do not lower. */
static void find_presence(const struct activity_table *activity, const struct activity_row *row,
			  struct presence *presence)
{
	double busy = 0, busy_squares = 0, sectors = 0, sector_squares = 0;
	size_t count = activity->cell_count;

	*presence = (struct presence){ 0 };
	for (size_t i = 0; i < count; i++) {
		double ns = (double)row_cell(row, i)->busy_ns,
		       size = cell_traffic(row_cell(row, i)).sectors;

		busy += ns;
		busy_squares += ns * ns;
		sectors += size;
		sector_squares += size * size;
	}
	for (size_t i = 0; i < count; i++) {
		if ((double)row_cell(row, i)->busy_ns * busy <= ACTIVE_SHARE * busy_squares &&
		    cell_traffic(row_cell(row, i)).sectors * sectors <=
			    ACTIVE_SHARE * sector_squares)
			continue;
		presence->cells[i] = WITH;
		if (i)
			presence->cells[i - 1] = MAX(presence->cells[i - 1], NEXT_TO);
		if (i + 1 < count)
			presence->cells[i + 1] = NEXT_TO;
	}
	for (size_t i = 0; i < count; i++) {
		cell_add(&presence->sums[presence->cells[i]], row_cell(row, i));
		presence->counts[presence->cells[i]]++;
	}
}

/* A party is also busier when the device slows down, but then it gets less done, not more. */
static bool adds_real_load(const struct activity_table *activity, const struct presence *presence)
{
	const struct activity_cell *with = &presence->sums[WITH],
				   *without = &presence->sums[WITHOUT];
	double length_ns = activity_length_ns(activity, 1) * presence->counts[WITH];
	double scale = 2 * presence->counts[WITH] / MAX(presence->counts[WITHOUT], 1);
	struct traffic_sums more = cell_traffic(with), less = cell_traffic(without);

	return presence->counts[WITH] && presence->counts[WITHOUT] &&
	       (more.sectors > scale * less.sectors ||
		more.count + with->discards > scale * (less.count + without->discards)) &&
	       ((double)with->busy_ns >= MIN_BUSY_SHARE * length_ns ||
		more.sectors * SECTOR_BYTES >= MIN_BYTES_PER_NS * length_ns);
}

static double mean_latency(const struct traffic_sums *sums)
{
	return sums->latency_ns / sums->count;
}

static int by_value(const void *first, const void *second)
{
	return COMPARE(*(const double *)first, *(const double *)second);
}

/* The slowest cells are left out, since they belong to some other incident. */
static struct traffic_sums sum_without(const struct activity_row *row, enum traffic traffic,
				       const struct presence *presence)
{
	struct traffic_sums sum = { 0 };
	double means[MAX_CELLS];
	size_t count = 0;

	for (size_t i = 0; i < row->timeline.count; i++)
		if (presence->cells[i] == WITHOUT && row_cell(row, i)->traffic[traffic].count)
			means[count++] = mean_latency(&row_cell(row, i)->traffic[traffic]);
	qsort(means, count, sizeof(*means), by_value);
	for (size_t i = 0; i < row->timeline.count; i++) {
		const struct traffic_sums *sums = &row_cell(row, i)->traffic[traffic];

		if (presence->cells[i] == WITHOUT && sums->count &&
		    mean_latency(sums) <= SLOW_CELL_FACTOR * means[count / 2])
			traffic_add(&sum, sums);
	}
	return sum;
}

/* The culprit must be the heavier user, or a bulk job would be the victim of a database. */
static bool outweighs(const struct activity_cell *culprit, const struct activity_cell *victim)
{
	double sectors = cell_traffic(culprit).sectors, own = cell_traffic(victim).sectors;

	return sectors >= 4 * own ||
	       (culprit->busy_ns >= victim->busy_ns && (sectors >= own || culprit->discards));
}

/* In a cell where the culprit began or ended, a victim that ran free makes most of the requests. */
static bool is_diluted_edge(const struct activity_row *victim, enum traffic traffic,
			    const struct presence *presence, size_t cell)
{
	size_t inner;

	if (!cell || cell + 1 == MAX_CELLS ||
	    presence->cells[cell - 1] == presence->cells[cell + 1])
		return false;
	inner = presence->cells[cell - 1] == WITH ? cell - 1 : cell + 1;
	return row_cell(victim, cell)->traffic[traffic].count >
	       4 * MAX(row_cell(victim, inner)->traffic[traffic].count, 1);
}

static void compare(struct search *search, const struct activity_row *victim, enum traffic traffic,
		    const struct activity_row *culprit, const struct presence *presence)
{
	const struct activity_table *activity = search->input->activity;
	struct traffic_sums without = sum_without(victim, traffic, presence), with = { 0 };
	struct crowding crowding = { victim, culprit, .uncontended = traffic_means(&without),
				     .slowest_id = victim->slowest_id, .has_contrast = true };
	struct activity_cell own = { 0 }, other = { 0 };
	struct cell_range slow = { 0 };
	size_t cells = 0, slow_cells = 0;
	double worst_loss_ns = 0;

	crowding.baseline_ns = crowding.uncontended.latency_ns;
	for (size_t i = 0; has_uncontended(&crowding) && i < victim->timeline.count; i++) {
		const struct traffic_sums *sums = &row_cell(victim, i)->traffic[traffic];

		if (presence->cells[i] != WITH || !sums->count ||
		    is_diluted_edge(victim, traffic, presence, i))
			continue;
		cells++;
		traffic_add(&with, sums);
		cell_add(&own, row_cell(victim, i));
		cell_add(&other, row_cell(culprit, i));
		if (mean_latency(sums) < MIN_FACTOR * crowding.baseline_ns)
			continue;
		slow = (struct cell_range){ slow_cells++ ? slow.first : i, i + 1 };
		worst_loss_ns =
			MAX(worst_loss_ns, sums->latency_ns - sums->count * crowding.baseline_ns);
	}
	crowding.crowded = traffic_means(&with);
	/* One slow moment within a long overlap may be chance. So may larger requests of its own.
	 */
	if (slow_cells < 2 || slow_cells < cells / 4 ||
	    worst_loss_ns > 0.9 * time_lost(&crowding) || !is_significant(&crowding, MIN_FACTOR) ||
	    !outweighs(&other, &own) ||
	    (crowding.crowded.sectors > 4 * crowding.uncontended.sectors &&
	     crowding.crowded.sectors >= SMALL_IO_SECTORS))
		return;
	while (slow.end < activity->cell_count && presence->cells[slow.end] == WITH &&
	       !row_cell(victim, slow.end)->traffic[traffic].count)
		slow.end++;
	crowding.start_ns = MAX(activity_cell_start(activity, slow.first),
				MAX(victim->first_ns, culprit->first_ns));
	crowding.end_ns = MIN(activity_cell_start(activity, slow.end), victim->last_ns);
	crowding.end_ns = MAX(crowding.end_ns, crowding.start_ns);
	offer(search, crowding, traffic);
}

/*
 * A culprit that never pauses allows no comparison. It is still named if it kept a deep queue and
 * had most of the device, while the victim was slow throughout and took several turns for a
 * request.
 */
static void examine_backlog(struct search *search, const struct activity_row *victim,
			    enum traffic traffic, const struct activity_row *culprit,
			    const struct presence *presence)
{
	const struct activity_table *activity = search->input->activity;
	struct crowding crowding = { victim, culprit, .slowest_id = victim->slowest_id,
				     .start_ns = MAX(victim->first_ns, culprit->first_ns),
				     .end_ns = MIN(victim->last_ns, culprit->last_ns) };
	struct cell_range range = activity_cells(activity, crowding.start_ns, crowding.end_ns);
	struct activity_cell own = row_sum(victim, range), other = row_sum(culprit, range), all;
	struct traffic_sums load = cell_traffic(&other);
	double length_ns = (double)(crowding.end_ns - crowding.start_ns), fast = 0;

	crowding.crowded = traffic_means(&own.traffic[traffic]);
	if (length_ns <= 0 || load.latency_ns < MIN_DEPTH * length_ns ||
	    !is_slower_than(HURTFUL_NS, crowding.crowded.latency_ns, crowding.crowded.sectors) ||
	    sum_without(victim, traffic, presence).count >= MIN_REQUESTS ||
	    !outweighs(&other, &own))
		return;
	all = device_sum(activity, culprit->device->number, range);
	crowding.baseline_ns = length_ns / cell_traffic(&all).count;
	for (size_t i = range.first; i < range.end; i++) {
		const struct traffic_sums *sums = &row_cell(victim, i)->traffic[traffic];

		if (sums->latency_ns < sums->count * crowding.crowded.latency_ns / 4)
			fast += sums->count;
	}
	if (other.busy_ns >= all.busy_ns / 3 * 2 && fast <= crowding.crowded.count / 2 &&
	    is_significant(&crowding, MIN_DEPTH))
		offer(search, crowding, traffic);
}

static void examine_culprit(struct search *search, const struct activity_row *culprit)
{
	const struct finding_input *input = search->input;
	const struct activity_table *activity = input->activity;
	struct presence presence;
	bool pauses;

	find_presence(activity, culprit, &presence);
	pauses = adds_real_load(activity, &presence);
	for (size_t i = 0; i < activity->count; i++) {
		const struct activity_row *victim = activity->rows[i];

		if (victim->device != input->device || victim->party == culprit->party ||
		    !victim->party->is_known)
			continue;
		for (int traffic = 0; traffic < TRAFFIC_BACKGROUND; traffic++) {
			if (!(victim->selected >> traffic & 1))
				continue;
			if (pauses)
				compare(search, victim, traffic, culprit, &presence);
			examine_backlog(search, victim, traffic, culprit, &presence);
		}
	}
}

/* A resync, or another volume's user, shows only on the disks beneath. */
static bool competes_with_device(const struct finding_input *input, const struct activity_row *row)
{
	return row->device == input->device ||
	       (layers_is_above(input->layers, input->device->number, row->device->number) &&
		!activity_find(input->activity, input->device, row->party));
}

static bool has_same_parties(const struct crowding *one, const struct crowding *other)
{
	return one->victim == other->victim && one->culprit_row->party == other->culprit_row->party;
}

static bool is_same_delay(const struct crowding *one, const struct crowding *other)
{
	int64_t shared_ns = MIN(one->end_ns, other->end_ns) - MAX(one->start_ns, other->start_ns);
	int64_t shorter_ns = MIN(one->end_ns - one->start_ns, other->end_ns - other->start_ns);

	return has_same_parties(one, other) ||
	       (one->victim == other->victim && shared_ns >= shorter_ns / 2);
}

/* A pair's figures are exact, so it is preferred unless it holds much less of the harm. */
static double account_weight(const struct crowding *crowding)
{
	return harm(crowding) * (crowding->pair ? 2 : 1);
}

/* A process is preferred to the unattributed rest of the kernel's work, unless that is far more. */
static double culprit_weight(const struct crowding *crowding)
{
	return crowding->culprit_work *
	       (crowding->culprit_row->party->kind == PARTY_WORKER ? 1 : 4);
}

static bool is_better_account(const struct crowding *one, const struct crowding *other)
{
	if (one->hurts != other->hurts)
		return one->hurts;
	if (has_same_parties(one, other))
		return account_weight(one) >= account_weight(other);
	if (one->has_contrast != other->has_contrast)
		return one->has_contrast;
	return culprit_weight(one) >= culprit_weight(other);
}

static void add_other(struct crowding *crowding, const struct party *party)
{
	for (size_t i = 0; i < crowding->other_count; i++)
		if (crowding->others[i] == party)
			return;
	if (party != crowding->culprit_row->party && crowding->other_count < MAX_OTHERS)
		crowding->others[crowding->other_count++] = party;
}

static void drop_worse(struct crowding *one, struct crowding *other)
{
	struct crowding *better = is_better_account(one, other) ? one : other;
	struct crowding *worse = better == one ? other : one;

	worse->is_dropped = true;
	if (worse->has_contrast != better->has_contrast ||
	    worse->culprit_work < better->culprit_work / 2)
		return;
	add_other(better, worse->culprit_row->party);
	for (size_t i = 0; i < worse->other_count; i++)
		add_other(better, worse->others[i]);
}

static void drop_duplicates(struct search *search)
{
	struct crowding *end = search->list + search->count;

	for (struct crowding *one = search->list; one < end; one++)
		for (struct crowding *other = search->list; other < end; other++)
			one->has_contrast |= other->has_contrast && has_same_parties(one, other);
	for (struct crowding *one = search->list; one < end; one++)
		for (struct crowding *other = one + 1; other < end && !one->is_dropped; other++)
			if (!other->is_dropped && is_same_delay(one, other))
				drop_worse(one, other);
}

static void describe_waiting(struct finding *finding, const struct finding_input *input,
			     const struct crowding *crowding)
{
	const struct traffic_sums *crowded = &crowding->crowded;
	struct title culprit = party_title(crowding->culprit_row->party);

	if (crowding->victim != crowding->victim_row->party)
		finding_evidence(
			finding,
			"These are the journal's writes, submitted by %s. That %s waited for "
			"them is inferred from its own writes at those times.",
			crowding->victim_row->party->name, party_title(crowding->victim).text);
	if (crowding->pair && crowded->queue_ns > crowded->latency_ns / 2)
		finding_evidence(finding,
				 "They spent %s of that in the queue. Of all its queue time, %s "
				 "passed while the device served %s.",
				 say_share(crowded->queue_ns, crowded->latency_ns).text,
				 say_share(delays_share(input->delays, crowding->pair), 1).text,
				 culprit.text);
	else if (crowding->pair)
		finding_evidence(finding, "They shared the device mostly with requests of %s.",
				 culprit.text);
	else if (!has_uncontended(crowding))
		finding_evidence(finding,
				 "%s kept a deep queue all that time, so there is no quiet time to "
				 "compare with.",
				 culprit.text);
	else if (crowded->queue_ns)
		finding_evidence(finding, "Their time in the queue %s.",
				 say_change(say_time(crowding->uncontended.queue_ns),
					    say_time(crowded->queue_ns))
					 .text);
	if (has_uncontended(crowding) && crowded->depth)
		finding_evidence(
			finding,
			"Each found %s requests outstanding on average, against %s at other "
			"times.",
			say_number(crowded->depth).text,
			say_number(crowding->uncontended.depth).text);
}

static void describe_load(struct finding *finding, const struct activity_row *row,
			  struct cell_range range)
{
	struct activity_cell sum = row_sum(row, range);
	double read = sum.traffic[TRAFFIC_READS].sectors,
	       written = cell_traffic(&sum).sectors - read;

	if (sum.discards > cell_traffic(&sum).count)
		finding_evidence(finding, "In that time %s sent %s.", party_title(row->party).text,
				 say_count(sum.discards, "discard").text);
	else
		finding_evidence(finding, "In that time %s read %s and wrote %s on %s.",
				 party_title(row->party).text, say_size(read).text,
				 say_size(written).text, device_title(row->device));
}

static int report(struct finding_input *input, const struct crowding *crowding)
{
	const struct activity_row *culprit = crowding->culprit_row;
	struct cell_range range =
		activity_cells(input->activity, crowding->start_ns, crowding->end_ns);
	struct finding *finding =
		finding_add(input, crowding->hurts ? SEVERITY_WARNING : SEVERITY_INFO,
			    crowding->start_ns, crowding->end_ns);
	struct phrase otherwise = { "" };

	if (!finding)
		return -ENOMEM;
	finding->latency_ns = crowding->crowded.latency_ns;
	finding->harm = harm(crowding);
	finding->victim = crowding->victim;
	finding->has_contrast = crowding->has_contrast;
	finding->usual_ns = crowding->baseline_ns;
	if (has_uncontended(crowding))
		otherwise =
			say(", against %s at other times", say_time(crowding->baseline_ns).text);
	finding_summary(finding, "While %s kept %s%s busy, %s %s %s took %s on average%s.",
			party_title(culprit->party).text,
			culprit->device == input->device ? "" : "the disks of ",
			device_title(input->device),
			say_count(crowding->crowded.count, "request").text,
			crowding->victim == crowding->victim_row->party ? "of" : "for",
			party_title(crowding->victim).text, say_time(finding->latency_ns).text,
			otherwise.text);
	describe_waiting(finding, input, crowding);

	describe_load(finding, culprit, range);
	for (size_t i = 0; i < crowding->other_count; i++)
		finding_evidence(finding, "%s added a similar load at the same time.",
				 party_title(crowding->others[i]).text);
	finding_blame(finding, culprit, range);
	finding_describe_hold(finding, input->info, crowding->writes, &crowding->crowded);
	finding_evidence(finding, "This overlap points to %s, but does not prove it the cause.",
			 party_title(culprit->party).text);
	finding_show_request(finding, input->info, crowding->slowest_id);
	return 0;
}

static int by_harm(const void *first, const void *second)
{
	return is_worse(second, first) - is_worse(first, second);
}

static int find(struct finding_input *input, const void *state)
{
	struct search search;
	size_t reported = 0;

	(void)state;
	search.input = input;
	search.count = 0;
	for (size_t i = 0; i < input->delays->count; i++) {
		const struct delay_pair *pair = &input->delays->pairs[i];

		if (pair->device == input->device && pair->victim != pair->culprit &&
		    pair->crowded.count >= 2)
			examine_pair(&search, pair);
	}
	for (size_t i = 0; i < input->activity->count; i++)
		if (competes_with_device(input, input->activity->rows[i]))
			examine_culprit(&search, input->activity->rows[i]);
	drop_duplicates(&search);
	qsort(search.list, search.count, sizeof(*search.list), by_harm);
	for (size_t i = 0; i < search.count && reported < MAX_REPORTED; i++) {
		if (search.list[i].is_dropped)
			continue;
		if (report(input, &search.list[i]))
			return -ENOMEM;
		reported++;
	}
	return 0;
}

const struct finding_kind noisy_neighbour_kind = {
	.name = "noisy-neighbour",
	.about_time = true,
	.is_cause = true,
	.find = find,
};
