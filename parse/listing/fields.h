/* The pieces that default lines and -f formats share. Each put_ returns the new end. */
#pragma once

#include <string.h>

#include "formats/event.h"

#define ELAPSED_UNKNOWN UINT64_MAX
#define RWBS_MAX_LETTERS 6

/* Text that is copied whole, of which `length` bytes count. */
struct snippet {
	char text[31];
	uint8_t length;
};

/* An event and what the listing knows about it. */
struct line {
	const struct event *event;
	const struct program *program;
	uint64_t time_ns;    /* from time zero */
	uint64_t elapsed_ns; /* since the request's previous step, or ELAPSED_UNKNOWN */
};

#define put_literal(target, text) ((char *)mempcpy(target, text, sizeof(text) - 1))

static inline char *put_snippet(char *target, const struct snippet *snippet)
{
	memcpy(target, snippet, sizeof(*snippet));
	return target + snippet->length;
}

/* Widens the text from `start` to `end`. As in printf, a negative width aligns it to the left. */
static inline char *pad_field(char *start, char *end, int width, char filler)
{
	int length = end - start;

	if (length < -width) {
		memset(end, filler, -width - length);
		return start - width;
	}
	if (length >= width)
		return end;
	memmove(start + width - length, start, length);
	memset(start, filler, width - length);
	return start + width;
}

static inline bool event_is_passthrough(const struct event *event)
{
	return event->categories & CATEGORY_PC;
}

/* "  8,0  " */
char *put_device(char *target, uint32_t device);
/* "  8,0    3 ": how a default line begins. */
struct snippet source_columns(uint32_t device, uint32_t cpu);

/* Such as "Q" or "UT". NULL if blkparse has no line for it. */
const char *action_letters(uint8_t action, bool passthrough);

/* Such as "FWS". */
char *put_rwbs(char *target, uint32_t categories, bool has_data);

/* Whether the payload is a SCSI command that is shown. */
bool event_has_command(const struct event *event);
/* The command in hexadecimal, at most three characters a byte and three more. */
char *put_command(char *target, const struct event *event);
