/*
 * A record says whether an M or a C is a bio's or a request's, and blkparse's text does not.
 * To write text as records, the mark is worked out from the events that came before.
 */
#pragma once

#include "base/map.h"
#include "formats/event.h"

/* Only some events of a text show that it is one. This many in a row without a sign are records. */
#define EVENTS_TO_TELL_TEXT 16384

/* Zeroed is empty. */
struct request_marks {
	struct map devices;
	struct map bios; /* how many have no request yet, by device and sector */
	uint32_t events_since_text;
};

void request_marks_free(struct request_marks *marks);

static inline bool request_marks_want(const struct request_marks *marks, const struct event *event)
{
	return marks->events_since_text < EVENTS_TO_TELL_TEXT || event->flags & EVENT_FS_UNKNOWN;
}

/* Takes each event that it wants, in order. Adds CATEGORY_FS where it is due and was unknown. */
int request_marks_restore(struct request_marks *marks, struct event *event);
