/*
 * An application was held up, by the report's "waits". This runs after the other kinds have been
 * folded: it adds the stall to the finding that explains it, and stands alone only if none does.
 */
#include <string.h>

#include "analyze/views/findings/finding.h"
#include "render/figures.h"

#define MIN_INFO_NS NS_PER_S /* for a single wait that nobody else caused */
#define MIN_CRITICAL_NS (10 * NS_PER_S)
#define NOTE_SLACK_NS NS_PER_S
#define MAX_LINKS_SHOWN 6
#define MAX_NOTES_SHOWN 3
#define MAX_STALLS_SHOWN 3

static const char *const advice[REASON_COUNT] = {
	[REASON_DIRTY_LIMIT] =
		"Writers are slowed to the disk's speed once too many pages are dirty. Make the "
		"bulk writer use direct I/O, or give it a cgroup with memory.high and io.max.",
	[REASON_THROTTLED] = "Raise or remove that limit on its cgroup or on one above it.",
	[REASON_SWAP] = "Give it more memory, or keep it out of swap with memory.swap.max or "
			"memory.min.",
	[REASON_RECLAIM] = "Raise memory.high or memory.max of its cgroup, or free memory on the "
			   "machine.",
	[REASON_LOCK] = "Both use one file or file system. Move the holder's slow work to a "
			"quiet time, or to other files.",
	[REASON_FROZEN] = "Find what freezes the file system, such as a snapshot or backup tool, a "
			  "hypervisor's guest agent or LVM. Shorten the freeze, or move it to a "
			  "quiet time.",
	[REASON_OTHER] =
		"The capture shows no cause in storage. The wait's kernel stack says where "
		"it slept.",
};

#define NEIGHBOUR_ADVICE                                                                           \
	"Limit the other program with io.max or io.latency, make it write with direct I/O, or "    \
	"give it a file system of its own. A lower vm.dirty_background_bytes makes bursts of "     \
	"writeback shorter."
#define OWN_IO_ADVICE                                                                              \
	"Nobody else is seen to cause this. If it is too slow, look at the device's service time."

static enum wait_reason reason_of(const json_t *stall)
{
	enum wait_reason reason = 0;

	while (strcmp(reason_names[reason], tree_string(stall, "wait.reason")) != 0)
		reason++;
	return reason;
}

static bool overlaps(const struct finding *finding, const json_t *stall)
{
	return finding->start_ns <= tree_integer(stall, "end_ns") &&
	       finding->end_ns >= tree_integer(stall, "start_ns");
}

static bool is_named(const struct party *party, const json_t *stall, const char *path)
{
	const char *name = tree_string(stall, path);

	return party && name && !strcmp(party->name, name);
}

/* A chain of wake-ups says more than a neighbour's overlap in the queue can. */
static bool is_proven(const json_t *stall)
{
	return tree_is_true(stall, "is_harmful") && tree_at(stall, "wait.culprit") &&
	       !strcmp(tree_string(stall, "wait.culprit_basis"), "woken-by");
}

static bool is_device_fault(const struct finding *finding)
{
	return finding->kind == &hung_kind || finding->kind == &slow_member_kind ||
	       (finding->kind->about_time && !finding->kind->is_cause &&
		(finding->bottleneck == BOTTLENECK_UNFINISHED ||
		 finding->bottleneck == BOTTLENECK_DEVICE));
}

/* Another victim of the same cause, or the same victim again, is no new incident. */
static bool is_same_incident(const struct finding *blocked, const json_t *stall)
{
	bool same_reason =
		json_equal(tree_find(blocked->keys, "reason"), tree_at(stall, "wait.reason"));
	bool same_victim = is_named(blocked->victim, stall, "victim");

	if (tree_is_true(stall, "is_harmful") && blocked->severity == SEVERITY_INFO)
		return false;
	return is_named(blocked->culprit, stall, "wait.culprit") || (same_reason && same_victim) ||
	       (overlaps(blocked, stall) && (same_reason || same_victim));
}

static bool explains(const struct finding *finding, const json_t *stall)
{
	enum wait_reason reason = reason_of(stall);
	bool is_harmful = tree_is_true(stall, "is_harmful"),
	     has_culprit = tree_at(stall, "wait.culprit");

	if (finding->rests_on_waits)
		return is_same_incident(finding, stall);
	if (!overlaps(finding, stall) || reason == REASON_FROZEN)
		return false;
	if (finding->kind == &swapping_kind)
		return reason == REASON_SWAP || reason == REASON_RECLAIM ||
		       finding->severity > SEVERITY_INFO;
	if (finding->kind == &throttled_kind)
		return is_named(finding->victim, stall, "victim") ||
		       (finding->severity > SEVERITY_INFO &&
			(reason == REASON_THROTTLED ||
			 is_named(finding->victim, stall, "wait.culprit") ||
			 is_named(finding->culprit, stall, "wait.culprit")));
	if (finding->kind == &noisy_neighbour_kind && has_culprit)
		return is_named(finding->culprit, stall, "wait.culprit") && !is_proven(stall);
	if (finding->severity == SEVERITY_INFO || (is_harmful && !has_culprit))
		return false;
	return is_device_fault(finding) || (!is_harmful && finding->kind->about_time);
}

