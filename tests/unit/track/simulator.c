#include "tests/unit/track/simulator.h"

#include <assert.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/units.h"
#include "base/util.h"

#define DISK (8 << 20)
#define PARTITION (DISK | 1)
#define PARTITION_START 2048
#define MIRROR (DISK | 16)
#define VOLUME (253 << 20)
#define BURSTS 3
#define BURST_PERIOD_NS (8 * NS_PER_S)
#define FLUSH_PERIOD_NS (900 * NS_PER_US)
#define FLUSH_NS (600 * NS_PER_US)
#define FLUSHES_PER_BURST 64
#define REGION_SECTORS (1 << 20)

/* One thread's I/O, on sectors of its own. */
struct episode {
	struct history *history;
	uint64_t shape; /* random state for ranges, which is the same in every burst */
	int64_t now_ns, last_event_ns, burst_ns;
	uint32_t device, cpu, pid, flags;
	uint64_t sector;
	bool has_fua, has_scheduler, on_partition;
	bool *flush_was_sent;
};

uint64_t random_between(uint64_t *state, uint64_t low, uint64_t high)
{
	uint64_t mixed = *state += 0x9e3779b97f4a7c15; /* splitmix64 */

	mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
	mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
	return low + (mixed ^ mixed >> 31) % (high - low + 1);
}

static bool one_in(struct episode *episode, unsigned odds)
{
	return !random_between(&episode->history->random, 0, odds - 1);
}

static uint32_t shape(struct episode *episode, uint32_t low, uint32_t high)
{
	return random_between(&episode->shape, low, high);
}

static void pause_up_to(struct episode *episode, int64_t most_ns)
{
	episode->now_ns += random_between(&episode->history->random, most_ns / 4, most_ns);
}

static struct simulated_event *emit(struct episode *episode, int action, uint32_t flags,
				    uint64_t sector, uint32_t sectors)
{
	struct history *history = episode->history;
	struct simulated_event *simulated = &history->events[history->event_count];
	bool submits = action != EVENT_ISSUE && action != EVENT_COMPLETE && action != EVENT_REQUEUE;
	/* Work moves to another CPU only while it waits. */
	bool moves = !submits && episode->now_ns != episode->last_event_ns;

	assert(history->event_count < MAX_SIMULATED_EVENTS);
	pause_up_to(episode, 4 * NS_PER_US);
	if (submits || moves)
		episode->cpu = submits ? episode->pid % SIMULATED_CPUS
				       : random_between(&history->random, 0, SIMULATED_CPUS - 1);
	*simulated = (struct simulated_event){ .episode = history->episodes,
					       .order = history->event_count++ };
	simulated->event = (struct event){
		.time_ns = episode->now_ns,
		.block.sector = sector,
		.block.bytes = sectors * SECTOR_BYTES,
		.categories = flags | (action == EVENT_COMPLETE ? CATEGORY_COMPLETE : 0),
		.device = episode->device,
		.pid = submits ? episode->pid : 7,
		.kind = action,
		.cpu = episode->cpu,
	};
	episode->last_event_ns = episode->now_ns;
	return simulated;
}

static struct simulated_event *emit_whole(struct episode *episode, int action,
					  const struct lifecycle *request)
{
	return emit(episode, action, episode->flags | CATEGORY_FS, request->sector,
		    request->sectors);
}

static void emit_remap(struct episode *episode, uint32_t from, uint64_t from_sector,
		       uint64_t sector, uint32_t sectors)
{
	struct simulated_event *remap = emit(episode, EVENT_REMAP, episode->flags, sector, sectors);

	remap_store(remap->payload, (struct remap){ from, episode->device, from_sector });
	remap->event.payload_bytes = REMAP_PAYLOAD_BYTES;
}

static int64_t queue_bio(struct episode *episode, uint64_t sector, uint32_t sectors)
{
	if (episode->on_partition && sectors)
		emit_remap(episode, PARTITION, sector - PARTITION_START, sector, sectors);
	emit(episode, EVENT_QUEUE, episode->flags, sector, sectors);
	episode->history->bios++;
	return episode->now_ns;
}

