/*
 * Gathers an application's waits into stalls, and judges whether each was done to it or is only the
 * cost of its own I/O. docs/waits.md states the rules.
 */
#include <stdlib.h>

#include "analyze/views/waits/internal.h"

#define MAX_STALLS 20
/* An ordinary wait for I/O counts only if it, or the fsync that it is part of, is this slow. */
#define MIN_SLOW_NS (100 * NS_PER_MS)
#define MAX_GAP_NS NS_PER_S
/* A stall needs one wait of the first length, or waits that add up to the second. */
#define MIN_SINGLE_WAIT_NS (500 * NS_PER_MS)
#define MIN_BLOCKED_NS NS_PER_S
#define MIN_BLOCKED_SHARE 0.25
/* A victim that moves this share of the culprit's data is bulk work too, and merely shares a disk.
 */
#define MIN_BULK_SHARE 0.25

#define MIN_BULK_SECTORS 192 /* 96 KiB in a request, on average */

struct moved {
	uint64_t requests, sectors;
};

struct stall {
	const struct party *victim;
	int64_t start_ns, end_ns;
	int64_t blocked_ns; /* the time in which any of its threads was waiting */
	int64_t max_ns;
	uint64_t count;
	struct moved before,
		after; /* the victim's I/O up to the stall's first wait, and its last */
	bool is_imposed;
	bool paces_bulk;         /* A limit like this is how a bulk job is meant to be slowed. */
	struct explained sample; /* the wait that stands for it */
	int64_t explained_ns, blocked_then_ns; /* that wait's length, and `blocked_ns` at its end */
};

/* A thread meets these because of a limit or a state of the machine, however fast the disk is. */
static bool is_imposed(const struct wait *wait)
{
	return wait->reason == REASON_FROZEN || wait->reason == REASON_SWAP ||
	       wait->reason == REASON_RECLAIM ||
	       (wait->reason == REASON_THROTTLED && wait->limit != LIMIT_WBT);
}

static bool is_slow(const struct wait *wait)
{
	if (wait->reason == REASON_OTHER)
		return wait->certain_ns >= MIN_BLOCKED_NS;
	return wait->certain_ns >= MIN_SLOW_NS || wait->reason == REASON_DIRTY_LIMIT ||
	       (wait->fsync_start_ns != TIME_ABSENT && wait->certain_ns == wait->duration_ns &&
		wait->ended_ns - wait->fsync_start_ns >= MIN_SLOW_NS);
}

static bool is_stall(const struct stall *stall)
{
	return stall->sample.json &&
	       (stall->max_ns >= MIN_SINGLE_WAIT_NS ||
		(stall->blocked_ns >= MIN_BLOCKED_NS &&
		 stall->blocked_ns >= MIN_BLOCKED_SHARE * (stall->end_ns - stall->start_ns)));
}

static bool is_harmful(const struct stall *stall)
{
	uint64_t requests = stall->after.requests - stall->before.requests;
	uint64_t sectors = stall->after.sectors - stall->before.sectors;
	double rate = 1e9 * SECTOR_BYTES * sectors / MAX(stall->end_ns - stall->start_ns, 1);
	double culprit_rate = stall->sample.culprit_bytes_per_second;

	if (stall->is_imposed)
		return !stall->paces_bulk || !requests || sectors < MIN_BULK_SECTORS * requests;
	return stall->sample.culprit && (!culprit_rate || rate < MIN_BULK_SHARE * culprit_rate);
}

static int64_t score(const struct stall *stall)
{
	return stall->blocked_ns + (is_harmful(stall) ? INT64_MAX / 2 : 0);
}

/* Moves the stall among the worst or drops it, and leaves it zeroed. */
static int close_stall(struct stalls *stalls, struct stall *stall)
{
	stalls->worst.limit = MAX_STALLS;
	stalls->worst.item_bytes = sizeof(*stall);
	if (is_stall(stall) && ranking_admits(&stalls->worst, score(stall))) {
		struct stall *place = ranking_add(&stalls->worst, score(stall));

		if (!place)
			return -ENOMEM;
		json_decref(place->sample.json);
		*place = *stall;
	} else {
		json_decref(stall->sample.json);
	}
	*stall = (struct stall){ 0 };
	return 0;
}

int stalls_add_request(struct stalls *stalls, struct history *history,
		       const struct request *request)
{
	const struct party *party = party_of(
		&history->parties, request->owner ? request->owner->process : request->process);
	struct moved *moved =
		party ? index_array_get(&stalls->moved, party->index, sizeof(*moved)) : NULL;

	if (!moved)
		return -ENOMEM;
	if (!origin_is_traced(&request->origin) && request->op <= OP_WRITE) {
		moved->requests++;
		moved->sectors += request->sectors;
	}
	return 0;
}

static struct moved moved_by(const struct stalls *stalls, const struct party *party)
{
	const struct moved *moved = index_array_find(&stalls->moved, party->index);

	return moved ? *moved : (struct moved){ 0 };
}

