/*
 * Takes fields off the front of a line. Each function skips blanks first, and leaves the span as it
 * was, blanks aside, when what it wants is not there.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct span {
	const char *at, *end;
};

static inline size_t span_length(struct span span)
{
	return span.end - span.at;
}

static inline bool span_is(struct span span, const char *text)
{
	return span_length(span) == strlen(text) && !memcmp(span.at, text, strlen(text));
}

/* Returns where `text` first occurs in the span, or NULL. */
static inline const char *span_find(struct span span, const char *text)
{
	return memmem(span.at, span_length(span), text, strlen(text));
}

static inline bool is_blank(char letter)
{
	return letter == ' ' || letter == '\t';
}

static inline bool is_digit(char letter)
{
	return letter >= '0' && letter <= '9';
}

static inline void scan_blanks(struct span *span)
{
	while (span->at < span->end && is_blank(*span->at))
		span->at++;
}

static inline void trim_end(struct span *span)
{
	while (span->end > span->at && is_blank(span->end[-1]))
		span->end--;
}

static inline bool scan_end(struct span *span)
{
	scan_blanks(span);
	return span->at == span->end;
}

static inline bool scan_text(struct span *span, const char *text)
{
	size_t length = strlen(text);

	scan_blanks(span);
	if (span_length(*span) < length || memcmp(span->at, text, length) != 0)
		return false;
	span->at += length;
	return true;
}

/* Takes the text up to the next blank. It is empty at the end of the line. */
static inline struct span scan_word(struct span *span)
{
	const char *start;

	scan_blanks(span);
	for (start = span->at; span->at < span->end && !is_blank(*span->at);)
		span->at++;
	return (struct span){ start, span->at };
}

bool scan_u64(struct span *span, uint64_t *number);
bool scan_u32(struct span *span, uint32_t *number);
bool scan_hex(struct span *span, uint64_t *number);
/* Takes seconds, a dot, and up to nine more digits. */
bool scan_time(struct span *span, uint64_t *time_ns);
/* Takes a number with or without a fraction, after a point or a comma, and multiplies it. */
bool scan_decimal(struct span *span, uint64_t unit, uint64_t *number);

/* These may move the span when they fail. */
bool scan_device(struct span *span, uint32_t *device);   /* 8,0 */
bool scan_sectors(struct span *span, uint32_t *sectors); /* + 8 */
bool scan_error(struct span *span, int32_t *error);      /* [-5] */
bool scan_rwbs(struct span *span, uint32_t *categories); /* FWFS */
/* <- (8,1) 2048 */
bool scan_remap_source(struct span *span, uint32_t *device, uint64_t *sector);
/* Takes "[name]", where the name may itself hold brackets. */
bool scan_name(struct span *span, struct span *name);
