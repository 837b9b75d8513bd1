#include "analyze/views/findings/evidence/delays.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "render/tree.h"

#define MAX_PAIRS 16384
#define MAGNITUDES 128

/* A victim's pair with itself is never smaller than its other pairs, so it is dropped last. */
static int magnitude(const struct delay_pair *pair)
{
	double worth_ns = pair->victim == pair->culprit
				  ? pair->all.latency_ns
				  : MAX(pair->wait_ns, pair->totals.latency_ns);

	return MIN(ilogb(worth_ns + 1), MAGNITUDES - 1);
}

static int enter(struct delay_table *delays, const struct delay_pair *pair)
{
	struct delay_pair *place = &delays->pairs[delays->count];

	*place = *pair;
	if (map_put(&delays->index, delays_key(pair->device, pair->victim, pair->culprit), place))
		return -ENOMEM;
	delays->count++;
	return 0;
}

/* Drops the smaller pairs, until at most half of the table is in use. */
static int prune(struct delay_table *delays)
{
	size_t counts[MAGNITUDES] = { 0 }, old_count = delays->count, kept = 0;
	int least = MAGNITUDES;

	for (size_t i = 0; i < old_count; i++)
		counts[magnitude(&delays->pairs[i])]++;
	while (kept + counts[least - 1] <= MAX_PAIRS / 2)
		kept += counts[--least];
	memset(delays->index.slots, 0, delays->index.capacity * sizeof(*delays->index.slots));
	delays->index.count = delays->count = 0;
	delays->overflowed = true;
	for (size_t i = 0; i < old_count; i++)
		if (magnitude(&delays->pairs[i]) >= least && enter(delays, &delays->pairs[i]))
			return -ENOMEM;
	return 0;
}

/* Makes room for `count` new pairs, which may move or drop the others. */
static int delays_reserve(struct delay_table *delays, size_t count)
{
	if (delays->pairs)
		return delays->count + count > MAX_PAIRS ? prune(delays) : 0;
	delays->pairs = malloc(MAX_PAIRS * sizeof(*delays->pairs));
	return delays->pairs ? 0 : -ENOMEM;
}

/* Finds a pair, or adds it in the reserved room. Returns NULL without memory. */
static struct delay_pair *delays_get(struct delay_table *delays, const struct device *device,
				     const struct party *victim, const struct party *culprit)
{
	struct delay_pair *pair = delays_find(delays, device, victim, culprit);

	if (pair)
		return pair;
	if (enter(delays,
		  &(struct delay_pair){ .device = device, .victim = victim, .culprit = culprit }))
		return NULL;
	return &delays->pairs[delays->count - 1];
}

void delays_free(struct delay_table *delays)
{
	free(delays->pairs);
	map_free(&delays->index, NULL);
}

double delays_share(const struct delay_table *delays, const struct delay_pair *pair)
{
	const struct delay_pair *own =
		delays_find(delays, pair->device, pair->victim, pair->victim);
	double queue_ns = MAX(own ? own->all.queue_ns : 0, pair->wait_ns);

	return queue_ns ? pair->wait_ns / queue_ns : 0;
}

#define CROWDING_FACTOR 3 /* a culprit used the device this many times as much as its victim */
#define CROWDED_DEPTH 4
#define EXACT_REQUESTS 2000 /* after this many, a program's requests are sampled */
#define EXACT_IN_ALL 20000  /* after this many in all, every program's are */
#define SAMPLING 32
#define MIN_SAMPLES 6
#define MAX_DELAYS 20

/* A request under examination, standing for `weight` like it. */
struct examined_request {
	const struct classified_request *classified;
	const struct request *request;
	struct delay_pair *own;
	double weight;
	double queue_ns;
	struct shares shares;
};

static uint32_t depth_on_arrival(const struct request *request)
{
	return request->queued_on_arrival + request->in_device_on_arrival;
}

