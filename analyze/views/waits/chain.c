/*
 * Explains a wait: follows its waker to what that thread waited for, and so on down to a request
 * and to whatever the device served meanwhile. Along the way it shares the time out as blame.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "analyze/views/waits/internal.h"

#define MAX_CHAIN_DEPTH 8
#define MAX_GROUPS 16
#define MAX_BRANCHES 3
#define MAX_BLAMED 16
#define MAX_NOTES_SHOWN 3
#define MIN_ROOM_WINDOW_NS (500 * NS_PER_MS)
#define MIN_BRANCH_SHARE 0.1
#define MIN_CULPRIT_SHARE 0.6
/* A request that the device took this many times longer over than its others was not crowded out.
 */
#define SLOW_SERVICE_FACTOR 10
#define MIN_SILENCE_NS (100 * NS_PER_MS) /* No working disk takes this long over one request. */

enum basis {
	WOKEN_BY,
	OVERLAP
};

static const char *const basis_names[] = { "woken-by", "overlap" };

struct blame {
	const struct party *party;
	double ns;
	const char *file;
	double file_ns; /* the largest single part, which `file` is from */
	double bytes_per_second;
	enum basis basis;
};

struct chain {
	struct history *history;
	const struct wait *root;
	const struct party *victim;
	json_t *links; /* NULL once memory has run out */
	struct blame blamed[MAX_BLAMED];
	size_t blamed_count;
};

/* This is the part of the root's wait that one branch of the chain accounts for. */
struct branch {
	int64_t from_ns, to_ns;
	double weight_ns; /* A branch follows one wait of a group, and stands for all of them. */
	int depth;
	enum basis basis; /* the weakest link so far */
};

static void add_link(struct chain *chain, const struct branch *branch, enum basis basis,
		     const char *kind, struct words text, json_t *details)
{
	json_t *link = json_pack("{si ss ss ss sn sn sn sn s[]}", "depth", branch->depth, "basis",
				 basis_names[basis], "kind", kind, "text", text.text, "process",
				 "cgroup", "file", "wait_id", "request_ids");

	if (tree_put_all(link, details)) {
		json_decref(link);
		link = NULL;
	}
	tree_append(&chain->links, link);
}

static struct branch beneath(const struct branch *branch, enum basis basis)
{
	struct branch next = *branch;

	next.depth++;
	next.basis = MAX(next.basis, basis);
	return next;
}

static const struct party *find_party(struct chain *chain, const struct process *process)
{
	const struct party *party = party_of(&chain->history->parties, process);

	if (!party)
		tree_append(&chain->links, NULL);
	return party;
}

/* Nobody else is to blame for the pages of the very file that the victim is syncing. */
static bool can_be_blamed(const struct chain *chain, const struct party *party, const char *file)
{
	return party && party != chain->victim && party->is_known &&
	       (party->kind == PARTY_PROCESS || party->kind == PARTY_RESYNC ||
		party->kind == PARTY_SWAP) &&
	       !(file && file == chain->root->fsync_file);
}

/* Returns the time that it took on. */
static double add_blame(struct chain *chain, struct blame more)
{
	struct blame *blame = chain->blamed;

	if (!can_be_blamed(chain, more.party, more.file))
		return 0;
	while (blame < chain->blamed + chain->blamed_count && blame->party != more.party)
		blame++;
	if (blame == chain->blamed + MAX_BLAMED)
		return 0;
	if (!blame->party)
		chain->blamed[chain->blamed_count++] =
			(struct blame){ more.party, .basis = OVERLAP };
	blame->ns += more.ns;
	blame->basis = MIN(blame->basis, more.basis);
	blame->bytes_per_second = MAX(blame->bytes_per_second, more.bytes_per_second);
	if (more.ns > blame->file_ns) {
		blame->file = more.file;
		blame->file_ns = more.ns;
	}
	return more.ns;
}

static struct words say_neighbour(const struct chain *chain, const struct neighbour *neighbour)
{
	const char *noun = neighbour->writes == neighbour->requests ? "write"
			   : neighbour->writes                      ? "request"
								    : "read";
	struct words who = compose("%s%s", party_title(neighbour->party).text,
				   neighbour->party == chain->victim ? " itself" : ""),
		     whose = compose("by %s", who.text);

	if (neighbour->file && 2 * neighbour->writebacks > neighbour->requests)
		whose = compose("of %s, which %s dirtied", neighbour->file, who.text);
	else if (neighbour->file)
		whose = compose("of %s by %s", neighbour->file, who.text);
	return compose("%s %s%s (%s) %s", format_count(neighbour->requests).text, noun,
		       neighbour->requests == 1 ? "" : "s",
		       format_bytes((double)neighbour->sectors * SECTOR_BYTES).text, whose.text);
}

