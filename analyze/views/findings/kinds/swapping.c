/* A process waited for its own memory to come back from swap, or for memory to be swapped out. */
#include <string.h>

#include "analyze/views/findings/finding.h"
#include "formats/context/fields.h"

#define MAX_USERS 32
#define PAGE_BYTES 4096.0 /* for wording only; some machines have larger pages */
#define MIN_PAGES_IN_PER_S 20
#define MIN_PAGES_OUT_PER_S 256
#define MIN_RECLAIM_SHARE                                                                          \
	0.1 /* swapping idle pages out harms nobody unless someone waits for it                    \
	     */
#define MIN_FAULTS 50
#define MIN_STALL_SHARE 0.05
#define MIN_FAULTS_PER_S 100 /* this stands in for the stall time where PSI is switched off */
#define MIN_LENGTH_NS (2500 * NS_PER_MS)
#define MIN_LIMITED_LENGTH_NS (1500 * NS_PER_MS)
#define MIN_BRIEF_STALL_NS (500 * NS_PER_MS)
#define NEAR_LIMIT_SHARE 0.9

struct memory_limit {
	const char *cgroup; /* NULL if none was reached */
	enum cgroup_memory_limit which;
	uint64_t bytes;
};

struct user {
	struct party party;
	bool is_selected;
	double faults, stall_ns, growth_bytes;
	double new_faults; /* in the current sample */
	double slowed_ns;  /* the length of the samples in which it lost much time */
	uint64_t swap_bytes;
	uint64_t stalled_until_ns; /* its threads share a cgroup's stall time, which counts once */
	struct memory_limit limit;
};

struct swapping_state {
	double length_ns, pages_in, pages_out;
	int64_t start_ns, end_ns;
	struct user users[MAX_USERS];
	size_t count;
};

static double user_weight(const struct user *user)
{
	return user->faults + user->growth_bytes / (16 * PAGE_BYTES);
}

static struct user *find_user(struct swapping_state *state, const struct finding_input *input,
			      uint32_t pid, const struct sample *sample)
{
	struct process process = process_from_samples(input->info->meta, pid, sample->from_ns);
	struct party party = party_from_process(&process);
	struct user *least = state->users;

	for (struct user *user = least; user < state->users + state->count; user++) {
		if (party_key(&user->party) == party_key(&party))
			return user;
		if (user_weight(user) < user_weight(least))
			least = user;
	}
	if (state->count < MAX_USERS)
		least = &state->users[state->count++];
	*least = (struct user){ party, filter_selects_process(&input->info->filter, &process) };
	return least;
}

static void find_limit(const struct cgroup_sample *cgroup, struct memory_limit *limit)
{
	for (; cgroup; cgroup = cgroup->parent) {
		const uint64_t *limits = cgroup->memory_limits;
		enum cgroup_memory_limit which =
			limits[CGROUP_MEMORY_HIGH] < limits[CGROUP_MEMORY_MAX] ? CGROUP_MEMORY_HIGH
									       : CGROUP_MEMORY_MAX;

		if (limits[which] != NO_LIMIT && (double)cgroup->usage.levels[USAGE_MEMORY_BYTES] >=
							 NEAR_LIMIT_SHARE * (double)limits[which]) {
			*limit = (struct memory_limit){ cgroup->path, which, limits[which] };
			return;
		}
	}
}

/* A wait for a page from swap counts as I/O pressure, and as memory pressure only at times. */
static double stall_time(const struct usage *usage, bool with_io)
{
	uint64_t io_us = with_io ? usage->counters[USAGE_IO_SOME_US] : 0;

	return (double)MAX(usage->counters[USAGE_MEMORY_SOME_US], io_us) * NS_PER_US;
}

static void add_stall(struct user *user, const struct sample *sample)
{
	const struct cgroup_sample *cgroup =
		resources_cgroup(&sample->resources, user->party.cgroup);
	const struct usage *usage = cgroup ? &cgroup->usage : &sample->resources.machine;
	double length_ns = (double)(sample->to_ns - sample->from_ns);
	double stall_ns = MAX(stall_time(usage, false),
			      MIN(stall_time(usage, true), user->new_faults * HURTFUL_NS));

	find_limit(cgroup, &user->limit);
	if (user->stalled_until_ns == sample->to_ns)
		return;
	user->stalled_until_ns = sample->to_ns;
	user->stall_ns += stall_ns;
	if (stall_time(&sample->resources.machine, true)
		    ? stall_ns >= MIN_STALL_SHARE * length_ns
		    : user->new_faults >= MIN_FAULTS_PER_S * length_ns / NS_PER_S)
		user->slowed_ns += length_ns;
	user->new_faults = 0;
}

