#include "parse/listing/listing.h"

#include <stdlib.h>

#include "base/units.h"

#define NEVER UINT64_MAX

struct elapsed_request {
	const struct summary_section *section; /* NULL in a free slot */
	uint64_t sector;
	uint64_t steps_ns[WAIT_KINDS]; /* when each wait began: G, I and D */
	uint32_t pid;
	uint32_t arrival; /* counts up, to tell the older half */
};

void elapsed_free(struct elapsed *elapsed)
{
	free(elapsed->slots);
}

static size_t home_of(const struct elapsed *elapsed, uint64_t sector)
{
	return hash_u64(sector) & (elapsed->capacity - 1);
}

/* The slot that holds the request, or the free one where it belongs. */
static struct elapsed_request *find(const struct elapsed *elapsed,
				    const struct summary_section *section, uint64_t sector)
{
	struct elapsed_request *slots = elapsed->slots;
	size_t at = home_of(elapsed, sector);

	while (slots[at].section && (slots[at].sector != sector || slots[at].section != section))
		at = (at + 1) & (elapsed->capacity - 1);
	return &slots[at];
}

/* Later slots move up, so that no search ends early at the hole. */
static void forget(struct elapsed *elapsed, struct elapsed_request *tracked)
{
	struct elapsed_request *slots = elapsed->slots;
	size_t mask = elapsed->capacity - 1, hole = tracked - slots;

	for (size_t at = (hole + 1) & mask; slots[at].section; at = (at + 1) & mask) {
		if (((at - home_of(elapsed, slots[at].sector)) & mask) >= ((at - hole) & mask)) {
			slots[hole] = slots[at];
			hole = at;
		}
	}
	slots[hole].section = NULL;
	elapsed->count--;
}

static void forget_older_half(struct elapsed *elapsed)
{
	for (struct elapsed_request *slot = elapsed->slots;
	     slot < elapsed->slots + elapsed->capacity; slot++)
		while (slot->section && elapsed->arrivals - slot->arrival > MAX_TRACKED / 2)
			forget(elapsed, slot);
}

static int make_room(struct elapsed *elapsed)
{
	struct elapsed larger = *elapsed;

	if (elapsed->count >= MAX_TRACKED)
		forget_older_half(elapsed);
	if (elapsed->count < elapsed->capacity / 2)
		return 0;
	larger.capacity = MAX(elapsed->capacity * 2, 256);
	larger.slots = calloc(larger.capacity, sizeof(*larger.slots));
	if (!larger.slots)
		return -ENOMEM;
	for (size_t i = 0; i < elapsed->capacity; i++)
		if (elapsed->slots[i].section)
			*find(&larger, elapsed->slots[i].section, elapsed->slots[i].sector) =
				elapsed->slots[i];
	free(elapsed->slots);
	*elapsed = larger;
	return 0;
}

static struct elapsed_request *find_or_add(struct elapsed *elapsed,
					   const struct summary_section *section,
					   const struct event *event)
{
	struct elapsed_request *tracked = find(elapsed, section, event->block.sector);

	if (!tracked->section) {
		*tracked = (struct elapsed_request){
			section, event->block.sector, { NEVER, NEVER, NEVER }, event->pid
		};
		elapsed->count++;
	}
	tracked->arrival = elapsed->arrivals++;
	return tracked;
}

/* If another request already starts at the new sector, that one stays. */
static void move_to_front(struct elapsed *elapsed, struct elapsed_request *tracked, uint64_t sector)
{
	struct elapsed_request moved = *tracked;

	forget(elapsed, tracked);
	moved.sector = sector;
	tracked = find(elapsed, moved.section, sector);
	if (!tracked->section) {
		*tracked = moved;
		elapsed->count++;
	}
}

static void end_wait(const struct elapsed_request *tracked, enum listing_wait wait,
		     struct listing_programs *programs, struct listing_line *line)
{
	uint64_t began_ns = tracked->steps_ns[wait];

	/* A request that is issued directly has no I. */
	if (began_ns == NEVER && wait == WAIT_DISPATCH)
		began_ns = tracked->steps_ns[WAIT_ALLOCATION];
	if (began_ns > line->time_ns)
		return;
	line->elapsed_ns = line->time_ns - began_ns;
	programs_note_wait(programs, tracked->pid, wait, event_is_write(line->event),
			   line->elapsed_ns);
}

static void track_known_request(struct elapsed *elapsed, const struct summary_section *section,
				struct listing_programs *programs, struct listing_line *line)
{
	const struct event *event = line->event;
	uint64_t offset = event->kind == EVENT_FRONT_MERGE ? event->block.bytes / SECTOR_BYTES : 0;
	struct elapsed_request *tracked = find(elapsed, section, event->block.sector + offset);

	if (!tracked->section) {
		elapsed->unpaired++;
	} else if (event->kind == EVENT_FRONT_MERGE) {
		move_to_front(elapsed, tracked, event->block.sector);
	} else if (event->kind == EVENT_ISSUE) {
		end_wait(tracked, WAIT_DISPATCH, programs, line);
		tracked->steps_ns[WAIT_COMPLETION] = line->time_ns;
	} else {
		end_wait(tracked, WAIT_COMPLETION, programs, line);
		forget(elapsed, tracked);
	}
}

int elapsed_track(struct elapsed *elapsed, const struct summary_section *section,
		  struct listing_programs *programs, struct listing_line *line)
{
	const struct event *event = line->event;
	struct elapsed_request *tracked;

	if (event_is_passthrough(event))
		return 0;
	if (make_room(elapsed))
		return -ENOMEM;
	switch (event->kind) {
	case EVENT_GET_REQUEST:
		find_or_add(elapsed, section, event)->steps_ns[WAIT_ALLOCATION] = line->time_ns;
		break;
	case EVENT_INSERT:
		tracked = find_or_add(elapsed, section, event);
		end_wait(tracked, WAIT_ALLOCATION, programs, line);
		tracked->steps_ns[WAIT_DISPATCH] = line->time_ns;
		break;
	case EVENT_FRONT_MERGE:
	case EVENT_ISSUE:
	case EVENT_COMPLETE:
		track_known_request(elapsed, section, programs, line);
		break;
	default:
		break;
	}
	return 0;
}
