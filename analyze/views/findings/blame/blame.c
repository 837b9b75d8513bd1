#include "analyze/views/findings/blame/blame.h"

#include <errno.h>
#include <string.h>

#include "analyze/stats/json.h"
#include "analyze/views/findings/evidence/programs.h"
#include "analyze/views/findings/wording.h"

#define CROWDED_DEPTH 4
#define EXACT_REQUESTS 2000 /* after so many, a program's ordinary requests are sampled */
#define EXACT_IN_ALL 20000  /* and after so many of all programs, those of each */
#define SAMPLING 32
#define MIN_SAMPLES 6
#define MAX_DELAYS 20

/* A request under examination, standing for `weight` like it. */
struct claim {
	const struct sighting *sighting;
	const struct request *request;
	struct pair *own;
	double weight;
	double queue_ns;
	struct shares shares;
};

static uint32_t depth_on_arrival(const struct request *request)
{
	return request->queued_on_arrival + request->in_device_on_arrival;
}

static void ordeal_add(struct ordeal *ordeal, const struct claim *claim)
{
	ordeal->count += claim->weight;
	ordeal->sectors += claim->weight * claim->request->sectors;
	ordeal->latency_ns += claim->weight * claim->request->total_ns;
	ordeal->queue_ns += claim->weight * claim->queue_ns;
	ordeal->depth += claim->weight * depth_on_arrival(claim->request);
}

/* One share, drawn by weight, takes all: just as fair in the long run, and it makes fewer pairs. */
static struct share draw_one(const struct claim *claim)
{
	const struct shares *shares = &claim->shares;
	double luck = shares->service_ns * scatter(~claim->request->id) / UINT32_MAX;
	unsigned at = 0;

	while (at + 1 < shares->count && (luck -= shares->list[at].service_ns) > 0)
		at++;
	return (struct share){ shares->list[at].program, shares->service_ns, 1 };
}

/* The part of a wait in which the device had nothing to do falls to nobody. */
static int charge(struct ledger *ledger, const struct claim *claim, struct share share)
{
	struct pair *pair =
		ledger_get(ledger, claim->request->device, claim->own->victim, share.program);
	double wait_ns = share.service_ns * MIN(claim->queue_ns / claim->shares.service_ns, 1);

	if (!pair)
		return -ENOMEM;
	pair->wait_ns += claim->weight * wait_ns;
	if (claim->weight > 1 || claim->shares.is_estimate || ledger->overflowed)
		pair->samples += share.samples;
	else
		pair->exact_ns += wait_ns;
	return 0;
}

static int share_wait(struct ledger *ledger, const struct served_log *log, struct claim *claim)
{
	const struct request *request = claim->request;

	served_between(log, request->queued_ns,
		       request->last_issued_ns != TIME_ABSENT ? request->last_issued_ns
							      : request->ended_ns,
		       &claim->shares);
	if (ledger->overflowed && claim->shares.count)
		return charge(ledger, claim, draw_one(claim));
	for (unsigned i = 0; i < claim->shares.count; i++)
		if (charge(ledger, claim, claim->shares.list[i]))
			return -ENOMEM;
	return 0;
}

static const struct process *dominant_program(const struct claim *claim)
{
	const struct shares *shares = &claim->shares;
	double own_ns = claim->request->total_ns - claim->queue_ns;
	struct share largest = { 0 };

	for (unsigned i = 0; i < shares->count; i++) {
		if (shares->list[i].program == claim->own->victim)
			own_ns += shares->list[i].service_ns;
		else if (shares->list[i].service_ns > largest.service_ns)
			largest = shares->list[i];
	}
	return largest.service_ns >= MAX(shares->service_ns, claim->queue_ns) / 2 &&
			       largest.service_ns >= CROWDING_FACTOR * own_ns
		       ? largest.program
		       : NULL;
}

static bool mostly_queued(const struct claim *claim)
{
	return claim->queue_ns > claim->request->total_ns / 2.0;
}

/* Flash and cloud volumes take hundreds of requests at once, so their crowding shows as service. */
static const struct process *find_culprit(const struct served_log *log, struct claim *claim)
{
	if (!mostly_queued(claim)) {
		if (depth_on_arrival(claim->request) < CROWDED_DEPTH)
			return NULL;
		served_between(log, claim->request->queued_ns, claim->request->ended_ns,
			       &claim->shares);
	}
	return dominant_program(claim);
}