static json_t *describe_neighbour(const struct neighbour *neighbour)
{
	json_t *ids = json_array();

	for (size_t i = MIN(neighbour->requests, MAX_NEIGHBOUR_IDS); i-- > 0;)
		tree_append(&ids, count_json(neighbour->ids[i]));
	return json_pack("{ss ss? ss? so}", "process", neighbour->party->name, "cgroup",
			 neighbour->party->cgroup, "file", neighbour->file, "request_ids", ids);
}

/* Others are not to blame if the device stopped, or if it was slow with this request alone. */
static bool was_crowded_out(const struct wait *wait, const struct overlap *overlap,
			    const struct branch *branch)
{
	int64_t length_ns = branch->to_ns - branch->from_ns;
	double own_ns = wait->request.id ? MIN(wait->request.service_ns, length_ns) : 0;

	if (2 * overlap->silence_ns >= length_ns &&
	    MIN(overlap->silence_ns, length_ns) >= MIN_SILENCE_NS)
		return false;
	return wait_is_for_room(wait) || 2 * own_ns < length_ns ||
	       own_ns * (overlap->requests - 1) < SLOW_SERVICE_FACTOR * (overlap->weight - own_ns);
}

static void add_neighbour_link(struct chain *chain, const struct wait *wait,
			       const struct branch *branch, const struct neighbour *neighbour,
			       double share)
{
	struct label figure = format_figure(TYPE_SHARE, share);
	struct words whose = say_neighbour(chain, neighbour);
	const char *device = device_title(wait->device);

	add_link(chain, branch, OVERLAP, "neighbour",
		 wait_is_for_room(wait)
			 ? compose("Meanwhile and just before, %s of the data %s %s was %s.",
				   figure.text,
				   wait->reason == REASON_DIRTY_LIMIT ? "written to" : "on", device,
				   whose.text)
			 : compose("Meanwhile %s gave %s of its time to %s.", device, figure.text,
				   whose.text),
		 describe_neighbour(neighbour));
}

/* Room was used up before the wait began, so for a short wait this looks further back. */
static double follow_device(struct chain *chain, const struct wait *wait,
			    const struct branch *branch)
{
	int64_t length_ns = MAX(branch->to_ns - branch->from_ns,
				wait_is_for_room(wait) ? MIN_ROOM_WINDOW_NS : 0);
	struct overlap overlap;
	double blamed_ns = 0;

	if (overlap_find(&overlap, chain->history, wait, branch->to_ns - length_ns, branch->to_ns))
		tree_append(&chain->links, NULL);
	if (!chain->links || overlap.weight <= 0 || overlap.requests < 2 ||
	    !was_crowded_out(wait, &overlap, branch))
		return 0;
	for (size_t i = 0; i < overlap.count; i++) {
		const struct neighbour *neighbour = &overlap.list[i];
		double share = neighbour->weight / overlap.weight;
		double rate = 1e9 * SECTOR_BYTES * neighbour->sectors / length_ns;

		if (i < MAX_BRANCHES && share >= MIN_BRANCH_SHARE)
			add_neighbour_link(chain, wait, branch, neighbour, share);
		blamed_ns += add_blame(chain,
				       (struct blame){ neighbour->party, share * branch->weight_ns,
						       neighbour->file, .bytes_per_second = rate,
						       .basis = OVERLAP });
	}
	return blamed_ns;
}

static double follow_request(struct chain *chain, const struct wait *wait,
			     const struct branch *branch)
{
	const struct awaited_request *request = &wait->request;
	enum basis basis = wait->woken_by_request ? WOKEN_BY : OVERLAP;
	struct branch next = beneath(branch, basis);

	add_link(chain, branch, basis, "request",
		 compose("%s %s",
			 wait->woken_by_request ? "The wake-up came with the completion of"
			 : request->finished    ? "The last I/O for it was"
						: "Its I/O was",
			 say_awaited_request(request).text),
		 json_pack("{ss? ss? s[o]}", "process",
			   request->process->name[0] ? request->process->name : NULL, "file",
			   request->file, "request_ids", count_json(request->id)));
	return wait->limit == LIMIT_IO_MAX ? 0 : follow_device(chain, wait, &next);
}

/* A thread's waits of one kind, within the time that is being explained. */
struct group {
	const struct wait *longest;
	int64_t total_ns, longest_ns;
	uint64_t count;
};

struct groups {
	struct group list[MAX_GROUPS];
	size_t count;
};

static bool is_alike(const struct wait *one, const struct wait *other)
{
	return one->reason == other->reason && one->limit == other->limit &&
	       (one->dirtier ? one->dirtier == other->dirtier : !other->dirtier);
}

