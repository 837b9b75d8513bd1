/* The part of the report that lies on the time axis. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "base/output.h"

void html_timeline(struct output *output, const json_t *report);
/* Whether the timeline has an element "place-N" for the finding N, counted from 1. */
bool html_timeline_marks(const json_t *report, size_t finding_index);