static struct lifecycle begin(const struct episode *episode, uint64_t sector, uint32_t sectors)
{
	return (struct lifecycle){
		.device = episode->device,
		.pid = episode->pid,
		.sector = sector,
		.sectors = sectors,
		.bios = 1,
		.op = episode->flags & CATEGORY_DISCARD ? OP_DISCARD
		      : episode->flags & CATEGORY_WRITE ? OP_WRITE
							: OP_READ,
		.total_ns = TIME_ABSENT,
		.queue_ns = TIME_ABSENT,
		.service_ns = TIME_ABSENT,
		.flush_ns = TIME_ABSENT,
		.episode = episode->history->episodes,
	};
}

static struct lifecycle allocate(struct episode *episode, uint64_t sector, uint32_t sectors)
{
	emit(episode, EVENT_GET_REQUEST, episode->flags, sector, sectors);
	return begin(episode, sector, sectors);
}

static void record(struct episode *episode, struct lifecycle request)
{
	assert(episode->history->truth_count < MAX_SIMULATED_REQUESTS);
	request.ended_ns = episode->now_ns;
	episode->history->truths[episode->history->truth_count++] = request;
}

static void finish(struct episode *episode, struct lifecycle request, int64_t queued_ns)
{
	request.total_ns = episode->now_ns - queued_ns;
	request.queue_ns = request.total_ns - MAX(request.service_ns, 0) - MAX(request.flush_ns, 0);
	record(episode, request);
}

/* A D, and the C or R that ends it. A driver may complete `done` sectors on the way. */
static void attempt(struct episode *episode, struct lifecycle *request, struct lifecycle *left,
		    int ending, uint32_t done)
{
	int64_t issued_ns;

	emit_whole(episode, EVENT_ISSUE, left);
	issued_ns = episode->now_ns;
	pause_up_to(episode,
		    ending == EVENT_REQUEUE && episode->history->with_timeouts && one_in(episode, 4)
			    ? 2 * NS_PER_S
			    : 400 * NS_PER_US);
	if (done) {
		emit(episode, EVENT_COMPLETE, episode->flags | CATEGORY_FS, left->sector, done);
		left->sector += done;
		left->sectors -= done;
	}
	emit_whole(episode, ending, left)->event.block.error =
		ending == EVENT_COMPLETE ? request->error : 0;
	request->service_ns = MAX(request->service_ns, 0) + episode->now_ns - issued_ns;
	request->requeues += ending == EVENT_REQUEUE;
}

static void wait_in_queue(struct episode *episode, const struct lifecycle *request)
{
	if (episode->has_scheduler || one_in(episode, 8)) {
		emit_whole(episode, EVENT_INSERT, request);
		pause_up_to(episode, 200 * NS_PER_US);
	}
}

static uint32_t partial_progress(struct episode *episode, const struct lifecycle *left)
{
	return left->sectors > 8 && left->op != OP_DISCARD && one_in(episode, 8) ? 8 : 0;
}

/* From the queue to the data's C, with the faults that drivers have. */
static void serve(struct episode *episode, struct lifecycle *request)
{
	struct lifecycle left = *request;

	wait_in_queue(episode, &left);
	while (request->requeues < 3 && one_in(episode, 8)) {
		if (one_in(episode, 3)) {
			emit_whole(episode, EVENT_REQUEUE, &left);
			request->requeues++;
		} else {
			attempt(episode, request, &left, EVENT_REQUEUE,
				partial_progress(episode, &left));
		}
		wait_in_queue(episode, &left);
	}
	request->error = one_in(episode, 16) ? -EIO : 0;
	attempt(episode, request, &left, EVENT_COMPLETE, partial_progress(episode, &left));
}

static void serve_and_finish(struct episode *episode, struct lifecycle request, int64_t queued_ns)
{
	serve(episode, &request);
	finish(episode, request, queued_ns);
}

static void submit_plain(struct episode *episode, uint32_t sectors)
{
	int64_t queued_ns = queue_bio(episode, episode->sector, sectors);

	serve_and_finish(episode, allocate(episode, episode->sector, sectors), queued_ns);
}

static void plain(struct episode *episode)
{
	submit_plain(episode, 8 * shape(episode, 1, 16));
}

static void zone_operation(struct episode *episode)
{
	episode->flags = CATEGORY_WRITE;
	submit_plain(episode, 0);
}