static void add_to_group(struct groups *groups, const struct wait *wait, int64_t overlap_ns)
{
	struct group *group = groups->list;

	while (group < groups->list + groups->count && !is_alike(group->longest, wait))
		group++;
	if (group == groups->list + MAX_GROUPS)
		return;
	groups->count += group == groups->list + groups->count;
	group->count++;
	group->total_ns += overlap_ns;
	if (overlap_ns > group->longest_ns) {
		group->longest = wait;
		group->longest_ns = overlap_ns;
	}
}

static int by_total(const void *first, const void *second)
{
	const struct group *one = first, *other = second;

	return COMPARE(other->total_ns, one->total_ns)
		       ?: COMPARE(one->longest->id, other->longest->id);
}

static void find_groups(struct groups *groups, const struct history *history, uint32_t pid,
			const struct branch *branch)
{
	const struct wait *wait;

	for (size_t ring = 0; ring < ARRAY_SIZE(history->waits); ring++) {
		for (uint64_t age = 0;
		     (wait = history_wait(history, ring, age)) && wait->ended_ns > branch->from_ns;
		     age++) {
			int64_t overlap_ns = MIN(wait->ended_ns, branch->to_ns) -
					     MAX(wait->start_ns, branch->from_ns);

			if (wait->process->pid == pid && overlap_ns > 0)
				add_to_group(groups, wait, overlap_ns);
		}
	}
	qsort(groups->list, groups->count, sizeof(*groups->list), by_total);
}

static double follow_wait(struct chain *chain, const struct wait *wait,
			  const struct branch *branch);

static double follow_group(struct chain *chain, const struct group *group,
			   const struct branch *branch, enum basis basis)
{
	const struct wait *wait = group->longest;
	struct branch next = beneath(branch, basis);
	struct words count = { "" }, dirtier = { "" };

	if (group->count > 1)
		count = compose(" That was %s waits, of which the longest, wait %" PRIu64
				", took %s.",
				format_count(group->count).text, wait->id,
				format_duration(wait->duration_ns).text);
	if (wait->dirtier)
		dirtier = compose(" %s", say_dirtier(wait->dirtier).text);
	add_link(chain, branch, basis, "wait",
		 compose("For %s of that time, %s waited %s.%s%s",
			 format_duration(group->total_ns).text, say_thread(wait->process).text,
			 say_awaited(wait).text, dirtier.text, count.text),
		 json_pack("{ss ss? so}", "process", wait->process->name, "file", wait->file,
			   "wait_id", count_json(wait->id)));
	next.weight_ns *= (double)group->total_ns / (branch->to_ns - branch->from_ns);
	next.from_ns = MAX(next.from_ns, wait->start_ns);
	next.to_ns = MIN(next.to_ns, wait->ended_ns);
	return follow_wait(chain, wait, &next);
}

/* A lock's holder answers for the time in which it kept the lock and waited for storage. */
static double blame_holder(struct chain *chain, const struct party *holder,
			   const struct groups *groups, const struct branch *branch,
			   double blamed_ns)
{
	double storage_ns = 0;

	for (const struct group *group = groups->list; group < groups->list + groups->count;
	     group++)
		if (group->longest->reason != REASON_OTHER && group->longest->reason != REASON_LOCK)
			storage_ns += branch->weight_ns * group->total_ns /
				      (branch->to_ns - branch->from_ns);
	if (storage_ns <= blamed_ns)
		return 0;
	return add_blame(chain,
			 (struct blame){ holder, storage_ns - blamed_ns, .basis = branch->basis });
}

/* A worker takes one job after another, so what it waited for earlier may have been for others. */
static double follow_thread(struct chain *chain, const struct process *thread,
			    const struct branch *branch, bool held_lock)
{
	const struct party *party = find_party(chain, thread);
	enum basis basis = party && party->kind == PARTY_WORKER ? OVERLAP : branch->basis;
	struct groups groups = { 0 };
	double blamed_ns = 0;

	find_groups(&groups, chain->history, thread->pid, branch);
	for (size_t i = 0; i < MIN(groups.count, MAX_BRANCHES); i++)
		if (groups.list[i].total_ns >= MIN_BRANCH_SHARE * (branch->to_ns - branch->from_ns))
			blamed_ns += follow_group(chain, &groups.list[i], branch, basis);
	return blamed_ns + (held_lock ? blame_holder(chain, party, &groups, branch, blamed_ns) : 0);
}

static struct words say_waking(const struct wait *wait, const struct process *waker)
{
	struct words who = say_thread(waker);

