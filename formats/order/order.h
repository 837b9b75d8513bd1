/*
 * The stages between the readers and the trace. Each replaces `*source` with one that disposes of
 * it, and leaves it alone on failure.
 */
#pragma once

#include "formats/input.h"

/* Interrupts and clock skew misplace events by less than this; chunks do by more. */
#define JITTER_NS NS_PER_MS
#define EVENTS_TO_TRUST 100000
#define EVENTS_PER_CPU_CHANGE 64

/* In chunks, the CPU cannot change this often without time stepping back. */
static inline bool cpus_take_turns(uint64_t events, uint64_t cpu_changes)
{
	return events >= EVENTS_TO_TRUST && cpu_changes >= events / EVENTS_PER_CPU_CHANGE;
}

/* If `input` is a large plain file that is out of order, reads it at several places at once. */
int merge_strands(struct source **source, struct input *input, struct error *error);

/* Puts the process and clock notes of a dump by `blkparse -d` on the same clock as its events. */
int rebase_notes(struct source **source);

/*
 * Sorts a stream that comes in chunks from each CPU, as `blktrace -o -` writes it. Equal times keep
 * their order, or with `ties_as_blkparse` go by device and sequence as they do in blkparse's pipe.
 */
int sort_chunks(struct source **source, const struct input *input, bool ties_as_blkparse);

/* Passes on once each event that is there several times, and warns. */
int drop_repeats(struct source **source, const struct input *input);

/* Warns if two inputs, all read, are one capture: a set and its copy, dump or text. */
void warn_of_copies(const struct input *inputs, size_t count);

/* Merges sources that are each in order and outlive `*merged`. Ties go as in blkparse. */
int merge_sources(struct source **merged, struct source *const *sources, size_t count);
