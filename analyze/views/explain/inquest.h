/*
 * Gathers dossiers in one pass and bounded memory, though nobody knows which requests are the
 * slowest until the end. Recent passages are kept. Before the older ones are dropped, they are
 * shown to the slowest requests so far, and to the oldest in flight, which may yet become the
 * slowest.
 */
#pragma once

#include "analyze/analysis.h"
#include "analyze/views/explain/dossier.h"

struct inquest;

/*
 * On request `id` or, if that is 0, on the `slowest` that the filter selects. NULL without memory.
 */
struct inquest *inquest_open(struct analysis *analysis, uint64_t id, size_t slowest);
/* Call after the run. Returns how many dossiers there are. */
size_t inquest_finish(struct inquest *inquest);
/* Slowest first. It lasts as long as the inquest. */
const struct dossier *inquest_dossier(const struct inquest *inquest, size_t index);
void inquest_free(struct inquest *inquest);
