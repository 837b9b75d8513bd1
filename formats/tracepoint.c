#include "formats/tracepoint.h"

#include "base/units.h"
#include "base/util.h"

#define DIRECTIONS (CATEGORY_READ | CATEGORY_WRITE)
/* The completion of a flush or a passthrough command has this sector. */
#define NO_SECTOR UINT64_MAX

const struct tracepoint tracepoints[] = {
	{ "block_bio_queue", EVENT_QUEUE, CATEGORY_QUEUE },
	{ "block_getrq", EVENT_GET_REQUEST, CATEGORY_QUEUE },
	{ "block_rq_insert", EVENT_INSERT, CATEGORY_QUEUE | CATEGORY_FS },
	{ "block_rq_issue", EVENT_ISSUE, CATEGORY_ISSUE | CATEGORY_FS },
	{ "block_rq_complete", EVENT_COMPLETE, CATEGORY_COMPLETE | CATEGORY_FS },
	{ "block_rq_requeue", EVENT_REQUEUE, CATEGORY_REQUEUE | CATEGORY_FS },
	{ "block_rq_merge", EVENT_BACK_MERGE, CATEGORY_QUEUE | CATEGORY_FS },
	{ "block_bio_backmerge", EVENT_BACK_MERGE, CATEGORY_QUEUE },
	{ "block_bio_frontmerge", EVENT_FRONT_MERGE, CATEGORY_QUEUE },
	{ "block_bio_complete", EVENT_COMPLETE, CATEGORY_COMPLETE },
	{ "block_split", EVENT_SPLIT, 0 },
	{ "block_bio_remap", EVENT_REMAP, CATEGORY_QUEUE },
	{ "block_rq_remap", EVENT_REMAP, CATEGORY_QUEUE },
	{ "block_plug", EVENT_PLUG, CATEGORY_QUEUE | CATEGORY_READ },
	{ "block_unplug", EVENT_UNPLUG, CATEGORY_QUEUE | CATEGORY_READ },
	{ "block_bio_bounce", EVENT_BOUNCE, 0 },
	{ "block_sleeprq", EVENT_SLEEP, CATEGORY_QUEUE },
	{ 0 },
};

const struct tracepoint *tracepoint_find(const char *name, size_t length)
{
	for (const struct tracepoint *row = tracepoints; row->name; row++) {
		if (strlen(row->name) == length && memcmp(row->name, name, length) == 0)
			return row;
	}
	return NULL;
}

static uint32_t operation_category(char letter)
{
	switch (letter) {
	case 'R':
		return CATEGORY_READ;
	case 'W':
	case 'Z':
		return CATEGORY_WRITE;
	case 'D':
		return CATEGORY_WRITE | CATEGORY_DISCARD;
	case 'F':
		return CATEGORY_READ | CATEGORY_FLUSH;
	default:
		return 0;
	}
}

static uint32_t zone_category(char letter, char next)
{
	switch (letter) {
	case 'A':
		return CATEGORY_ZONE_APPEND;
	case 'R':
		return next == 'A' ? CATEGORY_ZONE_RESET_ALL : CATEGORY_ZONE_RESET;
	case 'F':
		return CATEGORY_ZONE_FINISH;
	case 'O':
		return CATEGORY_ZONE_OPEN;
	case 'C':
		return CATEGORY_ZONE_CLOSE;
	default:
		return 0;
	}
}

static const uint32_t modifier_categories[UINT8_MAX + 1] = {
	['F'] = CATEGORY_FUA,  ['A'] = CATEGORY_AHEAD, ['S'] = CATEGORY_SYNC,
	['M'] = CATEGORY_META, ['B'] = CATEGORY_FLUSH, ['Z'] = CATEGORY_WRITE_ZEROES,
};

uint32_t rwbs_categories(const char *rwbs, size_t size)
{
	const char *end = rwbs + size;
	uint32_t categories = 0;

	if (!size || !*rwbs)
		return 0;
	/* A leading F is a preflush if an operation follows it, and the operation otherwise. */
	if (size > 1 && rwbs[0] == 'F' && (operation_category(rwbs[1]) || rwbs[1] == 'N')) {
		categories = CATEGORY_FLUSH;
		rwbs++;
	}
	categories |= operation_category(*rwbs);
	if (unlikely(*rwbs++ == 'Z') && rwbs < end && *rwbs) {
		categories |= zone_category(rwbs[0], rwbs + 1 < end ? rwbs[1] : 0);
		rwbs += categories & CATEGORY_ZONE_RESET_ALL ? 2 : 1;
	}
	for (; rwbs < end && *rwbs; rwbs++)
		categories |= modifier_categories[(uint8_t)*rwbs];
	return categories;
}

static bool is_passthrough(const struct event *event, const struct tracepoint_fields *fields)
{
	if (!(event->categories & CATEGORY_FS))
		return false;
	if (fields->has_cmd && !fields->nr_sector)
		return !(event->categories & CATEGORY_FLUSH);
	if (fields->bytes && !fields->nr_sector)
		return true;
	if (event->categories & (DIRECTIONS | CATEGORY_FLUSH))
		return false;
	if (event->kind == EVENT_COMPLETE)
		return fields->sector == NO_SECTOR;
	return !fields->sector && !fields->nr_sector;
}

/* N stands for passthrough, whose direction is lost, and for write-zeroes and zone operations. */
static void settle_operation(struct event *event, const struct tracepoint_fields *fields)
{
	if (is_passthrough(event, fields)) {
		event->categories ^= CATEGORY_FS | CATEGORY_PC;
		if (fields->bytes)
			event->block.bytes = fields->bytes;
	}
	if (!(event->categories & DIRECTIONS))
		event->categories |= event->categories & (CATEGORY_PC | CATEGORY_FLUSH)
					     ? CATEGORY_READ
					     : CATEGORY_WRITE;
}

void tracepoint_to_event(const struct tracepoint *tracepoint,
			 const struct tracepoint_fields *fields, struct event *event,
			 uint8_t payload[TRACEPOINT_PAYLOAD_BYTES])
{
	event->kind = tracepoint->action;
	event->categories = tracepoint->categories | fields->rwbs;
	event->device = fields->dev;
	event->block.sector = fields->sector == NO_SECTOR ? 0 : fields->sector;
	event->block.bytes = fields->nr_sector * SECTOR_BYTES;
	event->block.error = (int16_t)fields->error;
	event->payload = payload;
	event->payload_bytes = 0;
	if (unlikely(!fields->nr_sector || !(event->categories & DIRECTIONS)))
		settle_operation(event, fields);

	if (event->kind == EVENT_SPLIT) {
		event->block.bytes = (uint32_t)(fields->new_sector - fields->sector) * SECTOR_BYTES;
		store_be64(payload, (uint32_t)fields->new_sector);
		event->payload_bytes = NUMBER_PAYLOAD_BYTES;
	} else if (event->kind == EVENT_UNPLUG) {
		store_be64(payload, fields->nr_rq);
		event->payload_bytes = NUMBER_PAYLOAD_BYTES;
	} else if (event->kind == EVENT_REMAP) {
		remap_store(payload,
			    (struct remap){ fields->old_dev, fields->dev, fields->old_sector });
		event->payload_bytes = REMAP_PAYLOAD_BYTES;
	}
}
