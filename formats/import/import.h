/*
 * Input that is not a set of per-CPU blktrace files: other tools' formats, pasted text, and single
 * files whose order is damaged. This is all that the rest of formats/ sees of this folder.
 */
#pragma once

#include "formats/input.h"

extern const struct reader text_reader, tracedat_reader;

/*
 * Replaces `*source`, which reads one whole trace, with a source that owns it and yields its events
 * in time order, each once. With `as_blkparse`, repeats stay and ties are ordered as blkparse's.
 */
int repair_order(struct source **source, struct input *input, const struct reader *reader,
		 bool as_blkparse, struct error *error);

/* Warns if two inputs, read to their ends, are one capture: a set and its copy, dump or text. */
void warn_of_copies(const struct input *inputs, size_t count);
