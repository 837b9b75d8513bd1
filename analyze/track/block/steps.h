/* What each kind of event does to the entries in flight. */
#pragma once

#include "analyze/track/block/state.h"

/* submission.c */
void step_queue(const struct step *step);
void step_get_request(const struct step *step);
void step_split(const struct step *step);

/* merge.c */
void step_back_merge(const struct step *step);
void step_front_merge(const struct step *step);

/* dispatch.c */
void step_insert(const struct step *step);
void step_issue(const struct step *step);
void step_requeue(const struct step *step);
/*
 * Notes when a request's preflush let it go on, if it had one and this is the first sign of that.
 */
void note_preflush_done(struct tracker *tracker, struct entry *entry);

/* completion.c */
void step_complete(const struct step *step);

/* remap.c */
void step_remap(const struct step *step);
