#include "base/text.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/util.h"

#define MAX_WORD 40

static bool is_harmless(uint32_t code)
{
	bool control = code < 0x20 || (code >= 0x7f && code < 0xa0);
	bool reorders = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
	bool surrogate = code >= 0xd800 && code <= 0xdfff;

	return !control && !reorders && !surrogate && code <= 0x10ffff;
}

/* The length of the harmless UTF-8 character at `bytes`, or 0. */
static size_t character_length(const unsigned char *bytes, size_t available)
{
	static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
	uint32_t code = bytes[0] & (0x7f >> length);

	if (bytes[0] < 0x80)
		return is_harmless(bytes[0]);
	if (bytes[0] < 0xc0 || bytes[0] > 0xf4 || length > available)
		return 0;
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (bytes[i] & 0x3f);
	}
	return code >= smallest[length] && is_harmless(code) ? length : 0;
}

size_t text_sanitize(char *target, size_t size, const char *source, size_t length)
{
	size_t at = 0;

	while (at < length) {
		size_t width = character_length((const unsigned char *)source + at, length - at);

		if (at + MAX(width, 1) >= size)
			break;
		if (width)
			memmove(target + at, source + at, width);
		else
			target[at] = '?';
		at += MAX(width, 1);
	}
	target[at] = '\0';
	return at;
}

/* Edits needed to turn one word into the other; swapping two neighbours is one edit. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
	size_t cost[MAX_WORD + 1][MAX_WORD + 1];

	for (size_t i = 0; i <= a_length; i++) {
		for (size_t j = 0; j <= b_length; j++) {
			size_t best = i + j;

			if (i && j) {
				best = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
				best = MIN(best, cost[i - 1][j - 1] + (a[i - 1] != b[j - 1]));
			}
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				best = MIN(best, cost[i - 2][j - 2] + 1);
			cost[i][j] = best;
		}
	}
	return cost[a_length][b_length];
}

void suggestion_offer(struct suggestion *suggestion, const char *word)
{
	size_t typed_length = strlen(suggestion->typed), length = strlen(word), distance;

	if (typed_length > MAX_WORD || length > MAX_WORD)
		return;
	distance = edit_distance(suggestion->typed, typed_length, word, length);
	if (typed_length >= 3 && !strncmp(suggestion->typed, word, MIN(length, typed_length)))
		distance = MIN(distance, 2);
	if (distance > (length + 2) / 3 || (suggestion->best && distance >= suggestion->distance))
		return;
	suggestion->best = word;
	suggestion->distance = distance;
}
