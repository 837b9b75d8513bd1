#include "formats/blktrace/lost.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define PREFIX "iocap: lost "

size_t lost_text_format(char text[LOST_TEXT_BYTES], uint64_t count)
{
	if (!count)
		return snprintf(text, LOST_TEXT_BYTES, PREFIX "events");
	return snprintf(text, LOST_TEXT_BYTES, PREFIX "%" PRIu64 " events", count);
}

bool lost_text_parse(const char *text, size_t length, uint64_t *count)
{
	char expected[LOST_TEXT_BYTES];
	uint64_t number = 0;

	if (length < strlen(PREFIX) || memcmp(text, PREFIX, strlen(PREFIX)) != 0)
		return false;
	for (size_t at = strlen(PREFIX); at < length && isdigit((unsigned char)text[at]); at++)
		number = number * 10 + (text[at] - '0');
	if (lost_text_format(expected, number) != length || memcmp(text, expected, length) != 0)
		return false;
	*count = number;
	return true;
}
