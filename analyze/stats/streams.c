#include "analyze/stats/streams.h"

#include "base/units.h"

/* Bounds the search where many runs end at one sector. */
#define MAX_CHAIN 8

static uint16_t *chain_of(struct streams *streams, uint64_t sector)
{
	return &streams->chains[sector * 0x9e3779b97f4a7c15 >> (64 - STREAMS_CHAIN_BITS)];
}

static int count_run(struct streams *streams, const struct run *run)
{
	if (run->ios < (run->interrupted ? STREAMS_CONVINCING_IOS : 2))
		return 0;
	streams->sequential += run->ios - 1;
	return histogram_add(&streams->run_ios, run->ios) |
	       histogram_add(&streams->run_bytes, run->sectors * SECTOR_BYTES);
}

static struct run *find_run(struct streams *streams, uint64_t sector)
{
	uint16_t jump = *chain_of(streams, sector);

	for (int i = 0; i < MAX_CHAIN; i++) {
		struct run *run = &streams->left[jump % STREAMS_REMEMBERED];

		if ((uint16_t)(streams->jumps - jump) >= STREAMS_REMEMBERED)
			break;
		if (run->end_sector == sector && run->ios)
			return run;
		jump = run->older;
	}
	return NULL;
}

static int resume_run(struct streams *streams, struct run *run)
{
	streams->current = *run;
	streams->current.interrupted = true;
	run->ios = 0;
	if (streams->current.ios + 1 < STREAMS_CONVINCING_IOS)
		return 0;
	return histogram_add(&streams->taking_turns, ++streams->resumptions - run->resumptions);
}

int streams_jump(struct streams *streams, uint64_t sector)
{
	struct run *slot = &streams->left[++streams->jumps % STREAMS_REMEMBERED], *earlier;
	uint16_t *chain = chain_of(streams, streams->current.end_sector);

	if (slot->ios > 1 && count_run(streams, slot))
		return -ENOMEM;
	*slot = streams->current;
	slot->resumptions = streams->resumptions;
	slot->older = *chain;
	*chain = streams->jumps;

	earlier = find_run(streams, sector);
	if (earlier)
		return resume_run(streams, earlier);
	streams->current = (struct run){ .end_sector = sector };
	return 0;
}

int streams_finish(struct streams *streams)
{
	int result = count_run(streams, &streams->current);

	for (size_t i = 0; i < STREAMS_REMEMBERED; i++)
		result |= count_run(streams, &streams->left[i]);
	return result;
}

void streams_free(struct streams *streams)
{
	histogram_free(&streams->run_ios);
	histogram_free(&streams->run_bytes);
	histogram_free(&streams->taking_turns);
}