	if (!wait->finished)
		return compose("%s was still making that commit.", who.text);
	if (wait->committer)
		return compose("%s, which was making that commit, woke it.", who.text);
	if (wait->reason == REASON_FROZEN)
		return compose("%s (pid %" PRIu32 ") thawed the file system.", who.text,
			       waker->pid);
	if (wait->reason == REASON_LOCK)
		return compose("%s (pid %" PRIu32 ") held the lock, and released it.", who.text,
			       waker->pid);
	return compose("%s woke it.", who.text);
}

static double follow_waker(struct chain *chain, const struct wait *wait,
			   const struct process *waker, const struct branch *branch)
{
	enum basis basis = wait->finished ? WOKEN_BY : OVERLAP;
	struct branch next = beneath(branch, basis);

	add_link(chain, branch, basis, "thread", say_waking(wait, waker),
		 json_pack("{ss ss?}", "process", waker->name, "cgroup", waker->cgroup));
	if (wait->request.id)
		return follow_request(chain, wait, &next);
	if (wait->reason != REASON_FROZEN)
		return follow_thread(chain, waker, &next, wait->reason == REASON_LOCK);
	return add_blame(chain, (struct blame){ find_party(chain, waker), branch->weight_ns,
						.basis = next.basis });
}

static bool awaits_device(const struct wait *wait)
{
	return wait->device && wait->reason != REASON_LOCK && wait->reason != REASON_OTHER &&
	       wait->reason != REASON_FROZEN && (!wait->limit || wait->limit == LIMIT_WBT);
}

/* Adds the links beneath a wait, and returns how much of its time they blame on others. */
static double follow_wait(struct chain *chain, const struct wait *wait, const struct branch *branch)
{
	const struct process *waker = wait->waker ?: wait->committer;
	double blamed_ns = 0;

	if (branch->depth >= MAX_CHAIN_DEPTH)
		return 0;
	if (waker)
		blamed_ns = follow_waker(chain, wait, waker, branch);
	else if (wait->request.id)
		blamed_ns = follow_request(chain, wait, branch);
	else if (awaits_device(wait))
		blamed_ns = follow_device(chain, wait, branch);
	if (wait->dirtier && wait != chain->root)
		blamed_ns += add_blame(chain, (struct blame){ find_party(chain, wait->dirtier),
							      branch->weight_ns - blamed_ns,
							      wait->file, .basis = branch->basis });
	return blamed_ns;
}

static void add_notes(struct chain *chain, const struct branch *branch)
{
	const struct device *device = chain->root->device;
	const struct past_note *note;
	size_t shown = 0;
	uint64_t count = 0;

	while ((note = history_note(chain->history, count)) && note->time_ns >= branch->from_ns)
		count++;
	while (count-- && shown < MAX_NOTES_SHOWN) {
		note = history_note(chain->history, count);
		if (note->kind != NOTE_LOG_LINE && device && note->disk &&
		    device_major(note->disk) != device_major(device->number) &&
		    device->has_requests)
			continue;
		add_link(chain, branch, OVERLAP, "kernel",
			 compose("%s after the wait began, the %s said: %s",
				 format_duration(note->time_ns - branch->from_ns).text,
				 note->kind == NOTE_LOG_LINE ? "kernel's log" : "driver",
				 note->text),
			 json_object());
		shown++;
	}
}

static const struct blame *find_culprit(const struct chain *chain, double weight_ns)
{
	for (size_t i = 0; i < chain->blamed_count; i++)
		if (chain->blamed[i].ns >= MIN_CULPRIT_SHARE * weight_ns)
			return &chain->blamed[i];
	return NULL;
}

struct explained wait_explain(struct history *history, const struct wait *wait)
{
	struct chain chain = { history, wait, party_of(&history->parties, wait->process),
			       json_array() };
	const struct branch whole = { wait->start_ns, wait->ended_ns,
				      wait->ended_ns - wait->start_ns };
	struct explained explained = { chain.victim ? wait_json(wait) : NULL };
	const struct blame *culprit;

	follow_wait(&chain, wait, &whole);
	add_notes(&chain, &whole);
	culprit = whole.weight_ns ? find_culprit(&chain, whole.weight_ns) : NULL;
	if (culprit) {
		explained.culprit = culprit->party;
		explained.culprit_bytes_per_second = culprit->bytes_per_second;
	}
	tree_add(&explained.json, "party",
		 chain.victim ? json_string(party_title(chain.victim).text) : NULL);
	tree_add(&explained.json, "summary", json_string(say_wait(wait).text));
	tree_add(&explained.json, "chain", chain.links);
	party_put(&explained.json, "culprit", explained.culprit);
	tree_add(&explained.json, "culprit_file", name_json(culprit ? culprit->file : NULL));
	tree_add(&explained.json, "culprit_basis",
		 name_json(culprit ? basis_names[culprit->basis] : NULL));
	return explained;
}
