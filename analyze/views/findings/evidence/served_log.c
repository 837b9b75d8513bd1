#include "analyze/views/findings/evidence/served_log.h"

#include <errno.h>
#include <stdlib.h>

int served_add_to_rings(struct served_log *log, const struct served *served)
{
	uint32_t draw = scatter(log->counts[0] + 1);

	for (unsigned ring = 0; ring < SERVED_RINGS; ring++) {
		if (!log->rings[ring])
			log->rings[ring] = malloc(SERVED_RING_LENGTH * sizeof(*served));
		if (!log->rings[ring])
			return -ENOMEM;
		log->rings[ring][log->counts[ring]++ % SERVED_RING_LENGTH] = *served;
		if (draw % (1 << SERVED_THINNING_BITS))
			break;
		draw >>= SERVED_THINNING_BITS;
	}
	return 0;
}

static const struct served *entry(const struct served_log *log, unsigned ring, uint64_t position)
{
	return &log->rings[ring][position % SERVED_RING_LENGTH];
}

static uint64_t oldest(const struct served_log *log, unsigned ring)
{
	return log->counts[ring] - MIN(log->counts[ring], SERVED_RING_LENGTH);
}

static unsigned finest_ring_since(const struct served_log *log, int64_t from_ns)
{
	unsigned ring = 0;

	while (ring + 1 < SERVED_RINGS && oldest(log, ring) &&
	       entry(log, ring, oldest(log, ring))->ended_ns > from_ns)
		ring++;
	return ring;
}

static uint64_t first_ended_after(const struct served_log *log, unsigned ring, int64_t time_ns)
{
	uint64_t low = oldest(log, ring), high = log->counts[ring];

	while (low < high) {
		uint64_t middle = low + (high - low) / 2;

		if (entry(log, ring, middle)->ended_ns > time_ns)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

static void add_share(struct shares *shares, const struct party *party, double service_ns)
{
	unsigned at = 0;

	if (service_ns <= 0)
		return;
	while (at < shares->count && shares->list[at].party != party)
		at++;
	if (at == shares->count)
		shares->list[shares->count++] = (struct share){ party, 0 };
	shares->list[at].service_ns += service_ns;
	shares->list[at].samples++;
	shares->service_ns += service_ns;
}

void served_between(const struct served_log *log, int64_t from_ns, int64_t to_ns,
		    struct shares *shares)
{
	unsigned ring = finest_ring_since(log, from_ns);
	uint64_t first = first_ended_after(log, ring, from_ns);
	uint32_t count = log->counts[ring] - first, samples = MIN(count, MAX_SERVED_SAMPLES);

	shares->count = 0;
	shares->is_estimate = ring || samples < count;
	shares->service_ns = 0;
	/* One request stands for each of `samples` equal runs. */
	for (uint32_t i = 0, start = 0; i < samples; i++) {
		uint32_t end = (i + 1) * count / samples, run = end - start;
		const struct served *served =
			entry(log, ring, first + start + scatter(from_ns + (uint64_t)i) % run);

		add_share(shares, served->party,
			  (double)(MIN(served->ended_ns, to_ns) - MAX(served->issued_ns, from_ns)) *
				  (run << ring * SERVED_THINNING_BITS));
		start = end;
	}
}

void served_free(struct served_log *log)
{
	for (unsigned ring = 0; ring < SERVED_RINGS; ring++)
		free(log->rings[ring]);
}
