/* One line of the listing, in blkparse's default layout or in one from -f. */
#pragma once

#include <string.h>
#include <time.h>

#include "base/output.h"
#include "formats/event.h"

#define ELAPSED_UNKNOWN UINT64_MAX
#define RWBS_MAX_LETTERS 6

/* Short text is copied as a whole struct, which is faster. Only `length` bytes of it count. */
struct snippet {
	char text[31];
	uint8_t length;
};

/* An event and what the listing knows about it. */
struct listing_line {
	const struct event *event;
	const struct listing_program *program; /* NULL for a message */
	const struct snippet *columns;         /* source_columns() of the event */
	uint64_t time_ns;                      /* from time zero */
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

/* Writes a device as "  8,0  ". Like every put_ function, it returns the end of its text. */
char *put_device(char *target, uint32_t device);
/* Returns the start of a default line, such as "  8,0    3 ". */
struct snippet source_columns(uint32_t device, uint32_t cpu);

/* Returns letters such as "Q" or "UT", or NULL if blkparse prints no line for the action. */
const char *action_letters(uint8_t action, bool passthrough);

/* Writes letters such as "FWS". */
char *put_rwbs(char *target, uint32_t categories, bool has_data);

/* Tells whether the payload is a SCSI command that is shown. */
bool event_has_command(const struct event *event);
/* Writes the command in hexadecimal, in at most three characters for each byte, plus three. */
char *put_command(char *target, const struct event *event);

#define RWBS_COMBINATIONS 512

/* blkparse's default lines are put together from this text, which is prepared once. */
struct standard_lines {
	struct {
		char text[RWBS_MAX_LETTERS + 1];
		uint8_t length;
	} rwbs_columns[RWBS_COMBINATIONS];
	char action_columns[BLOCK_EVENT_KINDS][4];
	uint64_t second_start_ns;
	struct snippet seconds; /* "   12." */
};

void standard_lines_init(struct standard_lines *lines);

/* The event's action must have letters. */
void standard_print(struct standard_lines *lines, struct output *output,
		    const struct listing_line *line);
/* Prints EVENT_MESSAGE and EVENT_LOST. */
void standard_print_message(struct standard_lines *lines, struct output *output,
			    const struct listing_line *line);

#define FORMAT_LETTERS 26

/* A layout from -f or -F is compiled once into a list of steps. */
struct line_format;

/* Zeroed, this gives every action blkparse's default line. */
struct line_formats {
	struct line_format *general;
	struct line_format *by_letter[FORMAT_LETTERS];
	bool need_tracking; /* one of them has %u */
};

/* %z needs this. Zeroed, it takes time zero for the start of 1970. */
struct wall_clock {
	uint64_t offset_ns; /* from the trace's own clock to ns since 1970; 0 if unknown */
	time_t second;      /* the one that `text` shows */
	char text[sizeof("03:00:15.")];
};

int formats_set_general(struct line_formats *formats, const char *text, struct error *error);
/* Takes "LETTER,FORMAT". */
int formats_set_for_action(struct line_formats *formats, const char *text, struct error *error);
void formats_free(struct line_formats *formats);

/* Returns the format for an action with these letters, or NULL for the default line. */
const struct line_format *formats_find(const struct line_formats *formats, const char *letters);

void format_print(const struct line_format *format, struct output *output, struct wall_clock *clock,
		  const struct listing_line *line);
