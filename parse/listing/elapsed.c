#include "parse/listing/listing.h"

#include "base/units.h"

#define NEVER UINT64_MAX

struct elapsed_request {
	uint64_t steps_ns[WAIT_KINDS]; /* when each wait began: G, I and D */
	uint32_t pid;
	uint32_t arrival; /* counts up, to tell the older half */
};

void elapsed_free(struct elapsed *elapsed)
{
	map_free(&elapsed->requests, NULL);
	pool_free(&elapsed->pool);
}

/* The odd factor moves each section's keys far from any sector that another device can have. */
static uint64_t key_of(const struct summary_section *section, uint64_t sector)
{
	return sector + section->index * UINT64_C(0x9e3779b97f4a7c15);
}

static bool keep_newer_half(void *arg, void *value)
{
	const struct elapsed_request *request = value;
	struct elapsed *elapsed = arg;
	bool is_kept = elapsed->arrivals - request->arrival <= MAX_TRACKED / 2;

	if (!is_kept)
		pool_give(&elapsed->pool, value);
	return is_kept;
}

static struct elapsed_request *find_or_add(struct elapsed *elapsed, uint64_t key, uint32_t pid)
{
	struct elapsed_request *request = map_get(&elapsed->requests, key);

	if (!request) {
		elapsed->pool.object_bytes = sizeof(*request);
		if (!elapsed->pool.spare && pool_reserve(&elapsed->pool, 1))
			return NULL;
		request = pool_take(&elapsed->pool);
		*request = (struct elapsed_request){ { NEVER, NEVER, NEVER }, pid };
		if (map_put(&elapsed->requests, key, request))
			return NULL;
	}
	request->arrival = elapsed->arrivals++;
	return request;
}

static void end_wait(const struct elapsed_request *request, enum listing_wait wait,
		     struct listing_programs *programs, struct listing_line *line)
{
	uint64_t began_ns = request->steps_ns[wait];

	/* A request that is issued directly has no I. */
	if (began_ns == NEVER && wait == WAIT_DISPATCH)
		began_ns = request->steps_ns[WAIT_ALLOCATION];
	if (began_ns > line->time_ns)
		return;
	line->elapsed_ns = line->time_ns - began_ns;
	programs_note_wait(programs, request->pid, wait, event_is_write(line->event),
			   line->elapsed_ns);
}

int elapsed_track(struct elapsed *elapsed, const struct summary_section *section,
		  struct listing_programs *programs, struct listing_line *line)
{
	const struct event *event = line->event;
	uint64_t key = key_of(section, event->block.sector);
	struct elapsed_request *request;

	if (event_is_passthrough(event))
		return 0;
	if (unlikely(elapsed->requests.count >= MAX_TRACKED))
		map_sweep(&elapsed->requests, keep_newer_half, NULL, elapsed);
	switch (event->kind) {
	case EVENT_GET_REQUEST:
	case EVENT_INSERT:
		request = find_or_add(elapsed, key, event->pid);
		if (!request)
			return -ENOMEM;
		if (event->kind == EVENT_INSERT)
			end_wait(request, WAIT_ALLOCATION, programs, line);
		request->steps_ns[event->kind == EVENT_INSERT ? WAIT_DISPATCH : WAIT_ALLOCATION] =
			line->time_ns;
		return 0;
	case EVENT_FRONT_MERGE:
		request = map_remove(&elapsed->requests, key + event->block.bytes / SECTOR_BYTES);
		/* If another request already starts at the new sector, that one stays. */
		if (request && !map_get(&elapsed->requests, key))
			return map_put(&elapsed->requests, key, request);
		break;
	case EVENT_ISSUE:
		request = map_get(&elapsed->requests, key);
		if (!request)
			break;
		end_wait(request, WAIT_DISPATCH, programs, line);
		request->steps_ns[WAIT_COMPLETION] = line->time_ns;
		return 0;
	case EVENT_COMPLETE:
		request = map_remove(&elapsed->requests, key);
		if (request)
			end_wait(request, WAIT_COMPLETION, programs, line);
		break;
	default:
		return 0;
	}
	if (request)
		pool_give(&elapsed->pool, request);
	else
		elapsed->unpaired++;
	return 0;
}