static void merge_bio(struct episode *episode, struct lifecycle *request, bool in_front)
{
	uint32_t sectors = 8 * shape(episode, 1, 4);
	uint64_t sector = in_front ? request->sector - sectors : request->sector + request->sectors;

	queue_bio(episode, sector, sectors);
	emit(episode, in_front ? EVENT_FRONT_MERGE : EVENT_BACK_MERGE, episode->flags, sector,
	     sectors);
	request->sector = MIN(request->sector, sector);
	request->sectors += sectors;
	request->bios++;
	request->merges++;
}

/*
 * A second thread fills the gap before a request that is already waiting, and the two become one.
 */
static void merges(struct episode *episode)
{
	int64_t queued_ns = queue_bio(episode, episode->sector, 8);
	struct lifecycle request = allocate(episode, episode->sector, 8), before;

	for (unsigned count = shape(episode, 0, 5); count; count--)
		merge_bio(episode, &request, shape(episode, 0, 1));
	if (shape(episode, 0, 1)) {
		episode->pid += SIMULATED_CPUS * 1000;
		queue_bio(episode, request.sector - 8, 8);
		before = allocate(episode, request.sector - 8, 8);
		if (!episode->history->is_old_kernel)
			emit_whole(episode, EVENT_BACK_MERGE, &request);
		request.sector = before.sector;
		request.sectors += before.sectors;
		request.bios++;
		request.merges++;
	}
	serve_and_finish(episode, request, queued_ns);
}

static void emit_split(struct episode *episode, uint64_t sector, uint64_t rest, uint32_t sectors)
{
	struct simulated_event *split = emit(episode, EVENT_SPLIT, episode->flags, sector, sectors);

	store_be64(split->payload, (uint32_t)rest);
	split->event.payload_bytes = NUMBER_PAYLOAD_BYTES;
}

static void splits(struct episode *episode)
{
	uint32_t left = 256 * shape(episode, 1, 3) + 8 * shape(episode, 1, 32);
	int64_t queued_ns = queue_bio(episode, episode->sector, left);

	for (uint64_t sector = episode->sector; left; sector += 256, left -= MIN(left, 256)) {
		struct lifecycle piece;
		struct episode driver;

		if (left > 256) {
			emit_split(episode, sector, sector + 256, 256);
			if (episode->history->is_old_kernel)
				emit(episode, EVENT_QUEUE, episode->flags, sector + 256,
				     left - 256);
		}
		piece = allocate(episode, sector, MIN(left, 256));
		driver = *episode;
		serve_and_finish(&driver, piece, queued_ns);
	}
}

static void discard_ranges(struct episode *episode)
{
	struct lifecycle request;
	int64_t queued_ns;

	episode->flags = CATEGORY_WRITE | CATEGORY_DISCARD;
	queued_ns = queue_bio(episode, episode->sector, 64);
	request = allocate(episode, episode->sector, 64);
	for (unsigned count = shape(episode, 1, 12); count; count--) {
		uint32_t sectors = 8 * shape(episode, 1, 64);

		queue_bio(episode,
			  episode->sector + (count % 2 ? count * 4096 : -(uint64_t)count * 4096),
			  sectors);
		request.sectors += sectors;
		request.bios++;
		request.merges++;
	}
	serve_and_finish(episode, request, queued_ns);
}

/* Waits for the next device flush, which is sent once however many wait for it. */
static void await_flush(struct episode *episode)
{
	int64_t slot = (episode->now_ns - episode->burst_ns) / FLUSH_PERIOD_NS + 1;
	int64_t start_ns = episode->burst_ns + slot * FLUSH_PERIOD_NS;

	assert(slot < FLUSHES_PER_BURST);
	if (!episode->flush_was_sent[slot]) {
		struct lifecycle flush = { episode->device,         .op = OP_FLUSH,
					   .total_ns = TIME_ABSENT, .queue_ns = TIME_ABSENT,
					   .service_ns = FLUSH_NS,  .flush_ns = TIME_ABSENT };

		for (int done = 0; done < 2; done++) {
			struct simulated_event *sent =
				emit(episode, done ? EVENT_COMPLETE : EVENT_ISSUE,
				     CATEGORY_FLUSH | CATEGORY_READ | CATEGORY_FS, 0, 0);

			sent->event.time_ns = episode->now_ns = start_ns + done * FLUSH_NS;
			sent->episode = 0;
		}
		record(episode, flush);
	}
	episode->flush_was_sent[slot] = true;
	episode->now_ns = start_ns + FLUSH_NS;
}

