/* A request's life as a list of events, each with where it was afterwards. */
#pragma once

#include <jansson.h>

#include "analyze/views/explain/dossier.h"

/* [{ event, time_ns, then }] in time order, or NULL without memory. */
json_t *steps_describe(const struct dossier *dossier);