static void delay_totals_add(struct traffic_sums *totals, const struct examined_request *examined)
{
	totals->count += examined->weight;
	totals->sectors += examined->weight * examined->request->sectors;
	totals->latency_ns += examined->weight * examined->request->total_ns;
	totals->queue_ns += examined->weight * examined->queue_ns;
	totals->allocation_ns += examined->weight * allocation_time(examined->request);
	totals->depth += examined->weight * depth_on_arrival(examined->request);
}

/* Gives the whole wait to one share, drawn by weight, which is fair on average and cheaper. */
static struct share draw_one(const struct examined_request *examined)
{
	const struct shares *shares = &examined->shares;
	double draw = shares->service_ns * scatter(~examined->request->id) / UINT32_MAX;
	unsigned at = 0;

	while (at + 1 < shares->count && (draw -= shares->list[at].service_ns) > 0)
		at++;
	return (struct share){ shares->list[at].party, shares->service_ns, 1 };
}

/* The part of a wait in which the device was idle is charged to nobody. */
static int charge(struct delay_table *delays, const struct examined_request *examined,
		  struct share share)
{
	struct delay_pair *pair =
		delays_get(delays, examined->request->device, examined->own->victim, share.party);
	double wait_ns =
		share.service_ns * MIN(examined->queue_ns / examined->shares.service_ns, 1);

	if (!pair)
		return -ENOMEM;
	pair->wait_ns += examined->weight * wait_ns;
	if (examined->weight > 1 || examined->shares.is_estimate || delays->overflowed)
		pair->samples += share.samples;
	else
		pair->exact_ns += wait_ns;
	return 0;
}

static int share_wait(struct delay_table *delays, const struct served_log *log,
		      struct examined_request *examined)
{
	const struct request *request = examined->request;

	served_between(log, request->queued_ns,
		       request->last_issued_ns != TIME_ABSENT ? request->last_issued_ns
							      : request->ended_ns,
		       &examined->shares);
	if (delays->overflowed && examined->shares.count)
		return charge(delays, examined, draw_one(examined));
	for (unsigned i = 0; i < examined->shares.count; i++)
		if (charge(delays, examined, examined->shares.list[i]))
			return -ENOMEM;
	return 0;
}

static const struct party *dominant_party(const struct examined_request *examined)
{
	const struct shares *shares = &examined->shares;
	double own_ns = examined->request->total_ns - examined->queue_ns;
	struct share largest = { 0 };

	for (unsigned i = 0; i < shares->count; i++) {
		if (shares->list[i].party == examined->own->victim)
			own_ns += shares->list[i].service_ns;
		else if (shares->list[i].service_ns > largest.service_ns)
			largest = shares->list[i];
	}
	return largest.service_ns >= MAX(shares->service_ns, examined->queue_ns) / 2 &&
			       largest.service_ns >= CROWDING_FACTOR * own_ns
		       ? largest.party
		       : NULL;
}

static bool mostly_queued(const struct examined_request *examined)
{
	return examined->queue_ns > examined->request->total_ns / 2.0;
}

/* Flash and cloud volumes take hundreds of requests at once, so their crowding shows as service. */
static const struct party *find_culprit(const struct served_log *log,
					struct examined_request *examined)
{
	if (!mostly_queued(examined)) {
		if (depth_on_arrival(examined->request) < CROWDED_DEPTH)
			return NULL;
		served_between(log, examined->request->queued_ns, examined->request->ended_ns,
			       &examined->shares);
	}
	return dominant_party(examined);
}

/* Flushes are slow by nature, and a device that stopped is not a neighbour's fault. */
static bool can_be_crowded_out(const struct examined_request *examined)
{
	const struct classified_request *classified = examined->classified;

	return classified->class <= CLASS_SYNC_WRITE && !(classified->traits & TRAIT_SILENCED) &&
	       (!(classified->traits & TRAIT_OUTLIER) || mostly_queued(examined));
}