static void empty_flush(struct episode *episode)
{
	struct lifecycle request;
	int64_t queued_ns, allocated_ns;

	episode->flags = CATEGORY_WRITE | CATEGORY_FLUSH | CATEGORY_SYNC;
	queued_ns = queue_bio(episode, 0, 0);
	request = allocate(episode, 0, 0);
	allocated_ns = episode->now_ns;
	await_flush(episode);
	episode->flags &= ~CATEGORY_FLUSH;
	emit_whole(episode, EVENT_COMPLETE, &request);
	request.flush_ns = episode->now_ns - allocated_ns;
	request.shares_range = true;
	finish(episode, request, queued_ns);
}

static void flushed_write(struct episode *episode)
{
	uint32_t asked = (uint32_t[]){ CATEGORY_FLUSH, CATEGORY_FUA,
				       CATEGORY_FLUSH | CATEGORY_FUA }[shape(episode, 0, 2)];
	bool flushes_after = asked & CATEGORY_FUA && !episode->has_fua;
	struct lifecycle request, left;
	int64_t queued_ns, since_ns, before_ns = 0;

	episode->flags = CATEGORY_WRITE | asked;
	queued_ns = queue_bio(episode, episode->sector, 8);
	left = request = allocate(episode, episode->sector, 8);
	since_ns = episode->now_ns;
	if (asked & CATEGORY_FLUSH) {
		await_flush(episode);
		before_ns = episode->now_ns - since_ns;
	}
	episode->flags =
		CATEGORY_WRITE | CATEGORY_SYNC | (episode->has_fua ? asked & CATEGORY_FUA : 0);
	wait_in_queue(episode, &left);
	attempt(episode, &request, &left, EVENT_COMPLETE, 0);
	since_ns = episode->now_ns;
	if (flushes_after)
		await_flush(episode);
	if (flushes_after || asked & CATEGORY_FLUSH) {
		emit(episode, EVENT_COMPLETE, episode->flags | CATEGORY_FS, request.sector, 0);
		request.flush_ns = before_ns + episode->now_ns - since_ns;
	}
	finish(episode, request, queued_ns);
}

static void equal_ranges(struct episode *episode)
{
	for (unsigned count = shape(episode, 2, 8); count; count--) {
		int64_t queued_ns = queue_bio(episode, episode->sector, 8);
		struct lifecycle request = allocate(episode, episode->sector, 8), left = request;
		struct episode driver = *episode;

		request.shares_range = true;
		pause_up_to(&driver, 200 * NS_PER_US);
		attempt(&driver, &request, &left, EVENT_COMPLETE, 0);
		finish(&driver, request, queued_ns);
		pause_up_to(episode, 100 * NS_PER_US);
	}
}

static void passthrough(struct episode *episode)
{
	struct lifecycle request = begin(episode, 0, 0), left = request;

	episode->flags = CATEGORY_READ | CATEGORY_PC;
	request.op = OP_PASSTHROUGH;
	request.bios = request.pid = 0;
	request.shares_range = true;
	attempt(episode, &request, &left, EVENT_COMPLETE, 0);
	record(episode, request);
}

/* A volume mirrors a bio onto two disks from a thread of its own, and completes after both. */
static void mirrored(struct episode *episode)
{
	struct episode volume = *episode;
	struct lifecycle whole;
	int64_t queued_ns;

	volume.device = VOLUME;
	volume.on_partition = false;
	queued_ns = queue_bio(&volume, episode->sector - 4096, 16);
	whole = begin(&volume, episode->sector - 4096, 16);
	episode->now_ns = volume.now_ns;
	for (int leg = 0; leg < 2; leg++) {
		struct episode below = *episode;
		struct lifecycle request;
		int64_t leg_queued_ns;

		below.pid = 9;
		below.device = leg ? MIRROR : DISK;
		below.on_partition &= !leg;
		emit_remap(&below, VOLUME, whole.sector,
			   below.sector - (below.on_partition ? PARTITION_START : 0), 16);
		leg_queued_ns = queue_bio(&below, below.sector, 16);
		request = allocate(&below, below.sector, 16);
		request.pid = episode->pid;
		serve_and_finish(&below, request, leg_queued_ns);
		volume.now_ns = MAX(volume.now_ns, below.now_ns);
	}
	emit(&volume, EVENT_COMPLETE, volume.flags, whole.sector, whole.sectors);
	whole.total_ns = volume.now_ns - queued_ns;
	record(&volume, whole);
}

