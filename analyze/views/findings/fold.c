#include "analyze/views/findings/fold.h"

#include <stdlib.h>
#include <string.h>

#define MAX_STACK_DEPTH 16

static void mark(const struct layers *layers, const struct device *lower, bool *above, int height)
{
	for (size_t i = 0; i < layers->links.capacity && height < MAX_STACK_DEPTH; i++) {
		const struct map_slot *slot = &layers->links.slots[i];
		const struct device *upper = slot->value;

		if (!upper || (uint32_t)slot->key != lower->index || above[upper->index])
			continue;
		above[upper->index] = true;
		mark(layers, upper, above, height + 1);
	}
}

void layers_mark_above(const struct layers *layers, const struct device *lower, bool *above)
{
	mark(layers, lower, above, 0);
}

bool layers_has_lower(const struct layers *layers, const struct device *upper)
{
	for (size_t i = 0; i < layers->links.capacity; i++)
		if (layers->links.slots[i].value == upper)
			return true;
	return false;
}

#define SLACK_NS (2 * SLICE_NS) /* how exactly a segment's edges are known */
#define MAX_SEPARATE 3

/* The part of `finding`'s window that `other`'s covers, from 0 to 1. */
static double covered(const struct finding *finding, const struct finding *other)
{
	double shared_ns = (double)MIN(finding->end_ns, other->end_ns) -
			   (double)MAX(finding->start_ns, other->start_ns) + SLACK_NS;

	return MAX(shared_ns, 0) / ((double)(finding->end_ns - finding->start_ns) + SLACK_NS);
}

static bool covers_it(const struct finding *leader, const struct finding *follower)
{
	return covered(follower, leader) >= 0.5;
}

/* The backlog that a stall leaves can take a while to drain. */
static bool is_backlog(const struct finding *stall, const struct finding *follower)
{
	return covered(follower, stall) >= 1.0 / 3 && follower->latency_ns < stall->latency_ns;
}

static bool stood_still(const struct finding *period, const struct finding *stall)
{
	return stall->silence_ns >= MAX(STALL_CRITICAL_NS, 4 * period->latency_ns);
}

/* The first requests of a slow period look like a stall, since the baseline is still low. */
static bool is_onset(const struct finding *period, const struct finding *stall)
{
	return covers_it(period, stall) && stall->bottleneck != BOTTLENECK_UNFINISHED &&
	       !stood_still(period, stall) && stall->latency_ns < STALL_FACTOR * period->latency_ns;
}

static bool was_crowded_out(const struct finding *noisy, const struct finding *stall)
{
	return covers_it(noisy, stall) && !stood_still(noisy, stall) &&
	       (stall->bottleneck == BOTTLENECK_QUEUE || is_onset(noisy, stall));
}

static bool device_came_first(const struct finding *spike, const struct finding *noisy)
{
	return spike->bottleneck == BOTTLENECK_DEVICE && covers_it(spike, noisy);
}

static bool is_same_flood(const struct finding *noisy, const struct finding *spike)
{
	return spike->bottleneck != BOTTLENECK_DEVICE && covered(spike, noisy) > 0 &&
	       (spike->program == noisy->program || covers_it(noisy, spike));
}

static bool has_same_culprit(const struct finding *noisy, const struct finding *other)
{
	return noisy->program == other->program && finding_outranks(noisy, other);
}

static bool is_same_spike(const struct finding *spike, const struct finding *other)
{
	return (covers_it(spike, other) || covers_it(other, spike)) &&
	       finding_outranks(spike, other);
}

/* On a device that is always slow, some period is bound to be a little slower than the rest. */
static bool is_minor_rise(const struct finding *lasting, const struct finding *spike)
{
	return covers_it(lasting, spike) && !covers_it(spike, lasting) &&
	       spike->latency_ns < 2 * lasting->latency_ns;
}

/* Rules apply in order. `keeps_summary` adds the follower's summary to the leader's evidence. */
static const struct rule {
	const struct finding_kind *leader, *follower;
	bool (*applies)(const struct finding *leader, const struct finding *follower);
	bool keeps_summary;
} rules[] = {
	{ &latency_spike_kind, &latency_spike_kind, is_same_spike, true },
	{ &noisy_neighbour_kind, &noisy_neighbour_kind, has_same_culprit, true },
	{ &stall_kind, &requeues_kind, covers_it, false },
	{ &noisy_neighbour_kind, &stall_kind, was_crowded_out, false },
	{ &stall_kind, &latency_spike_kind, is_backlog, false },
	{ &stall_kind, &noisy_neighbour_kind, is_backlog, false },
	{ &latency_spike_kind, &noisy_neighbour_kind, device_came_first, false },
	{ &noisy_neighbour_kind, &latency_spike_kind, is_same_flood, false },
	{ &latency_spike_kind, &stall_kind, is_onset, false },
	{ &latency_spike_kind, &flush_bound_kind, covers_it, true },
	{ &latency_spike_kind, &requeues_kind, covers_it, true },
	{ &flush_bound_kind, &latency_spike_kind, is_minor_rise, false },
	{ &queue_bound_kind, &latency_spike_kind, is_minor_rise, false },
	{ &device_bound_kind, &latency_spike_kind, is_minor_rise, false },
	{ &flush_bound_kind, &stall_kind, is_onset, false },
	{ &queue_bound_kind, &stall_kind, is_onset, false },
	{ &device_bound_kind, &stall_kind, is_onset, false },
};