static void observe_sample(void *arg, const struct finding_input *input,
			   const struct sample *sample)
{
	struct swapping_state *state = arg;
	const struct resources *resources = &sample->resources;
	double length_ns = (double)(sample->to_ns - sample->from_ns),
	       seconds = length_ns / NS_PER_S;
	double pages_in = (double)resources->machine.counters[USAGE_SWAP_IN_PAGES];
	double pages_out = (double)resources->machine.counters[USAGE_SWAP_OUT_PAGES];
	struct time_span span = input_sample_span(input, sample);
	bool is_swapping =
		pages_in >= MIN_PAGES_IN_PER_S * seconds ||
		(pages_out >= MIN_PAGES_OUT_PER_S * seconds &&
		 stall_time(&resources->machine, false) >= MIN_RECLAIM_SHARE * length_ns);

	for (size_t i = 0; i < resources->growth_count; i++) {
		struct user *user = find_user(state, input, resources->growths[i].pid, sample);

		user->growth_bytes += (double)resources->growths[i].growth_bytes;
	}
	state->pages_out += pages_out;
	if (!is_swapping)
		return;
	state->start_ns = state->length_ns ? state->start_ns : span.start_ns;
	state->end_ns = span.end_ns;
	state->length_ns += length_ns;
	state->pages_in += pages_in;

	for (size_t i = 0; i < sample->thread_count; i++) {
		const struct thread_io *thread = &sample->threads[i];
		double faults = MIN((double)thread->major_faults, pages_in);
		struct user *user;

		if (!faults || !thread->swap_bytes)
			continue;
		user = find_user(state, input, thread->pid, sample);
		user->faults += faults;
		user->swap_bytes = MAX(user->swap_bytes, thread->swap_bytes);
		user->new_faults += faults;
	}
	for (size_t i = 0; i < resources->growth_count; i++)
		add_stall(find_user(state, input, resources->growths[i].pid, sample), sample);
	for (struct user *user = state->users; user < state->users + state->count; user++)
		if (user->new_faults)
			add_stall(user, sample);
}

static const struct user *find_grower(const struct swapping_state *state)
{
	const struct user *grower = NULL;

	for (const struct user *user = state->users; user < state->users + state->count; user++)
		if (user->growth_bytes >
		    (grower ? grower->growth_bytes : state->pages_out * PAGE_BYTES / 8))
			grower = user;
	return grower;
}

/* The process that grew has only itself to blame, so another that faults much comes first. */
static const struct user *find_victim(const struct swapping_state *state, const struct user *grower)
{
	const struct user *victim = NULL;

	for (const struct user *user = state->users; user < state->users + state->count; user++)
		if (user != grower && user->is_selected &&
		    user->faults > (victim ? victim->faults : 0))
			victim = user;
	if (grower && grower->is_selected &&
	    (!victim || victim->faults < MAX(MIN_FAULTS, grower->faults / 20)))
		return grower;
	return victim;
}

/* Of several swap areas it prefers one on a traced device, and names that device. */
static uint32_t find_swap_device(const struct trace_info *info)
{
	for (size_t i = 0; i < info_device_count(info); i++)
		if (device_is_traced(info_device(info, i)) &&
		    meta_swap_on(info->meta, info_device(info, i)->number))
			return info_device(info, i)->number;
	return field_device(json_array_get(json_object_get(meta_document(info->meta), "swaps"), 0),
			    "device");
}

