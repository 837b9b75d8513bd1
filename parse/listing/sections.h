/*
 * The closing summary. Like blkparse's, it has a section for each set of per-CPU files, titled by
 * its name; events from anywhere else get a section for each device.
 */
#pragma once

#include "parse/listing/programs.h"

#define MAX_SOURCES (1 << 20)

struct section {
	const char *set; /* NULL in the section of a device */
	uint32_t device;
	uint32_t index;
	uint64_t events;
	uint64_t first_ns, last_ns;
	uint32_t depths[2], greatest_depths[2]; /* by write */
	uint64_t gaps, missing;                 /* in the sequence numbers */
};

/* The events of one device on one CPU. */
struct source {
	struct snippet columns; /* "  8,0    3 " */
	struct section *section;
	uint32_t cpu;
	uint32_t last_sequence;
	bool sequenced;
	bool listed;
	struct tally tally;
};

/* Zeroed is empty. Sections and sources last as long as it does. */
struct sections {
	struct section **list;
	size_t count, capacity;
	struct map by_device;
	struct map sources;
	struct section *only_set; /* takes every device, if one set is the whole input */
};

void sections_free(struct sections *sections);

/* Adds the section of a set, whose name must outlive it. NULL if memory is short. */
struct section *sections_add_set(struct sections *sections, const char *set);
/* Says where a device's events are counted, unless that is settled. */
int sections_assign(struct sections *sections, uint32_t device, struct section *section);

int sections_add_source(struct sections *sections, const struct event *event,
			struct source **added);

static inline uint64_t source_key(const struct event *event)
{
	return (uint64_t)event->device << 32 | event->cpu;
}

/* Adds the source if it is new. -E2BIG past MAX_SOURCES. */
static inline int sections_get_source(struct sections *sections, const struct event *event,
				      struct source **source)
{
	*source = map_get(&sections->sources, source_key(event));
	return likely(*source) ? 0 : sections_add_source(sections, event, source);
}

/* blkparse looks for gaps only in a stream, and so reports none for a set. */
static inline void source_check_sequence(struct source *source, const struct event *event)
{
	if (source->section->set || !event_is_block(event))
		return;
	if (source->sequenced && event->sequence > (uint64_t)source->last_sequence + 1) {
		source->section->gaps++;
		source->section->missing += event->sequence - source->last_sequence - 1;
	}
	source->sequenced = true;
	source->last_sequence = event->sequence;
}

/* For each event within -w. Throughput is from the first that is shown to the last of all. */
static inline void section_note_event(struct section *section, uint64_t time_ns, bool shown)
{
	if (unlikely(!section->events))
		section->first_ns = time_ns;
	section->last_ns = time_ns;
	section->events += shown;
}

static inline void source_count(struct source *source, enum tally_kind kind,
				const struct event *event)
{
	struct section *section = source->section;
	bool write = event_is_write(event);
	uint32_t depth = section->depths[write];

	depth += kind == TALLY_ISSUED;
	depth -= (kind == TALLY_COMPLETED || kind == TALLY_REQUEUED) & (depth > 0);
	section->depths[write] = depth;
	section->greatest_depths[write] = MAX(section->greatest_depths[write], depth);
	tally_add(&source->tally, kind, event);
}

int sections_print(const struct sections *sections, struct output *output);