static struct phrase say_stall(const json_t *stall)
{
	return say("%s was blocked for %s of %s, in %s", party_title_at(stall, "victim").text,
		   say_time(tree_number(stall, "blocked_ns")).text,
		   say_time(tree_number(stall, "end_ns") - tree_number(stall, "start_ns")).text,
		   say_count(tree_number(stall, "count"), "wait").text);
}

static const struct party *keep_party(struct finding_input *input, const json_t *object,
				      const char *key)
{
	struct party party = { .cgroup = tree_string(object, say("%s_cgroup", key).text),
			       .command = tree_string(object, say("%s_command", key).text),
			       .is_known = true };

	if (!tree_at(object, key))
		return NULL;
	stpncpy(party.name, tree_string(object, key), sizeof(party.name) - 1);
	return input_keep_party(input, &party);
}

static void set_wait(struct finding *finding, const json_t *wait)
{
	finding_set(finding, "reason", json_incref(tree_at(wait, "reason")));
	finding_set(finding, "wait_id", json_incref(tree_at(wait, "id")));
}

/* The queue that a culprit built is the same incident, seen from below. */
static void absorb_symptoms(struct finding *leader, struct finding_input *input,
			    const json_t *stall)
{
	for (size_t i = 0; i < input->findings->count; i++) {
		struct finding *other = &input->findings->list[i];
		bool same_culprit = other->kind == &noisy_neighbour_kind &&
				    is_named(other->culprit, stall, "wait.culprit");

		if (other == leader || other->folded || !other->kind->about_time ||
		    (other->kind->is_cause && !same_culprit) || is_device_fault(other) ||
		    !overlaps(other, stall) ||
		    (!same_culprit && other->device != leader->device && leader->device->number))
			continue;
		other->folded = true;
		leader->severity = MAX(leader->severity, other->severity);
		if (other->kind != leader->kind)
			finding_list(leader, "also", json_string(other->kind->name));
	}
}

static void add_to(struct finding *finding, struct finding_input *input, const json_t *stall)
{
	const json_t *wait = tree_at(stall, "wait");

	if (finding->stalls_shown++ < MAX_STALLS_SHOWN)
		finding_evidence(finding, "%s. %s That is wait %lld.", say_stall(stall).text,
				 tree_string(wait, "summary"), (long long)tree_integer(wait, "id"));
	if (!finding->victim)
		finding->victim = keep_party(input, stall, "victim");
	if (!tree_find(finding->keys, "reason") && is_named(finding->victim, stall, "victim"))
		set_wait(finding, wait);
	if (finding->kind != &noisy_neighbour_kind || !tree_is_true(stall, "is_harmful"))
		return;
	finding->severity = MAX(finding->severity, SEVERITY_WARNING);
	finding->file = finding->file ?: tree_string(wait, "culprit_file");
	if (finding->culprit)
		absorb_symptoms(finding, input, stall);
}

static void describe(struct finding *finding, const struct finding_input *input,
		     const json_t *stall)
{
	const json_t *wait = tree_at(stall, "wait"), *link;
	const char *cure = advice[reason_of(stall)];
	struct phrase cause = { "" };
	size_t i;

	if (finding->culprit && reason_of(stall) != REASON_FROZEN)
		cause = say(" Most of that leads to %s.", party_title(finding->culprit).text);
	finding_summary(finding, "%s%s", tree_string(wait, "summary"), cause.text);
	if (tree_integer(stall, "count") > 1)
		finding_evidence(finding, "Around then, %s.", say_stall(stall).text);
	json_array_foreach(tree_at(wait, "chain"), i, link)
		if (i < MAX_LINKS_SHOWN)
			finding_evidence(finding, "%s (%s)", tree_string(link, "text"),
					 tree_string(link, "basis"));
	if (!cure ||
	    (reason_of(stall) == REASON_THROTTLED && !strcmp(tree_string(wait, "limit"), "wbt")))
		cure = finding->culprit ? NEIGHBOUR_ADVICE : OWN_IO_ADVICE;
	finding_advice(finding, cure);
	set_wait(finding, wait);
	finding_set(finding, "command",
		    command_line(input->info, "explain",
				 say("--wait %lld", (long long)tree_integer(wait, "id")).text));
}

