#include "analyze/views/findings/evidence/phases.h"

#include <errno.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/compare.h"

#define MAX_PHASES 128
#define NOISE_NS (500 * NS_PER_US) /* differences far below this never matter */
#define TELLING_REQUESTS 32        /* a mean of more is no more telling */
#define NEVER_ALIKE (TELLING_REQUESTS * 0.5)

void phase_add(struct phase *sum, const struct phase *phase)
{
	sum->start_ns = sum->active_ns ? MIN(sum->start_ns, phase->start_ns) : phase->start_ns;
	sum->end_ns = MAX(sum->end_ns, phase->end_ns);
	sum->active_ns += phase->active_ns;
	majority_vote(&sum->by_sectors, phase->by_sectors.program, phase->by_sectors.lead);
	for (int class = 0; class < CLASS_COUNT; class ++)
		if (phase->loads[class].count)
			load_add(&sum->loads[class], &phase->loads[class]);
}

struct load phase_total(const struct phase *phase)
{
	struct load total = { 0 };

	for (int class = 0; class < CLASS_COMMAND; class ++)
		load_add(&total, &phase->loads[class]);
	return total;
}

const struct process *phase_main_program(const struct phase *phase)
{
	return majority_winner(&phase->by_sectors, phase_total(phase).sectors);
}

double phase_rate(const struct phase *phase, double amount)
{
	return phase->active_ns ? amount * NS_PER_S / phase->active_ns : 0;
}

double phase_outstanding(const struct phase *phase)
{
	return phase_rate(phase, phase_total(phase).latency_ns) / NS_PER_S;
}

/* How much joining two phases would blur. */
static double distance(const struct phase *first, const struct phase *second)
{
	double sum = 0;

	for (int class = 0; class < CLASS_COMMAND; class ++) {
		const struct load *one = &first->loads[class], *other = &second->loads[class];
		double a, b;

		if (!one->count || !other->count)
			continue;
		a = one->latency_ns / one->count + NOISE_NS;
		b = other->latency_ns / other->count + NOISE_NS;
		sum += (MAX(a, b) / MIN(a, b) - 1) *
		       MIN(MIN(one->count, other->count), TELLING_REQUESTS);
	}
	return sum;
}

static int by_value(const void *first, const void *second)
{
	double a = *(const double *)first, b = *(const double *)second;

	return COMPARE(a, b);
}

/* Joins the closest quarter of the neighbours, but no phase twice, lest a slope be levelled. */
static void compact(struct phases *phases)
{
	double gaps[MAX_PHASES - 1], sorted[MAX_PHASES - 1], limit;
	size_t kept = 0;

	for (size_t i = 0; i < ARRAY_SIZE(gaps); i++)
		gaps[i] = sorted[i] = distance(&phases->list[i], &phases->list[i + 1]);
	qsort(sorted, ARRAY_SIZE(sorted), sizeof(*sorted), by_value);
	limit = sorted[MAX_PHASES / 4];
	for (size_t i = 0; i < MAX_PHASES; i++, kept++) {
		phases->list[kept] = phases->list[i];
		if (i < ARRAY_SIZE(gaps) && gaps[i] <= limit)
			phase_add(&phases->list[kept], &phases->list[++i]);
	}
	phases->count = kept;
	phases->alike = MIN(limit, NEVER_ALIKE);
}

int phases_close_slice(struct phases *phases)
{
	struct phase *slice = &phases->slice;

	if (!phases->slice_requests)
		return 0;
	phases->slice_requests = 0;
	slice->active_ns = MAX(slice->end_ns - slice->start_ns, 1);
	if (phases->count && distance(&phases->list[phases->count - 1], slice) < phases->alike) {
		phase_add(&phases->list[phases->count - 1], slice);
		return 0;
	}
	if (phases->count == MAX_PHASES)
		compact(phases);
	if (array_reserve(phases->list, phases->capacity, phases->count + 1))
		return -ENOMEM;
	phases->list[phases->count++] = *slice;
	return 0;
}

int phases_turn(struct phases *phases, int64_t start_ns, int64_t end_ns)
{
	int64_t previous_ns = phases->slice.end_ns;
	bool follows_on = phases->slice_requests && end_ns - previous_ns < IDLE_NS;

	if (phases_close_slice(phases))
		return -ENOMEM;
	phases->slice = (struct phase){
		.start_ns = follows_on ? previous_ns : MAX(start_ns, previous_ns),
	};
	return 0;
}

struct ranked_phase {
	double mean_ns; /* first, for by_value() */
	const struct phase *phase;
};

struct phase phases_quiet(const struct phases *phases, enum io_class class)
{
	struct phase quiet = { 0 };
	struct ranked_phase ranks[MAX_PHASES];
	size_t count = 0;
	int64_t active_ns = 0;

	for (size_t i = 0; i < phases->count; i++) {
		const struct load *load = &phases->list[i].loads[class];

		if (!load->count)
			continue;
		ranks[count++] =
			(struct ranked_phase){ load->latency_ns / load->count, &phases->list[i] };
		active_ns += phases->list[i].active_ns;
	}
	qsort(ranks, count, sizeof(*ranks), by_value);
	for (size_t i = 0; i < count; i++)
		if (quiet.active_ns < active_ns / 4 || quiet.loads[class].count < SLICE_REQUESTS)
			phase_add(&quiet, ranks[i].phase);
	return quiet;
}

void phases_free(struct phases *phases)
{
	free(phases->list);
}
