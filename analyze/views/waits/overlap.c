/* Finds whose requests a device served while a thread waited. */
#include <stdlib.h>

#include "analyze/views/waits/internal.h"

/* A party's further files share one entry, so that a copy of a whole tree leaves room for others.
 */
#define MAX_FILES_OF_A_PARTY 3

static struct neighbour *find_neighbour(struct overlap *overlap, const struct party *party,
					const char *file)
{
	size_t files = 0;

	for (size_t i = 0; i < overlap->count; i++) {
		struct neighbour *neighbour = &overlap->list[i];

		if (neighbour->party == party && neighbour->file == file)
			return neighbour;
		files += neighbour->party == party && neighbour->file;
	}
	if (file && files >= MAX_FILES_OF_A_PARTY)
		return find_neighbour(overlap, party, NULL);
	if (overlap->count == MAX_NEIGHBOURS)
		return NULL;
	overlap->list[overlap->count] = (struct neighbour){ party, file };
	return &overlap->list[overlap->count++];
}

static void add_request(struct overlap *overlap, const struct party *party,
			const struct past_request *request, double weight)
{
	struct neighbour *neighbour = find_neighbour(overlap, party, request->file);

	overlap->weight += weight;
	overlap->requests++;
	if (!neighbour)
		return;
	if (neighbour->requests < MAX_NEIGHBOUR_IDS)
		neighbour->ids[neighbour->requests] = request->id;
	neighbour->requests++;
	neighbour->writes += request->is_write;
	neighbour->writebacks += request->is_writeback;
	neighbour->sectors += request->sectors;
	neighbour->weight += weight;
}

static int by_weight(const void *first, const void *second)
{
	const struct neighbour *one = first, *other = second;

	return COMPARE(other->weight, one->weight) ?: COMPARE(one->ids[0], other->ids[0]);
}

int overlap_find(struct overlap *overlap, struct history *history, const struct wait *wait,
		 int64_t from_ns, int64_t to_ns)
{
	bool weighs_data = wait_is_for_room(wait);
	const struct past_request *request;
	int64_t later_ns = to_ns;
	uint64_t age = 0;

	overlap->count = overlap->requests = overlap->silence_ns = 0;
	overlap->weight = 0;
	for (; (request = history_request(history, age)) && request->ended_ns > from_ns; age++) {
		int64_t ended_ns = MIN(request->ended_ns, to_ns);
		const struct party *party;

		if (request->device != wait->device || request->issued_ns >= to_ns ||
		    (wait->reason == REASON_DIRTY_LIMIT && !request->is_write))
			continue;
		party = party_of(&history->parties, request->process);
		if (!party)
			return -ENOMEM;
		add_request(overlap, party, request,
			    weighs_data ? request->sectors
					: ended_ns - MAX(request->issued_ns, from_ns));
		overlap->silence_ns = MAX(overlap->silence_ns, later_ns - ended_ns);
		later_ns = ended_ns;
	}
	/* If the history does not reach back to the start, nothing is known of that part. */
	if (request || age == history->requests.added)
		overlap->silence_ns =
			MAX(overlap->silence_ns, weighs_data ? 0 : later_ns - from_ns);
	qsort(overlap->list, overlap->count, sizeof(*overlap->list), by_weight);
	return 0;
}