static void inherit(struct finding *leader, const struct finding *follower, const char *key)
{
	json_t *value;
	size_t i;

	json_array_foreach(json_object_get(follower->keys, key), i, value)
		finding_list(leader, key, json_incref(value));
}

static void fold(struct finding *leader, struct finding *follower)
{
	follower->folded = true;
	leader->severity = MAX(leader->severity, follower->severity);
	if (follower->kind != leader->kind)
		finding_list(leader, "also", json_string(follower->kind->name));
	inherit(leader, follower, "other_devices");
}

/* An info finding must not absorb a warning. */
static bool may_lead(const struct finding *leader, const struct finding *follower)
{
	return leader != follower && !leader->folded && !follower->folded &&
	       (leader->severity > SEVERITY_INFO || follower->severity == SEVERITY_INFO);
}

static void apply(const struct rule *rule, struct finding *leader, struct finding *follower)
{
	if (follower->kind != rule->follower || !may_lead(leader, follower) ||
	    !rule->applies(leader, follower))
		return;
	fold(leader, follower);
	if (rule->keeps_summary)
		finding_list(leader, "evidence", json_incref(tree_find(follower->keys, "summary")));
}

void fold_device(struct findings *findings, size_t first)
{
	findings_sort(findings, first);
	for (const struct rule *rule = rules; rule < rules + ARRAY_SIZE(rules); rule++)
		for (size_t i = first; i < findings->count; i++)
			for (size_t j = first;
			     findings->list[i].kind == rule->leader && j < findings->count; j++)
				apply(rule, &findings->list[i], &findings->list[j]);
}

/* An upper layer that is far slower than the lower one has a problem of its own. */
static bool passes_on(const struct finding *lower, const struct finding *upper)
{
	if (!lower->kind->about_time || !upper->kind->about_time)
		return lower->kind == upper->kind;
	return covered(upper, lower) >= 1.0 / 3 && upper->latency_ns <= 4 * lower->latency_ns;
}

static void fold_above(struct findings *findings, struct finding *lower, const bool *above)
{
	for (size_t i = 0; i < findings->count; i++) {
		struct finding *upper = &findings->list[i];

		if (!above[upper->device->index] || !may_lead(lower, upper) ||
		    !passes_on(lower, upper))
			continue;
		fold(lower, upper);
		finding_list(lower, "other_devices", json_string(upper->device->label));
	}
}

int fold_layers(struct findings *findings, const struct layers *layers, size_t device_count)
{
	const struct device *marked = NULL;
	bool *above;

	if (!layers->links.count)
		return 0;
	above = malloc(device_count);
	if (!above)
		return -ENOMEM;
	for (size_t i = 0; i < findings->count; i++) {
		if (!i || findings->list[i].device != marked) {
			marked = findings->list[i].device;
			memset(above, 0, device_count);
			layers_mark_above(layers, marked, above);
			above[marked->index] = false;
		}
		fold_above(findings, &findings->list[i], above);
	}
	free(above);
	return 0;
}

static bool is_repeat(const struct finding *worst, const struct finding *other)
{
	return !other->folded && other->kind == worst->kind && other->device == worst->device;
}

static json_t *describe_episode(const struct finding *finding)
{
	return json_pack("{so so}", "start_ns", measure_json(finding->start_ns), "end_ns",
			 measure_json(finding->end_ns));
}

static void fold_repeats_of(struct finding *worst, const struct finding *end)
{
	struct occurrences all = { 1, worst->start_ns, worst->end_ns };
	uint64_t unlisted = worst->unlisted;
	json_t *episodes;

	for (const struct finding *other = worst + 1; other < end && other->device == worst->device;
	     other++)
		all.count += is_repeat(worst, other);
	if (all.count <= MAX_SEPARATE)
		return;
	episodes = json_pack("[o]", describe_episode(worst));
	for (struct finding *other = worst + 1; other < end && other->device == worst->device;
	     other++) {
		if (!is_repeat(worst, other))
			continue;
		all.start_ns = MIN(all.start_ns, other->start_ns);
		all.end_ns = MAX(all.end_ns, other->end_ns);
		tree_append(&episodes, describe_episode(other));
		fold(worst, other);
	}
	finding_evidence(worst, "This is the worst of %s%s like it within %s.",
			 unlisted ? "at least " : "", format_count(all.count + unlisted).text,
			 format_duration(all.end_ns - all.start_ns).text);
	finding_set(worst, "episodes", episodes);
}

void fold_repeats(struct findings *findings)
{
	for (size_t i = 0; i < findings->count; i++) {
		struct finding *finding = &findings->list[i];

		if (!finding->folded && finding->kind->comes_in_episodes)
			fold_repeats_of(finding, findings->list + findings->count);
	}
}
