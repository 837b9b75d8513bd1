/* One incident triggers several kinds on several layers. The rules here fold them into one. */
#include <stdlib.h>
#include <string.h>

#include "analyze/views/findings/finding.h"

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

static bool has_same_culprit(const struct finding *leader, const struct finding *follower)
{
	return leader->culprit && leader->culprit == follower->culprit;
}

/* A stall in the device is a fault of its own, unless its length fits the crowd. */
static bool was_crowded_out(const struct finding *noisy, const struct finding *stall)
{
	if (has_same_culprit(noisy, stall))
		return true;
	return covers_it(noisy, stall) && !stood_still(noisy, stall) &&
	       (stall->bottleneck == BOTTLENECK_QUEUE || is_onset(noisy, stall));
}

/* Overlap alone does not make a neighbour guilty of a device that slowed by itself. */
static bool device_came_first(const struct finding *spike, const struct finding *noisy)
{
	return spike->bottleneck == BOTTLENECK_DEVICE && covers_it(spike, noisy) &&
	       !noisy->has_contrast;
}

static bool is_same_flood(const struct finding *noisy, const struct finding *spike)
{
	if (spike->bottleneck == BOTTLENECK_DEVICE)
		return noisy->has_contrast && covers_it(noisy, spike);
	return has_same_culprit(noisy, spike) || covers_it(noisy, spike) ||
	       (covered(spike, noisy) > 0 &&
		(spike->main_party == noisy->culprit || spike->is_background));
}

static bool is_same_crowd(const struct finding *noisy, const struct finding *lasting)
{
	bool was_fine_without = lasting->victim == noisy->victim && noisy->has_contrast &&
				noisy->usual_ns < lasting->latency_ns / 4;

	return covers_it(noisy, lasting) || has_same_culprit(noisy, lasting) ||
	       (covers_it(lasting, noisy) && (!lasting->victim || was_fine_without));
}

/* It would contradict the warning to say of the same job that nothing needs fixing. */
static bool is_culprits_own_wait(const struct finding *noisy, const struct finding *symptom)
{
	return symptom->severity == SEVERITY_INFO && !symptom->victim &&
	       symptom->main_party == noisy->culprit;
}

static bool is_same_neighbour(const struct finding *noisy, const struct finding *other)
{
	return finding_outranks(noisy, other) &&
	       (has_same_culprit(noisy, other) ||
		(noisy->victim == other->victim && covers_it(noisy, other)));
}

static bool is_same_limit(const struct finding *throttled, const struct finding *other)
{
	return throttled->victim == other->victim && finding_outranks(throttled, other);
}

/* A cause explains what happens in its window, but not a device that stood still. */
static bool explains(const struct finding *cause, const struct finding *symptom)
{
	return covers_it(cause, symptom) && !stood_still(cause, symptom) &&
	       symptom->bottleneck != BOTTLENECK_UNFINISHED;
}

static bool is_near_in_latency(const struct finding *member, const struct finding *symptom)
{
	if (symptom->kind == &stall_kind &&
	    symptom->latency_ns >= MAX(STALL_CRITICAL_NS, STALL_FACTOR * member->latency_ns))
		return false;
	return (explains(member, symptom) ||
		(!symptom->kind->comes_in_episodes && covers_it(symptom, member))) &&
	       (symptom->kind != &noisy_neighbour_kind ||
		symptom->latency_ns <= 4 * member->latency_ns);
}

static bool is_same_hang(const struct finding *stall, const struct finding *unfinished)
{
	return stall->bottleneck == BOTTLENECK_UNFINISHED && covers_it(stall, unfinished);
}

