/* Merges the files of a side stream into a trace's block events. */
#pragma once

#include "formats/input.h"

/*
 * `blocks` and the inputs, whose streams are open, must outlive `*merged`. The events' stacks last
 * until it is freed. Loss and damage give a SIDE_LOST and a warning, and never a failure.
 */
int side_stream_merge(struct source **merged, struct source *blocks, struct input *inputs,
		      size_t count);