/* Waits for I/O alternate between reasons, so they share one stall. */
static uint64_t stall_key(const struct party *party, const struct wait *wait)
{
	bool stands_alone = is_imposed(wait) || wait->reason == REASON_OTHER;

	return (uint64_t)party->index << 8 | (stands_alone ? wait->reason : REASON_COUNT);
}

/*
 * A slow wait stands for its stall if it is the longest. Short waits are all much alike, and an
 * early one would miss a cause that builds up, so another is taken each time the stall has doubled.
 */
static bool stands_for(const struct wait *wait, const struct stall *stall)
{
	if (MAX(wait->certain_ns, stall->explained_ns) >= MIN_SLOW_NS)
		return wait->certain_ns > stall->explained_ns;
	return stall->blocked_ns >= MAX(MIN_SLOW_NS, 2 * stall->blocked_then_ns) &&
	       wait->certain_ns >= stall->blocked_ns / (int64_t)stall->count;
}

static int explain(struct stall *stall, struct history *history, const struct wait *wait)
{
	json_decref(stall->sample.json);
	stall->sample = wait_explain(history, wait);
	stall->explained_ns = wait->certain_ns;
	stall->blocked_then_ns = stall->blocked_ns;
	return stall->sample.json ? 0 : -ENOMEM;
}

int stalls_add_wait(struct stalls *stalls, struct history *history, const struct party *party,
		    const struct wait *wait)
{
	int64_t end_ns =
		MAX(wait->ended_ns - (wait->duration_ns - wait->certain_ns), wait->start_ns);
	struct stall *stall;

	if (likely(!is_imposed(wait) && !is_slow(wait)) || party->kind != PARTY_PROCESS ||
	    (wait->stack && wait->stack->syncs_all))
		return 0;
	stall = map_get_or_add(&stalls->open, stall_key(party, wait), sizeof(*stall));
	if (!stall || (stall->count && wait->start_ns - stall->end_ns > MAX_GAP_NS &&
		       close_stall(stalls, stall)))
		return -ENOMEM;
	if (!stall->count++) {
		stall->victim = party;
		stall->start_ns = stall->end_ns = wait->start_ns;
		stall->before = moved_by(stalls, party);
		stall->is_imposed = is_imposed(wait);
		stall->paces_bulk =
			wait->reason == REASON_THROTTLED || wait->reason == REASON_RECLAIM;
	}
	stall->blocked_ns += MAX(stall->start_ns - wait->start_ns, 0) +
			     MAX(end_ns - MAX(wait->start_ns, stall->end_ns), 0);
	stall->start_ns = MIN(stall->start_ns, wait->start_ns);
	stall->end_ns = MAX(stall->end_ns, end_ns);
	stall->max_ns = MAX(stall->max_ns, wait->certain_ns);
	stall->blocked_ns = MAX(stall->blocked_ns, stall->max_ns);
	stall->after = moved_by(stalls, party);
	return stands_for(wait, stall) ? explain(stall, history, wait) : 0;
}

static json_t *describe_stall(const struct stall *stall)
{
	const struct tree_member members[] = {
		{ "start_ns", measure_json(stall->start_ns) },
		{ "end_ns", measure_json(stall->end_ns) },
		{ "blocked_ns", measure_json(stall->blocked_ns) },
		{ "count", count_json(stall->count) },
		{ "max_ns", measure_json(stall->max_ns) },
		{ "is_imposed", json_boolean(stall->is_imposed) },
		{ "is_harmful", json_boolean(is_harmful(stall)) },
		{ "wait", json_deep_copy(stall->sample.json) },
	};
	json_t *object = tree_object_of(members);

	party_put(&object, "victim", stall->victim);
	return object;
}

static int worst_first(const void *first, const void *second)
{
	const struct stall *one = first, *other = second;

	return COMPARE(score(other), score(one)) ?: COMPARE(one->start_ns, other->start_ns)
							?: COMPARE(one->victim->index, other->victim->index);
}

json_t *stalls_describe(const struct stalls *stalls)
{
	struct stall *all = calloc(stalls->worst.count + stalls->open.count + 1, sizeof(*all));
	json_t *array = all ? json_array() : NULL;
	size_t count = 0;

	for (size_t i = 0; array && i < stalls->worst.count; i++)
		all[count++] = *(const struct stall *)stalls->worst.places[i].item;
	for (size_t i = 0; array && i < stalls->open.capacity; i++)
		if (stalls->open.slots[i].value && is_stall(stalls->open.slots[i].value))
			all[count++] = *(const struct stall *)stalls->open.slots[i].value;
	if (count)
		qsort(all, count, sizeof(*all), worst_first);
	for (size_t i = 0; i < MIN(count, MAX_STALLS); i++)
		tree_append(&array, describe_stall(&all[i]));
	free(all);
	return array;
}

static void stall_free(void *stall)
{
	json_decref(((struct stall *)stall)->sample.json);
	free(stall);
}

void stalls_free(struct stalls *stalls)
{
	for (size_t i = 0; i < stalls->worst.count; i++)
		json_decref(((struct stall *)stalls->worst.places[i].item)->sample.json);
	ranking_free(&stalls->worst);
	map_free(&stalls->open, stall_free);
	index_array_free(&stalls->moved, NULL);
}