static int count_delay(struct delay_table *delays, const struct examined_request *examined,
		       const struct party *culprit)
{
	const struct request *request = examined->request;
	struct delay_pair *pair = examined->own;

	if (culprit) {
		pair = delays_get(delays, request->device, examined->own->victim, culprit);
		if (!pair)
			return -ENOMEM;
		occurrences_add(&pair->crowded, request);
		pair->crowded_reads += request->op == OP_READ;
		if (request->total_ns > pair->slowest_ns) {
			pair->slowest_ns = request->total_ns;
			pair->slowest_id = request->id;
		}
	}
	delay_totals_add(&pair->totals, examined);
	return 0;
}

static int examine(struct delay_table *delays, const struct served_log *log,
		   const struct classified_request *classified, double weight)
{
	const struct request *request = classified->request;
	bool alone = served_only(log, classified->owner.party, request->queued_ns);
	struct examined_request examined = { classified, request, NULL, weight,
					     MAX(request->queue_ns, 0) };

	if (delays_reserve(delays, MAX_SERVED_SAMPLES + 2))
		return -ENOMEM;
	examined.own = delays_get(delays, request->device, classified->owner.party,
				  classified->owner.party);
	if (!examined.own)
		return -ENOMEM;
	examined.own->all.count += weight;
	examined.own->all.latency_ns += weight * request->total_ns;
	examined.own->all.queue_ns += weight * examined.queue_ns;
	if (examined.queue_ns && share_wait(delays, log, &examined))
		return -ENOMEM;
	if (!can_be_crowded_out(&examined))
		return 0;
	return count_delay(delays, &examined, alone ? NULL : find_culprit(log, &examined));
}

/* Requests four times slower than the mean are never sampled; at most a quarter can be. */
static bool is_examined_exactly(struct delay_table *delays, const struct delay_pair *own,
				const struct request *request)
{
	if (delays->early_requests < EXACT_IN_ALL && (!own || own->all.count < EXACT_REQUESTS)) {
		delays->early_requests++;
		return true;
	}
	return own ? request->total_ns * own->all.count > 4 * own->all.latency_ns
		   : !delays->overflowed;
}

int delays_add(struct delay_table *delays, const struct served_log *log,
	       const struct classified_request *classified)
{
	const struct request *request = classified->request;
	const struct delay_pair *own = delays_find(delays, request->device, classified->owner.party,
						   classified->owner.party);

	if (is_examined_exactly(delays, own, request))
		return examine(delays, log, classified, 1);
	return scatter(request->id) % SAMPLING ? 0 : examine(delays, log, classified, SAMPLING);
}

/* Among thousands of programs, some pair is always sampled a few times by chance. */
static bool has_enough_samples(const struct delay_pair *pair)
{
	return pair->samples >= MIN_SAMPLES || pair->exact_ns >= pair->wait_ns / 2;
}

static json_t *describe_pair(const struct delay_table *delays, const struct delay_pair *pair)
{
	json_t *row = json_pack("{ss so so sf}", "device", pair->device->label, "device_name",
				name_json(pair->device->name), "wait_ns",
				measure_json(llround(MIN(pair->wait_ns, 0x1p62))), "share",
				delays_share(delays, pair));

	party_put(&row, "victim", pair->victim);
	party_put(&row, "culprit", pair->culprit);
	return row;
}

json_t *delays_describe(const struct delay_table *delays)
{
	const struct delay_pair *largest[MAX_DELAYS + 1];
	json_t *rows = json_array();
	size_t count = 0;

	for (size_t i = 0; i < delays->count; i++) {
		const struct delay_pair *pair = &delays->pairs[i];
		size_t at = count;

		if (pair->wait_ns < 1 || !has_enough_samples(pair))
			continue;
		for (; at && largest[at - 1]->wait_ns < pair->wait_ns; at--)
			largest[at] = largest[at - 1];
		largest[at] = pair;
		count = MIN(count + 1, MAX_DELAYS);
	}
	for (size_t i = 0; i < count; i++)
		tree_append(&rows, describe_pair(delays, largest[i]));
	return rows;
}
