/* One program's requests were slow while another program kept the device busy. */
#include "analyze/views/findings/finding.h"
#include "base/ranking.h"

#define MAX_PAIRS 8
#define MIN_REQUESTS 3
#define MIN_FACTOR 3
#define MIN_LOSS_NS (100 * NS_PER_MS)
#define MIN_DELAY_NS NS_PER_MS

/* Means over a victim's requests: those that the culprit crowded out, and the uncontended ones. */
struct crowding {
	const struct delay_pair *pair;
	struct delay_totals crowded, uncontended;
	double baseline_ns;
};

static struct delay_totals means(const struct delay_totals *sums)
{
	double each = sums->count ? 1 / sums->count : 0;

	return (struct delay_totals){ sums->count, sums->sectors * each, sums->latency_ns * each,
				      sums->queue_ns * each, sums->depth * each };
}

static bool has_uncontended(const struct crowding *crowding)
{
	return crowding->uncontended.count >= MIN_REQUESTS;
}

/*
 * No uncontended sample exists, so the baseline is estimated: latency minus queue time or, if the
 * contention was inside the device, latency divided by depth.
 */
static double estimate_baseline(const struct delay_totals *crowded)
{
	if (crowded->queue_ns > crowded->latency_ns / 2)
		return crowded->latency_ns - crowded->queue_ns;
	return is_slower_than(HURTFUL_NS, crowded->latency_ns, crowded->sectors)
		       ? crowded->latency_ns / MAX(crowded->depth, 1)
		       : crowded->latency_ns;
}

static struct crowding measure_crowding(const struct delay_table *delays,
					const struct delay_pair *pair)
{
	const struct delay_pair *own =
		delays_find(delays, pair->device, pair->victim, pair->victim);
	struct crowding crowding = { pair, means(&pair->totals) };

	if (own)
		crowding.uncontended = means(&own->totals);
	crowding.baseline_ns = has_uncontended(&crowding) ? crowding.uncontended.latency_ns
							  : estimate_baseline(&crowding.crowded);
	return crowding;
}

static double time_lost(const struct crowding *crowding)
{
	return (crowding->crowded.latency_ns - crowding->baseline_ns) * crowding->crowded.count;
}

static bool is_significant(const struct crowding *crowding)
{
	double latency_ns = crowding->crowded.latency_ns;

	return latency_ns >= MIN_FACTOR * crowding->baseline_ns &&
	       latency_ns >= crowding->baseline_ns + MIN_DELAY_NS &&
	       time_lost(crowding) >= MIN_LOSS_NS;
}

static void describe_waiting(struct finding *finding, const struct finding_input *input,
			     const struct crowding *crowding)
{
	const struct delay_totals *crowded = &crowding->crowded;
	struct label culprit = program_title(crowding->pair->culprit);

	if (crowded->queue_ns > crowded->latency_ns / 2)
		finding_evidence(finding,
				 "They spent %s of that in the queue. Of all its queue time, %s "
				 "passed while the device served %s.",
				 say_share(crowded->queue_ns, crowded->latency_ns).text,
				 say_share(delays_share(input->delays, crowding->pair), 1).text,
				 culprit.text);
	else
		finding_evidence(finding, "They shared the device mostly with requests of %s.",
				 culprit.text);
	if (has_uncontended(crowding))
		finding_evidence(
			finding,
			"Each found %s requests outstanding on average, against %s at other "
			"times.",
			say_number(crowded->depth).text,
			say_number(crowding->uncontended.depth).text);
	finding_evidence(finding, "This overlap points to %s, but does not prove it the cause.",
			 culprit.text);
}

static int report(struct finding_input *input, const struct crowding *crowding)
{
	const struct delay_pair *pair = crowding->pair;
	const struct delay_totals *crowded = &crowding->crowded;
	struct label victim = program_title(pair->victim), culprit = program_title(pair->culprit);
	bool hurts = slowdown_hurts(crowded->latency_ns, crowding->baseline_ns, crowded->sectors);
	struct finding *finding = finding_add(input, hurts ? SEVERITY_WARNING : SEVERITY_INFO,
					      pair->crowded.start_ns, pair->crowded.end_ns);
	char otherwise[64] = "";

	if (!finding)
		return -ENOMEM;
	finding->latency_ns = crowded->latency_ns;
	finding->program = pair->culprit;
	if (has_uncontended(crowding))
		snprintf(otherwise, sizeof(otherwise), ", against %s at other times",
			 say_time(crowding->baseline_ns).text);
	finding_summary(finding, "While %s kept %s busy, %s of %s took %s on average%s.",
			culprit.text, device_title(input->device),
			say_count(crowded->count, "request").text, victim.text,
			say_time(crowded->latency_ns).text, otherwise);
	describe_waiting(finding, input, crowding);
	finding_advice(
		finding,
		program_is_kernel_worker(pair->culprit)
			? "Kernel workers mostly write back what others dirtied. Find the "
			  "writer with `ioparse top`, and lower vm.dirty_background_bytes to "
			  "make the bursts smaller."
			: "Slow the busy program down (a cgroup's io.max, or ionice -c3 under "
			  "bfq or mq-deadline), or move it to another time or device.");
	finding_show_request(finding, input->info, pair->slowest_id);
	finding_set(finding, "culprit", json_string(culprit.text));
	finding_set(finding, "victim", json_string(victim.text));
	return 0;
}

static bool is_between_neighbours(const struct delay_pair *pair)
{
	return pair->victim != pair->culprit && pair->crowded.count >= MIN_REQUESTS &&
	       process_is_known(pair->victim) && process_is_known(pair->culprit);
}

static int find(struct finding_input *input, const void *state)
{
	struct ranking worst = { .limit = MAX_PAIRS, .item_bytes = sizeof(struct crowding) };
	int result = 0;

	(void)state;
	for (size_t i = 0; i < input->delays->count && !result; i++) {
		const struct delay_pair *pair = &input->delays->pairs[i];
		struct crowding crowding, *place;

		if (pair->device != input->device || !is_between_neighbours(pair))
			continue;
		crowding = measure_crowding(input->delays, pair);
		if (!is_significant(&crowding) ||
		    !ranking_admits(&worst, whole(time_lost(&crowding))))
			continue;
		place = ranking_add(&worst, whole(time_lost(&crowding)));
		if (place)
			*place = crowding;
		else
			result = -ENOMEM;
	}
	for (size_t i = 0; i < worst.count && !result; i++)
		result = report(input, worst.places[i].item);
	ranking_free(&worst);
	return result;
}

const struct finding_kind noisy_neighbour_kind = {
	.name = "noisy-neighbour",
	.about_time = true,
	.find = find,
};
