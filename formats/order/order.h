/*
 * The stages between the readers and the trace. Each replaces `*source` with one that owns it, and
 * leaves it alone on failure.
 */
#pragma once

#include "formats/input.h"

/* Puts the process and clock notes of a dump by `blkparse -d` on the same clock as its events. */
int rebase_notes(struct source **source);

/*
 * Sorts a stream that comes in chunks from each CPU, as `blktrace -o -` writes it. Equal times keep
 * their order, or with `ties_as_blkparse` go by device and sequence as they do in blkparse's pipe.
 */
int sort_chunks(struct source **source, const struct input *input, bool ties_as_blkparse);

/* Passes on once each event that is there several times, and warns. */
int drop_repeats(struct source **source, const struct input *input);

/* Merges sources that are each in time order, and that outlive `*merged`. Ties go as in blkparse.
 */
int merge_sources(struct source **merged, struct source *const *sources, size_t count);