static void (*const kinds[])(struct episode *) = {
	plain,        plain,          plain,          merges,        merges,
	splits,       discard_ranges, empty_flush,    flushed_write, flushed_write,
	equal_ranges, passthrough,    zone_operation, mirrored,
};

static void simulate_burst(const struct episode *machine, int64_t burst_ns)
{
	struct history *history = machine->history;
	bool flush_was_sent[FLUSHES_PER_BURST] = { 0 };
	uint64_t shapes = machine->shape;

	for (unsigned count = random_between(&shapes, 1, 24); count; count--) {
		struct episode episode = *machine;

		history->episodes++;
		episode.shape = random_between(&shapes, 0, UINT32_MAX);
		episode.burst_ns = burst_ns;
		episode.now_ns = burst_ns + random_between(&history->random, 0, 3 * NS_PER_MS);
		episode.pid = 100 + count;
		/* Some regions lie past 32 bits, where the kernel cuts the sector in an X. */
		episode.sector = (uint64_t)count * REGION_SECTORS + 8 +
				 ((uint64_t)shape(&episode, 0, 1) << 32);
		episode.flags = shape(&episode, 0, 1) ? CATEGORY_WRITE : CATEGORY_READ;
		episode.flush_was_sent = flush_was_sent;
		kinds[shape(&episode, 0, ARRAY_SIZE(kinds) - 1)](&episode);
	}
}

static int by_time(const void *first, const void *second)
{
	const struct simulated_event *a = first, *b = second;

	if (a->event.time_ns != b->event.time_ns)
		return a->event.time_ns < b->event.time_ns ? -1 : 1;
	return a->order < b->order ? -1 : 1;
}

void history_seal(struct history *history, bool renumber)
{
	uint32_t sequences[3][SIMULATED_CPUS] = { 0 };

	qsort(history->events, history->event_count, sizeof(*history->events), by_time);
	for (size_t i = 0; i < history->event_count; i++) {
		struct event *event = &history->events[i].event;

		event->payload = history->events[i].payload;
		if (renumber && event_is_block(event))
			event->sequence = ++sequences[(event->device == MIRROR) +
						      2 * (event->device == VOLUME)][event->cpu];
	}
}

void history_simulate(struct history *history, uint64_t seed, bool with_timeouts)
{
	struct episode machine = { .history = history, .shape = ~seed, .device = DISK };

	history->random = seed;
	history->with_timeouts = with_timeouts;
	history->event_count = history->truth_count = history->bios = history->episodes = 0;
	machine.has_fua = one_in(&machine, 2);
	machine.has_scheduler = one_in(&machine, 2);
	history->is_old_kernel = one_in(&machine, 4);
	machine.on_partition = one_in(&machine, 3);
	for (int burst = 0; burst < BURSTS; burst++)
		simulate_burst(&machine, burst * BURST_PERIOD_NS);
	history_seal(history, true);
}

void history_print_around(const struct history *history, const struct lifecycle *request)
{
	printf("request on %x: %" PRIu64 "+%u, pid %u, ended at %" PRId64 " after %" PRId64 "\n",
	       request->device, request->sector, request->sectors, request->pid, request->ended_ns,
	       request->total_ns);
	for (size_t i = 0; i < history->event_count; i++) {
		const struct event *event = &history->events[i].event;

		if (!event_is_block(event))
			printf("%12" PRIu64 " cpu %u lost events\n", event->time_ns, event->cpu);
		else if (event->block.sector - request->sector + REGION_SECTORS / 2 <
			 REGION_SECTORS)
			printf("%12" PRIu64 " cpu %u %x %c %5x %" PRIu64 "+%u pid %u error %d\n",
			       event->time_ns, event->cpu, event->device,
			       "?QMFGSRDCPUTIXBA"[event->kind], event -> categories,
			       event -> block.sector, event->block.bytes / SECTOR_BYTES, event->pid,
			       event->block.error);
	}
}
