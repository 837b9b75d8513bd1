/*
 * blktrace's format has no record for lost events, so they are stored as a message that every tool
 * can show: "iocap: lost 12 events", or "iocap: lost events" when the number is unknown.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LOST_TEXT_BYTES 40

/* A count of 0 means unknown. Returns the length of the text, which is not terminated. */
size_t lost_text_format(char text[LOST_TEXT_BYTES], uint64_t count);
/* Whether the message is such a text. Sets `count` only if so. */
bool lost_text_parse(const char *text, size_t length, uint64_t *count);