static const struct device *device_of(const struct trace_info *info, const json_t *stall)
{
	static const struct device unknown = { .index = UINT32_MAX };
	const char *label = tree_string(stall, "wait.device");

	for (size_t i = 0; label && i < info_device_count(info); i++)
		if (!strcmp(info_device(info, i)->label, label))
			return info_device(info, i);
	return &unknown;
}

/* Waits can show throttling and swapping that were too brief for the samples. */
static const struct finding_kind *kind_of(const json_t *stall)
{
	if (reason_of(stall) == REASON_SWAP)
		return &swapping_kind;
	return reason_of(stall) == REASON_THROTTLED && tree_is_true(stall, "is_imposed")
		       ? &throttled_kind
		       : &blocked_kind;
}

static int add_blocked(struct finding_input *input, const json_t *stall)
{
	const json_t *wait = tree_at(stall, "wait");
	int64_t max_ns = tree_integer(stall, "max_ns");
	bool is_harmful = tree_is_true(stall, "is_harmful");
	struct finding *finding;

	if (!is_harmful && !tree_is_true(stall, "is_imposed") && max_ns < MIN_INFO_NS)
		return 0;
	input->kind = kind_of(stall);
	input->device = device_of(input->info, stall);
	finding = finding_add(input,
			      !is_harmful                 ? SEVERITY_INFO
			      : max_ns >= MIN_CRITICAL_NS ? SEVERITY_CRITICAL
							  : SEVERITY_WARNING,
			      tree_integer(stall, "start_ns"), tree_integer(stall, "end_ns"));
	if (!finding || !(finding->victim = keep_party(input, stall, "victim")))
		return -ENOMEM;
	finding->culprit = is_harmful ? keep_party(input, wait, "culprit") : NULL;
	finding->file = tree_string(wait, "culprit_file") ?: tree_string(wait, "file");
	finding->harm = tree_number(stall, "blocked_ns");
	finding->latency_ns = max_ns;
	finding->rests_on_waits = true;
	finding_set(finding, "limit", name_json(tree_string(wait, "limit")));
	describe(finding, input, stall);
	if (finding->culprit && reason_of(stall) != REASON_FROZEN)
		absorb_symptoms(finding, input, stall);
	return 0;
}

static struct finding *find_explanation(const struct findings *findings, const json_t *stall)
{
	struct finding *best = NULL;

	for (size_t i = 0; i < findings->count; i++) {
		struct finding *finding = &findings->list[i];

		if (!finding->folded && explains(finding, stall) &&
		    (!best || finding_outranks(finding, best)))
			best = finding;
	}
	return best;
}

static bool is_about(const json_t *note, const struct finding *finding)
{
	const char *disk = tree_string(note, "device");
	int64_t time_ns = tree_integer(note, "time_ns");

	if (time_ns < finding->start_ns - NOTE_SLACK_NS ||
	    time_ns - NOTE_SLACK_NS > finding->end_ns)
		return false;
	if (disk)
		return !strcmp(disk, finding->device->label) ||
		       device_is_bio_based(finding->device);
	return finding->device->kernel_name[0] &&
	       strstr(tree_string(note, "text"), finding->device->kernel_name);
}

static struct label say_moment(const struct trace_info *info, int64_t time_ns)
{
	if (info->totals->wall_zero_ns != TIME_ABSENT)
		return info_time_of_day(info, time_ns);
	return format_label("%.3f s", (double)time_ns / NS_PER_S);
}

static void add_notes(struct finding *finding, const struct trace_info *info, const json_t *notes)
{
	const json_t *note;
	size_t i, shown = 0;

	json_array_foreach(notes, i, note)
		if (is_about(note, finding) && shown++ < MAX_NOTES_SHOWN)
			finding_evidence(finding, "At %s the %s said: %s",
					 say_moment(info, tree_integer(note, "time_ns")).text,
					 tree_at(note, "device") ? "driver" : "kernel's log",
					 tree_string(note, "text"));
}

int findings_add_waits(struct finding_input *input)
{
	const json_t *stall;
	size_t i;

	for (i = 0; i < input->findings->count; i++)
		if (input->findings->list[i].severity > SEVERITY_INFO)
			add_notes(&input->findings->list[i], input->info,
				  tree_at(input->report, "waits.kernel_notes"));
	json_array_foreach(tree_at(input->report, "waits.stalls"), i, stall) {
		struct finding *explanation = find_explanation(input->findings, stall);

		if (explanation)
			add_to(explanation, input, stall);
		else if (add_blocked(input, stall))
			return -ENOMEM;
	}
	return 0;
}

const struct finding_kind blocked_kind = { .name = "blocked", .is_cause = true };
