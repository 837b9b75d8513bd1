#include "analyze/views/findings/blame/ledger.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MAX_PAIRS 16384
#define MAGNITUDES 128

/* A victim's own pair is never smaller than its others, and so outlasts them. */
static int magnitude(const struct pair *pair)
{
	double worth_ns = pair->victim == pair->culprit
				  ? pair->all.latency_ns
				  : MAX(pair->wait_ns, pair->ordeal.latency_ns);

	return MIN(ilogb(worth_ns + 1), MAGNITUDES - 1);
}

static int enter(struct ledger *ledger, const struct pair *pair)
{
	struct pair *place = &ledger->pairs[ledger->count];

	*place = *pair;
	if (map_put(&ledger->index, ledger_key(pair->device, pair->victim, pair->culprit), place))
		return -ENOMEM;
	ledger->count++;
	return 0;
}

/* Keeps at most the larger half. */
static int prune(struct ledger *ledger)
{
	size_t counts[MAGNITUDES] = { 0 }, old_count = ledger->count, kept = 0;
	int least = MAGNITUDES;

	for (size_t i = 0; i < old_count; i++)
		counts[magnitude(&ledger->pairs[i])]++;
	while (kept + counts[least - 1] <= MAX_PAIRS / 2)
		kept += counts[--least];
	memset(ledger->index.slots, 0, ledger->index.capacity * sizeof(*ledger->index.slots));
	ledger->index.count = ledger->count = 0;
	ledger->overflowed = true;
	for (size_t i = 0; i < old_count; i++)
		if (magnitude(&ledger->pairs[i]) >= least && enter(ledger, &ledger->pairs[i]))
			return -ENOMEM;
	return 0;
}

int ledger_reserve(struct ledger *ledger, size_t count)
{
	if (ledger->pairs)
		return ledger->count + count > MAX_PAIRS ? prune(ledger) : 0;
	ledger->pairs = malloc(MAX_PAIRS * sizeof(*ledger->pairs));
	return ledger->pairs ? 0 : -ENOMEM;
}

struct pair *ledger_get(struct ledger *ledger, const struct device *device,
			const struct process *victim, const struct process *culprit)
{
	struct pair *pair = ledger_find(ledger, device, victim, culprit);

	if (pair)
		return pair;
	if (enter(ledger, &(struct pair){ .device = device, .victim = victim, .culprit = culprit }))
		return NULL;
	return &ledger->pairs[ledger->count - 1];
}

void ledger_free(struct ledger *ledger)
{
	free(ledger->pairs);
	map_free(&ledger->index, NULL);
}

double ledger_share(const struct ledger *ledger, const struct pair *pair)
{
	const struct pair *own = ledger_find(ledger, pair->device, pair->victim, pair->victim);
	double queue_ns = MAX(own ? own->all.queue_ns : 0, pair->wait_ns);

	return queue_ns ? pair->wait_ns / queue_ns : 0;
}
