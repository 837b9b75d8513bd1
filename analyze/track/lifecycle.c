#include "analyze/track/lifecycle.h"

#include <stddef.h>

const char *const op_names[] = { "read", "write", "discard", "flush", "passthrough", NULL };
const char *const outcome_names[] = { "completed", "unfinished", "lost", NULL };
const char *const stage_names[] = {
	"remapped", "submitted", "queued", "in-device", "flushing", NULL
};