static bool ended_in_error(const struct finding *errors, const struct finding *stall)
{
	return stall->failed && covered(stall, errors) > 0;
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

/* I/O that a limit on a lower device holds back shows as latency on the devices above. */
static bool is_behind_limit(const struct finding *throttled, const struct finding *symptom)
{
	return covers_it(throttled, symptom) &&
	       (symptom->device != throttled->device || symptom->severity == SEVERITY_INFO);
}

/* An upper layer that is far slower than the lower one has a problem of its own. */
static bool passes_on(const struct finding *lower, const struct finding *upper)
{
	if (lower->device == upper->device || (upper->kind->is_cause && lower->kind != upper->kind))
		return false;
	if (!lower->kind->about_time || !upper->kind->about_time)
		return lower->kind == upper->kind && !lower->kind->is_cause;
	return !lower->kind->is_cause && covered(upper, lower) >= 1.0 / 3 &&
	       upper->latency_ns <= 4 * lower->latency_ns;
}

/* The members of an array share their load, and so most of their symptoms. */
static bool is_twin(const struct finding *one, const struct finding *other)
{
	return one->kind == other->kind && one->device != other->device && !one->kind->is_cause &&
	       one->kind != &io_errors_kind && one->kind != &hung_kind &&
	       one->kind != &unfinished_kind && covers_it(one, other) &&
	       finding_outranks(one, other) && other->latency_ns >= one->latency_ns / 2;
}

enum {
	KEEPS_SUMMARY = 1 << 0, /* The follower's summary joins the leader's evidence. */
	ABOVE = 1 << 1,         /* The follower may be on a device above the leader's. */
	IN_STACK = 1 << 2,      /* The follower may be anywhere in the leader's stack. */
};

/* Rules apply in this order. A NULL follower stands for every kind that shows a slow symptom. */
static const struct rule {
	const struct finding_kind *leader, *follower;
	bool (*applies)(const struct finding *leader, const struct finding *follower);
	unsigned flags;
} rules[] = {
	{ &latency_spike_kind, &latency_spike_kind, is_same_spike, KEEPS_SUMMARY },
	{ &noisy_neighbour_kind, &noisy_neighbour_kind, is_same_neighbour,
	  IN_STACK | KEEPS_SUMMARY },
	{ &throttled_kind, &throttled_kind, is_same_limit, IN_STACK | KEEPS_SUMMARY },
	{ &stall_kind, &unfinished_kind, is_same_hang, KEEPS_SUMMARY },
	{ &hung_kind, &unfinished_kind, covers_it, ABOVE | KEEPS_SUMMARY },
	{ &hung_kind, &stall_kind, covers_it, ABOVE | KEEPS_SUMMARY },
	{ &stall_kind, &requeues_kind, covers_it },
	{ &slow_member_kind, NULL, is_near_in_latency, ABOVE },
	{ &slow_member_kind, &noisy_neighbour_kind, is_near_in_latency, ABOVE | KEEPS_SUMMARY },
	{ &swapping_kind, &noisy_neighbour_kind, explains, IN_STACK | KEEPS_SUMMARY },
	{ &swapping_kind, NULL, explains, IN_STACK },
	{ &swapping_kind, &unmerged_sequential_kind, covers_it, IN_STACK },
	{ &swapping_kind, &requeues_kind, covers_it, IN_STACK },
	{ &noisy_neighbour_kind, &stall_kind, was_crowded_out, IN_STACK },
	{ &noisy_neighbour_kind, &unfinished_kind, has_same_culprit, IN_STACK | KEEPS_SUMMARY },
	{ &stall_kind, &latency_spike_kind, is_backlog },
	{ &stall_kind, &noisy_neighbour_kind, is_backlog },
	{ &latency_spike_kind, &noisy_neighbour_kind, device_came_first, IN_STACK },
	{ &noisy_neighbour_kind, &latency_spike_kind, is_same_flood, IN_STACK },
	{ &noisy_neighbour_kind, &queue_bound_kind, is_same_crowd, IN_STACK },
	{ &noisy_neighbour_kind, &device_bound_kind, is_same_crowd, IN_STACK },
	{ &noisy_neighbour_kind, &flush_bound_kind, is_same_crowd, IN_STACK | KEEPS_SUMMARY },
	{ &noisy_neighbour_kind, &requeues_kind, is_same_crowd, IN_STACK | KEEPS_SUMMARY },
	{ &noisy_neighbour_kind, NULL, is_culprits_own_wait, IN_STACK },
	{ &throttled_kind, NULL, is_behind_limit, ABOVE },
	{ &latency_spike_kind, &stall_kind, is_onset },
	{ &latency_spike_kind, &flush_bound_kind, covers_it, KEEPS_SUMMARY },
	{ &latency_spike_kind, &queue_bound_kind, covers_it },
	{ &latency_spike_kind, &device_bound_kind, covers_it },
	{ &latency_spike_kind, &requeues_kind, covers_it, KEEPS_SUMMARY },
	{ &flush_bound_kind, &latency_spike_kind, is_minor_rise },
	{ &queue_bound_kind, &latency_spike_kind, is_minor_rise },
	{ &device_bound_kind, &latency_spike_kind, is_minor_rise },
	{ &flush_bound_kind, &stall_kind, is_onset },
	{ &queue_bound_kind, &stall_kind, is_onset },
	{ &device_bound_kind, &stall_kind, is_onset },
	{ &io_errors_kind, &stall_kind, ended_in_error, ABOVE | KEEPS_SUMMARY },
	{ NULL, NULL, passes_on, ABOVE },
	{ NULL, NULL, is_twin, IN_STACK },
};

static void inherit(struct finding *leader, const struct finding *follower, const char *key,
		    const char *own)
{
	json_t *value;
	size_t i;

	json_array_foreach(json_object_get(follower->keys, key), i, value)
		if (strcmp(json_string_value(value), own) != 0)
			finding_list(leader, key, json_incref(value));
}

static void fold(struct finding *leader, struct finding *follower)
{
	follower->folded = true;
	leader->severity = MAX(leader->severity, follower->severity);
	if (follower->kind != leader->kind)
		finding_list(leader, "also", json_string(follower->kind->name));
	if (follower->device != leader->device)
		finding_list(leader, "other_devices", json_string(follower->device->label));
	inherit(leader, follower, "also", leader->kind->name);
	inherit(leader, follower, "other_devices", leader->device->label);
	leader->victim = leader->victim ?: follower->victim;
	leader->file = leader->file ?: follower->file;
}

/* An info finding must not absorb a warning, unless it names that warning's culprit. */
static bool may_lead(const struct finding *leader, const struct finding *follower)
{
	return leader != follower && !follower->folded &&
	       (leader->severity > SEVERITY_INFO || follower->severity == SEVERITY_INFO ||
		(leader->kind->is_cause && has_same_culprit(leader, follower)));
}

static bool is_in_reach(const struct rule *rule, const struct layers *layers, uint32_t leader,
			uint32_t follower)
{
	return leader == follower ||
	       (rule->flags & ABOVE && layers_is_above(layers, follower, leader)) ||
	       (rule->flags & IN_STACK && layers_are_related(layers, follower, leader));
}

static bool has_kind(const struct rule *rule, const struct finding_kind *kind)
{
	if (rule->follower)
		return kind == rule->follower;
	return !rule->leader || (kind->about_time && !kind->is_cause);
}

/* The same two parties on another layer add nothing to the evidence. */
static bool adds_news(const struct finding *leader, const struct finding *follower)
{
	return follower->kind != &noisy_neighbour_kind ||
	       (follower->severity > SEVERITY_INFO &&
		(leader->kind != follower->kind || leader->victim != follower->victim ||
		 leader->culprit != follower->culprit) &&
		(leader->device == follower->device || leader->kind != follower->kind));
}

static void apply(const struct rule *rule, const struct layers *layers, struct finding *leader,
		  struct finding *follower)
{
	if (!has_kind(rule, follower->kind) || !may_lead(leader, follower) ||
	    !rule->applies(leader, follower) ||
	    !is_in_reach(rule, layers, leader->device->number, follower->device->number))
		return;
	if (rule->flags & KEEPS_SUMMARY && adds_news(leader, follower))
		finding_list(leader, "evidence", json_incref(tree_find(follower->keys, "summary")));
	fold(leader, follower);
}

static int by_device_and_rank(const void *first, const void *second)
{
	const struct finding *one = first, *other = second;

	return COMPARE(one->device->number, other->device->number)
		       ?: finding_outranks(other, one) - finding_outranks(one, other);
}

/* The findings are sorted by device, so most rules look only at those next to the leader. */
static void apply_rule(const struct rule *rule, struct findings *findings,
		       const struct layers *layers)
{
	bool is_local = !(rule->flags & (ABOVE | IN_STACK)) || !layers->members.count;
	struct finding *first = findings->list, *end = first + findings->count;

	for (struct finding *leader = first; leader < end; leader++) {
		if (is_local && first->device != leader->device)
			first = leader;
		if (leader->folded || (rule->leader && leader->kind != rule->leader))
			continue;
		for (struct finding *follower = first;
		     follower < end && (!is_local || follower->device == leader->device);
		     follower++)
			apply(rule, layers, leader, follower);
	}
}

static bool is_repeat(const struct finding *worst, const struct finding *other)
{
	return !other->folded && other->kind == worst->kind && other->device == worst->device;
}

static bool is_alike(const struct finding *worst, const struct finding *other)
{
	return other->bottleneck == worst->bottleneck && other->culprit == worst->culprit;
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
	bool is_many;
	json_t *episodes;

	for (const struct finding *other = worst + 1; other < end && other->device == worst->device;
	     other++)
		all.count += is_repeat(worst, other);
	is_many = all.count > MAX_SEPARATE;
	all.count = 1;
	episodes = json_pack("[o]", describe_episode(worst));
	for (struct finding *other = worst + 1; other < end && other->device == worst->device;
	     other++) {
		if (!is_repeat(worst, other) || !(is_many || is_alike(worst, other)))
			continue;
		all.count++;
		all.start_ns = MIN(all.start_ns, other->start_ns);
		all.end_ns = MAX(all.end_ns, other->end_ns);
		tree_append(&episodes, describe_episode(other));
		fold(worst, other);
	}
	if (all.count == 1) {
		json_decref(episodes);
		return;
	}
	finding_evidence(worst, "This is the worst of %s%s like it within %s.",
			 unlisted ? "at least " : "", format_count(all.count + unlisted).text,
			 format_duration(all.end_ns - all.start_ns).text);
	finding_set(worst, "episodes", episodes);
}

void findings_fold(struct findings *findings, const struct layers *layers)
{
	if (!findings->count)
		return;
	qsort(findings->list, findings->count, sizeof(*findings->list), by_device_and_rank);
	for (const struct rule *rule = rules; rule < rules + ARRAY_SIZE(rules); rule++)
		apply_rule(rule, findings, layers);
	qsort(findings->list, findings->count, sizeof(*findings->list), by_device_and_rank);
	for (size_t i = 0; i < findings->count; i++) {
		struct finding *finding = &findings->list[i];

		if (!finding->folded && finding->kind->comes_in_episodes)
			fold_repeats_of(finding, findings->list + findings->count);
	}
}
