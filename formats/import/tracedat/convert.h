/* The part of reading a trace.dat that calls libtracecmd, and so runs in a child process. */
#pragma once

#include <stdio.h>

#include "formats/import/batch_builder.h"

enum tracedat_message_kind {
	TRACEDAT_HIT,
	TRACEDAT_LOSS, /* hit.cpu lost `count` events, or an unknown number if 0 */
	TRACEDAT_END,  /* `count` is 1 if there were events of other subsystems */
};

struct tracedat_message {
	uint32_t kind;
	uint32_t tracepoint; /* its row in tracepoints[] */
	uint64_t count;
	struct tracepoint_hit hit;
};

/*
 * Writes the block events of every instance as messages in time order, and TRACEDAT_END if all went
 * well. Takes over `descriptor`, which must be seekable.
 */
void tracedat_convert(int descriptor, FILE *output);
