/* One program's requests were slow just when another's filled the device. */
#include "analyze/views/findings/kind.h"
#include "base/ranking.h"

#define MAX_PAIRS 8
#define MIN_REQUESTS 3
#define MIN_FACTOR 3
#define MIN_LOSS_NS (100 * NS_PER_MS)
#define MIN_DELAY_NS NS_PER_MS

/* Means over a victim's requests: those that the culprit crowded out, and the undisturbed. */
struct complaint {
	const struct pair *pair;
	struct ordeal crowded, calm;
	double baseline_ns;
};

static struct ordeal means(const struct ordeal *sums)
{
	double each = sums->count ? 1 / sums->count : 0;

	return (struct ordeal){ sums->count, sums->sectors * each, sums->latency_ns * each,
				sums->queue_ns * each, sums->depth * each };
}

static bool has_calm(const struct complaint *complaint)
{
	return complaint->calm.count >= MIN_REQUESTS;
}

/*
 * For a victim that was never left alone: its time in the device or, if
 * the crowd was in there, its turn among them.
 */
static double estimate_baseline(const struct ordeal *crowded)
{
	if (crowded->queue_ns > crowded->latency_ns / 2)
		return crowded->latency_ns - crowded->queue_ns;
	return is_slower_than(HURTFUL_NS, crowded->latency_ns, crowded->sectors)
		       ? crowded->latency_ns / MAX(crowded->depth, 1)
		       : crowded->latency_ns;
}

static struct complaint hear(const struct ledger *ledger, const struct pair *pair)
{
	const struct pair *own = ledger_find(ledger, pair->device, pair->victim, pair->victim);
	struct complaint complaint = { pair, means(&pair->ordeal) };

	if (own)
		complaint.calm = means(&own->ordeal);
	complaint.baseline_ns = has_calm(&complaint) ? complaint.calm.latency_ns
						     : estimate_baseline(&complaint.crowded);
	return complaint;
}

static double time_lost(const struct complaint *complaint)
{
	return (complaint->crowded.latency_ns - complaint->baseline_ns) * complaint->crowded.count;
}

static bool is_founded(const struct complaint *complaint)
{
	double latency_ns = complaint->crowded.latency_ns;

	return latency_ns >= MIN_FACTOR * complaint->baseline_ns &&
	       latency_ns >= complaint->baseline_ns + MIN_DELAY_NS &&
	       time_lost(complaint) >= MIN_LOSS_NS;
}

static void tell_of_waiting(struct finding *finding, const struct inquiry *inquiry,
			    const struct complaint *complaint)
{
	const struct ordeal *crowded = &complaint->crowded;
	struct label culprit = program_title(complaint->pair->culprit);

	if (crowded->queue_ns > crowded->latency_ns / 2)
		finding_evidence(finding,
				 "They spent %s of that in the queue. Of all its queue time, %s "
				 "passed while the device served %s.",
				 say_share(crowded->queue_ns, crowded->latency_ns).text,
				 say_share(ledger_share(inquiry->ledger, complaint->pair), 1).text,
				 culprit.text);
	else
		finding_evidence(finding, "They shared the device mostly with requests of %s.",
				 culprit.text);
	if (has_calm(complaint))
		finding_evidence(
			finding,
			"Each found %s requests outstanding on average, against %s at other "
			"times.",
			say_number(crowded->depth).text, say_number(complaint->calm.depth).text);
	finding_evidence(finding, "This overlap points to %s, but does not prove it the cause.",
			 culprit.text);
}

static int report(struct inquiry *inquiry, const struct complaint *complaint)
{
	const struct pair *pair = complaint->pair;
	const struct ordeal *crowded = &complaint->crowded;
	struct label victim = program_title(pair->victim), culprit = program_title(pair->culprit);
	bool hurts = slowdown_hurts(crowded->latency_ns, complaint->baseline_ns, crowded->sectors);
	struct finding *finding = inquiry_add(inquiry, hurts ? SEVERITY_WARNING : SEVERITY_INFO,
					      pair->crowded.start_ns, pair->crowded.end_ns);
	char otherwise[64] = "";

	if (!finding)
		return -ENOMEM;
	finding->latency_ns = crowded->latency_ns;
	finding->program = pair->culprit;
	if (has_calm(complaint))
		snprintf(otherwise, sizeof(otherwise), ", against %s at other times",
			 say_time(complaint->baseline_ns).text);
	finding_summary(finding, "While %s kept %s busy, %s of %s took %s on average%s.",
			culprit.text, device_title(inquiry->device),
			say_count(crowded->count, "request").text, victim.text,
			say_time(crowded->latency_ns).text, otherwise);
	tell_of_waiting(finding, inquiry, complaint);
	finding_advice(
		finding,
		program_is_kernel_worker(pair->culprit)
			? "Kernel workers mostly write back what others dirtied. Find the "
			  "writer with `ioparse top`, and lower vm.dirty_background_bytes to "
			  "make the bursts smaller."
			: "Slow the busy program down (a cgroup's io.max, or ionice -c3 under "
			  "bfq or mq-deadline), or move it to another time or device.");
	finding_show_request(finding, inquiry->analysis, pair->slowest_id);
	finding_set(finding, "culprit", json_string(culprit.text));
	finding_set(finding, "victim", json_string(victim.text));
	return 0;
}

static bool is_between_neighbours(const struct pair *pair)
{
	return pair->victim != pair->culprit && pair->crowded.count >= MIN_REQUESTS &&
	       process_is_known(pair->victim) && process_is_known(pair->culprit);
}

static int find(struct inquiry *inquiry, void *notes)
{
	struct ranking worst = { .limit = MAX_PAIRS, .item_bytes = sizeof(struct complaint) };
	int result = 0;

	(void)notes;
	for (size_t i = 0; i < inquiry->ledger->count && !result; i++) {
		const struct pair *pair = &inquiry->ledger->pairs[i];
		struct complaint complaint, *place;

		if (pair->device != inquiry->device || !is_between_neighbours(pair))
			continue;
		complaint = hear(inquiry->ledger, pair);
		if (!is_founded(&complaint) ||
		    !ranking_admits(&worst, whole(time_lost(&complaint))))
			continue;
		place = ranking_add(&worst, whole(time_lost(&complaint)));
		if (place)
			*place = complaint;
		else
			result = -ENOMEM;
	}
	for (size_t i = 0; i < worst.count && !result; i++)
		result = report(inquiry, worst.places[i].item);
	ranking_free(&worst);
	return result;
}

const struct finding_kind noisy_neighbour_kind = {
	.name = "noisy-neighbour",
	.about_time = true,
	.find = find,
};
