/* What blkparse counts for each CPU, device and process, and prints after the events. */
#pragma once

#include "base/map.h"
#include "base/output.h"
#include "parse/listing/line.h"

enum tally_kind {
	TALLY_NOTHING,
	TALLY_QUEUED,
	TALLY_ISSUED,
	TALLY_REQUEUED,
	TALLY_COMPLETED,
	TALLY_MERGED,
	TALLY_UNPLUGGED,
	TALLY_TIMER_UNPLUGGED,
	TALLY_KINDS,
};

/* blkparse sums whole KiB and odd bytes apart, and its throughput weighs them differently. */
struct tally_amount {
	uint64_t count;
	uint64_t kib;
	uint64_t odd_bytes;
};

struct listing_tally {
	struct tally_amount amounts[2][TALLY_KINDS][2]; /* by passthrough, kind and write */
};

static inline bool event_is_write(const struct event *event)
{
	return event->categories & CATEGORY_WRITE;
}

/* The event must be one that has a line. */
static inline enum tally_kind tally_kind_of(const struct event *event)
{
	static const uint8_t kinds[BLOCK_EVENT_KINDS] = {
		[EVENT_QUEUE] = TALLY_QUEUED,      [EVENT_ISSUE] = TALLY_ISSUED,
		[EVENT_REQUEUE] = TALLY_REQUEUED,  [EVENT_COMPLETE] = TALLY_COMPLETED,
		[EVENT_BACK_MERGE] = TALLY_MERGED, [EVENT_FRONT_MERGE] = TALLY_MERGED,
		[EVENT_UNPLUG] = TALLY_UNPLUGGED,  [EVENT_UNPLUG_TIMER] = TALLY_TIMER_UNPLUGGED,
	};

	return kinds[event->kind];
}

static inline void tally_add(struct listing_tally *tally, enum tally_kind kind,
			     const struct event *event)
{
	struct tally_amount *amount =
		&tally->amounts[event_is_passthrough(event)][kind][event_is_write(event)];

	amount->count++;
	amount->kib += event->block.bytes / 1024;
	amount->odd_bytes += event->block.bytes % 1024;
}

void tally_merge(struct listing_tally *total, const struct listing_tally *part);

/* `depths` is NULL, or the greatest read and write depth. */
void tally_print(struct output *output, const struct listing_tally *tally, const uint32_t *depths);
/* Prints one more line in the same columns. */
void tally_print_pair(struct output *output, const char *left, uint64_t left_value,
		      const char *right, uint64_t right_value);

#define PROGRAM_ORDERS "NQRWCqrwc"
#define MAX_PROGRAMS (1 << 22) /* the kernel's limit on pids */

enum listing_wait {
	WAIT_ALLOCATION,
	WAIT_DISPATCH,
	WAIT_COMPLETION,
	WAIT_KINDS,
};

struct listing_program {
	struct snippet pid_column; /* "  697 " */
	struct snippet ending;     /* "[name]\n" */
	uint32_t pid;
	bool named;
	char name[PROCESS_NAME_BYTES]; /* sanitized; "(null)" until it is named */
	struct program_summary *summary;
};

/* Holds the name of each pid, and the summaries that -s adds. Set `by_name` and zero the rest. */
struct listing_programs {
	bool by_name;
	struct map by_pid;
	struct map summaries_by_name;
	struct program_summary **summaries;
	size_t summary_count, summary_capacity;
};

void listing_programs_free(struct listing_programs *programs);

int programs_add(struct listing_programs *programs, uint32_t pid, struct listing_program **added);

/* Adds the pid if it is new. Programs last as long as `programs`; -E2BIG means too many. */
static inline int programs_get(struct listing_programs *programs, uint32_t pid,
			       struct listing_program **program)
{
	*program = map_get(&programs->by_pid, pid);
	return likely(*program) ? 0 : programs_add(programs, pid, program);
}

/* As in blkparse, a pid keeps its first name. The bytes are untrusted, and need no terminator. */
int programs_name(struct listing_programs *programs, uint32_t pid, const void *name, size_t length);

/* Counts an event in the program's summary. A program with no name becomes "unknown". */
int programs_count(struct listing_programs *programs, struct listing_program *program,
		   enum tally_kind kind, const struct event *event);
/* Keeps the longest wait of each kind, if the pid has a summary by now. */
void programs_note_wait(struct listing_programs *programs, uint32_t pid, enum listing_wait wait,
			bool write, uint64_t wait_ns);

/* `order` is a letter of PROGRAM_ORDERS. */
void programs_print(struct listing_programs *programs, struct output *output, char order);

#define MAX_SOURCES (1 << 20)

/*
 * Like blkparse's, the closing summary has a section for each set of per-CPU files, titled by its
 * name. Events from anywhere else get a section for each device.
 */
struct summary_section {
	const char *set; /* NULL in the section of a device */
	uint32_t device;
	uint32_t index;
	uint64_t events;
	uint64_t first_ns, last_ns;
	uint32_t depths[2], greatest_depths[2]; /* by write */
	uint64_t gaps, missing;                 /* in the sequence numbers */
};

/* The events of one device on one CPU. */
struct cpu_summary {
	struct snippet columns; /* "  8,0    3 " */
	struct summary_section *section;
	uint32_t cpu;
	uint32_t last_sequence;
	bool sequenced;
	bool listed;
	struct listing_tally tally;
};

/* Zeroed, this is empty. It owns its sections and sources. */
struct summary_sections {
	struct summary_section **list;
	size_t count, capacity;
	struct map by_device;
	struct map sources;
	struct summary_section *only_set; /* takes every device, if one set is the whole input */
};

void sections_free(struct summary_sections *sections);

/* Adds the section of a set, whose name must outlive it. Returns NULL without memory. */
struct summary_section *sections_add_set(struct summary_sections *sections, const char *set);
/* Counts a device's events in this section, unless the device already has one. */
int sections_assign(struct summary_sections *sections, uint32_t device,
		    struct summary_section *section);

int sections_add_source(struct summary_sections *sections, const struct event *event,
			struct cpu_summary **added);

static inline uint64_t source_key(const struct event *event)
{
	return (uint64_t)event->device << 32 | event->cpu;
}

/* Adds the source if it is new. Returns -E2BIG past MAX_SOURCES. */
static inline int sections_get_source(struct summary_sections *sections, const struct event *event,
				      struct cpu_summary **source)
{
	*source = map_get(&sections->sources, source_key(event));
	return likely(*source) ? 0 : sections_add_source(sections, event, source);
}

/* blkparse looks for gaps only in a stream, and so reports none for a set. */
static inline void source_check_sequence(struct cpu_summary *source, const struct event *event)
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

/* Takes each event within -w. Throughput runs from the first event shown to the last of all. */
static inline void section_note_event(struct summary_section *section, uint64_t time_ns, bool shown)
{
	if (unlikely(!section->events))
		section->first_ns = time_ns;
	section->last_ns = time_ns;
	section->events += shown;
}

static inline void source_count(struct cpu_summary *source, enum tally_kind kind,
				const struct event *event)
{
	struct summary_section *section = source->section;
	bool write = event_is_write(event);
	uint32_t depth = section->depths[write];

	depth += kind == TALLY_ISSUED;
	depth -= (kind == TALLY_COMPLETED || kind == TALLY_REQUEUED) & (depth > 0);
	section->depths[write] = depth;
	section->greatest_depths[write] = MAX(section->greatest_depths[write], depth);
	tally_add(&source->tally, kind, event);
}

int sections_print(const struct summary_sections *sections, struct output *output);
