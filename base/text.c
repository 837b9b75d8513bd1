#include "base/text.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <unistr.h>
#include <uniwidth.h>

#include "base/util.h"

#define MAX_WORD_BYTES 40

static bool is_harmless(ucs4_t code)
{
	bool control = code < 0x20 || (code >= 0x7f && code < 0xa0);
	bool reorders = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);

	return !control && !reorders;
}

size_t text_sanitize(char *target, size_t size, const char *source, size_t length)
{
	size_t at = 0;

	while (at < length) {
		ucs4_t code;
		int decoded = u8_mbtoucr(&code, (const uint8_t *)source + at, length - at);
		bool is_kept = decoded > 0 && is_harmless(code);
		size_t bytes = is_kept ? decoded : 1;

		if (at + bytes >= size)
			break;
		memmove(target + at, is_kept ? source + at : "?", bytes);
		at += bytes;
	}
	target[at] = '\0';
	return at;
}

size_t text_width(const char *text, size_t length)
{
	return u8_width((const uint8_t *)text, length, "UTF-8");
}

/* Counts the edits that turn one word into the other. Swapping two neighbours is one edit. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
	size_t cost[MAX_WORD_BYTES + 1][MAX_WORD_BYTES + 1];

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

	if (typed_length > MAX_WORD_BYTES || length > MAX_WORD_BYTES)
		return;
	distance = edit_distance(suggestion->typed, typed_length, word, length);
	if (typed_length >= 3 && !strncmp(suggestion->typed, word, MIN(length, typed_length)))
		distance = MIN(distance, 2);
	if (distance > (length + 2) / 3 || (suggestion->best && distance >= suggestion->distance))
		return;
	suggestion->best = word;
	suggestion->distance = distance;
}