/* A flush is slow in its own right, and a device that stopped is no neighbour's fault. */
static bool can_be_crowded_out(const struct claim *claim)
{
	const struct sighting *sighting = claim->sighting;

	return sighting->class <= CLASS_SYNC_WRITE && !(sighting->traits & TRAIT_SILENCED) &&
	       (!(sighting->traits & TRAIT_OUTLIER) || mostly_queued(claim));
}

static int record_ordeal(struct ledger *ledger, const struct claim *claim,
			 const struct process *culprit)
{
	const struct request *request = claim->request;
	struct pair *pair = claim->own;

	if (culprit) {
		pair = ledger_get(ledger, request->device, claim->own->victim, culprit);
		if (!pair)
			return -ENOMEM;
		occurrences_add(&pair->crowded, request);
		if (request->total_ns > pair->slowest_ns) {
			pair->slowest_ns = request->total_ns;
			pair->slowest_id = request->id;
		}
	}
	ordeal_add(&pair->ordeal, claim);
	return 0;
}

static int examine(struct ledger *ledger, const struct served_log *log,
		   const struct sighting *sighting, double weight)
{
	const struct request *request = sighting->request;
	bool alone = served_only(log, sighting->program, request->queued_ns);
	struct claim claim = { sighting, request, NULL, weight, MAX(request->queue_ns, 0) };

	if (ledger_reserve(ledger, SERVED_MAX_SAMPLES + 2))
		return -ENOMEM;
	claim.own = ledger_get(ledger, request->device, sighting->program, sighting->program);
	if (!claim.own)
		return -ENOMEM;
	claim.own->all.count += weight;
	claim.own->all.latency_ns += weight * request->total_ns;
	claim.own->all.queue_ns += weight * claim.queue_ns;
	if (claim.queue_ns && share_wait(ledger, log, &claim))
		return -ENOMEM;
	if (!can_be_crowded_out(&claim))
		return 0;
	return record_ordeal(ledger, &claim, alone ? NULL : find_culprit(log, &claim));
}

/* A quarter of a program's requests at most can be four times as slow as its mean. */
static bool deserves_a_look(struct ledger *ledger, const struct pair *own,
			    const struct request *request)
{
	if (ledger->early_looks < EXACT_IN_ALL && (!own || own->all.count < EXACT_REQUESTS)) {
		ledger->early_looks++;
		return true;
	}
	return own ? request->total_ns * own->all.count > 4 * own->all.latency_ns
		   : !ledger->overflowed;
}

int blame_request(struct ledger *ledger, const struct served_log *log,
		  const struct sighting *sighting)
{
	const struct request *request = sighting->request;
	const struct pair *own =
		ledger_find(ledger, request->device, sighting->program, sighting->program);

	if (deserves_a_look(ledger, own, request))
		return examine(ledger, log, sighting, 1);
	return scatter(request->id) % SAMPLING ? 0 : examine(ledger, log, sighting, SAMPLING);
}

/* Among thousands of programs, some pair is always drawn a few times by chance. */
static bool is_well_founded(const struct pair *pair)
{
	return pair->samples >= MIN_SAMPLES || pair->exact_ns >= pair->wait_ns / 2;
}

static json_t *describe_pair(const struct ledger *ledger, const struct pair *pair)
{
	return json_pack("{ss so ss ss so sf}", "device", pair->device->label, "device_name",
			 json_name(pair->device->name), "victim", program_title(pair->victim).text,
			 "culprit", program_title(pair->culprit).text, "wait_ns",
			 json_measure(whole(pair->wait_ns)), "share", ledger_share(ledger, pair));
}

json_t *blame_describe(const struct ledger *ledger)
{
	const struct pair *largest[MAX_DELAYS + 1];
	json_t *delays = json_array();
	size_t count = 0;

	for (size_t i = 0; i < ledger->count; i++) {
		const struct pair *pair = &ledger->pairs[i];
		size_t at = count;

		if (pair->wait_ns < 1 || !is_well_founded(pair))
			continue;
		for (; at && largest[at - 1]->wait_ns < pair->wait_ns; at--)
			largest[at] = largest[at - 1];
		largest[at] = pair;
		count = MIN(count + 1, MAX_DELAYS);
	}
	for (size_t i = 0; i < count; i++)
		json_append(&delays, describe_pair(ledger, largest[i]));
	return delays;
}
