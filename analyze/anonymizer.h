/*
 * `--anonymize` replaces names as they are read, so that no view and no output can leak one. A
 * stand-in depends only on the name and on this machine, so it is the same in every run here.
 */
#pragma once

#include <jansson.h>

#include "analyze/filter.h"
#include "base/error.h"
#include "base/warnings.h"

struct anonymizer;

/* Returns NULL without memory. */
struct anonymizer *anonymizer_create(void);
void anonymizer_free(struct anonymizer *anonymizer);

/* Returns a copy of the events, which lasts until the next call, or NULL without memory. */
const struct event *anonymize_events(struct anonymizer *anonymizer, const struct event *events,
				     size_t count);
/* Changes the meta file's document, or a record of a side file. It fits meta_rewrite(). */
void anonymize_record(void *anonymizer, json_t *record);
/* Makes the filter select the stand-ins of the names that it holds. Patterns are refused. */
int anonymize_filter(struct anonymizer *anonymizer, struct filter *filter, struct error *error);
/* Takes the message off a warning that may name a file or quote a line. */
void anonymize_warning(struct warning *warning);