static void describe_cause(struct finding *finding, const struct user *victim,
			   const struct user *grower)
{
	const struct memory_limit *limit = &victim->limit;

	if (grower)
		finding_evidence(finding, "%s grew by %s.", party_title(&grower->party).text,
				 format_bytes(grower->growth_bytes).text);
	if (!limit->cgroup) {
		finding_evidence(finding,
				 "No cgroup above it was at a memory limit, so the machine "
				 "itself is short of memory, or was earlier.");
		finding_advise(finding,
			       "Free some memory%s%s, or add more. A cgroup's memory.min or "
			       "memory.swap.max=0 keeps a service out of swap.",
			       grower ? ", starting with " : "", grower ? grower->party.name : "");
		return;
	}
	finding_evidence(finding, "The cgroup %s was at its %s of %s.",
			 cgroup_title(limit->cgroup).text, cgroup_memory_limit_names[limit->which],
			 format_bytes((double)limit->bytes).text);
	finding_advise(finding,
		       "Raise /sys/fs/cgroup%s/%s, or the limit of the unit or container that sets "
		       "it, until the working set fits. Otherwise make it use less memory.",
		       limit->cgroup, cgroup_memory_limit_names[limit->which]);
	finding_set(finding, "cgroup", json_string(limit->cgroup));
	finding_set(finding, "limit", json_string(cgroup_memory_limit_names[limit->which]));
	finding_set(finding, "limit_value", count_json(limit->bytes));
}

static void describe(struct finding *finding, const struct swapping_state *state,
		     const struct user *victim)
{
	struct phrase limit = { "" };

	if (victim->limit.cgroup)
		limit = say(", under a %s of %s", cgroup_memory_limit_names[victim->limit.which],
			    format_bytes((double)victim->limit.bytes).text);
	if (victim->faults >= MIN_FAULTS)
		finding_summary(finding,
				"In %s, %s waited %s for its memory to come back from swap%s.",
				say_time(state->length_ns).text, party_title(&victim->party).text,
				say_count(victim->faults, "time").text, limit.text);
	else
		finding_summary(finding, "For %s, %s had to wait for memory to be swapped out%s.",
				say_time(state->length_ns).text, party_title(&victim->party).text,
				limit.text);
	if (victim->stall_ns)
		finding_evidence(finding,
				 "Its cgroup was stalled on memory or I/O for %s of that time.",
				 say_share(victim->stall_ns, state->length_ns).text);
	finding_evidence(finding, "The machine swapped %s in and %s out%s%s.",
			 say_count(state->pages_in, "page").text, say_number(state->pages_out).text,
			 device_is_traced(finding->device) ? ", on " : "",
			 device_is_traced(finding->device) ? device_title(finding->device) : "");
	if (victim->swap_bytes)
		finding_evidence(finding, "Up to %s of the process was in swap.",
				 format_bytes((double)victim->swap_bytes).text);
}

/* A process that fetches a few pages back once, after they went out idle, is not thrashing. */
static bool hurts(const struct user *victim)
{
	return victim->slowed_ns >=
		       (victim->limit.cgroup ? MIN_LIMITED_LENGTH_NS : MIN_LENGTH_NS) ||
	       (victim->slowed_ns && victim->stall_ns >= MIN_BRIEF_STALL_NS);
}

static int find(struct finding_input *input, const void *arg)
{
	const struct swapping_state *state = arg;
	const struct user *grower = find_grower(state), *victim = find_victim(state, grower);
	struct finding *finding;
	int selected;

	if (!state->length_ns || !victim || (victim->faults < MIN_FAULTS && !hurts(victim)))
		return 0;
	/* Growth outside the cgroup cannot be what pushed that cgroup to its own limit. */
	if (grower && victim->limit.cgroup && grower->limit.cgroup != victim->limit.cgroup)
		grower = NULL;
	selected = input_choose_stack(input, find_swap_device(input->info));
	if (selected <= 0)
		return selected;
	finding = finding_add(input, hurts(victim) ? SEVERITY_WARNING : SEVERITY_INFO,
			      state->start_ns, state->end_ns);
	if (!finding || !(finding->victim = input_keep_party(input, &victim->party)) ||
	    (grower && !(finding->culprit = input_keep_party(input, &grower->party))))
		return -ENOMEM;
	describe(finding, state, victim);
	describe_cause(finding, victim, grower);
	finding_show_window(finding, input->info, "top", "");
	return 0;
}

const struct finding_kind swapping_kind = {
	.name = "swapping",
	.is_cause = true,
	.state_bytes = sizeof(struct swapping_state),
	.observe_sample = observe_sample,
	.find_in_capture = find,
};
