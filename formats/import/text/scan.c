#include "formats/import/text/scan.h"

#include <ctype.h>

#include "base/units.h"
#include "formats/tracepoint.h"

/* This is twice the kernel's limit. A longer name means that two lines have run together. */
#define MAX_NAME_BYTES 32

bool scan_u64(struct span *span, uint64_t *number)
{
	uint64_t value = 0;
	const char *at;

	scan_blanks(span);
	for (at = span->at; at < span->end && is_digit(*at); at++)
		if (__builtin_mul_overflow(value, 10, &value) ||
		    __builtin_add_overflow(value, *at - '0', &value))
			return false;
	if (at == span->at)
		return false;
	span->at = at;
	*number = value;
	return true;
}

bool scan_u32(struct span *span, uint32_t *number)
{
	struct span rest = *span;
	uint64_t value;

	if (!scan_u64(&rest, &value) || value > UINT32_MAX)
		return false;
	*span = rest;
	*number = value;
	return true;
}

bool scan_hex(struct span *span, uint64_t *number)
{
	uint64_t value = 0;
	const char *at;

	scan_blanks(span);
	for (at = span->at; at < span->end && isxdigit((unsigned char)*at); at++)
		value = value << 4 | (is_digit(*at) ? *at - '0' : (*at | 0x20) - 'a' + 10);
	if (at == span->at || at - span->at > 16)
		return false;
	span->at = at;
	*number = value;
	return true;
}

bool scan_time(struct span *span, uint64_t *time_ns)
{
	uint64_t seconds, fraction = 0;
	struct span rest = *span;
	int digits = 0;

	if (!scan_u64(&rest, &seconds) || seconds > UINT64_MAX / NS_PER_S ||
	    span_length(rest) < 2 || *rest.at++ != '.' || !is_digit(*rest.at))
		return false;
	for (; digits < 9 && rest.at < rest.end && is_digit(*rest.at); digits++)
		fraction = fraction * 10 + (*rest.at++ - '0');
	if (rest.at < rest.end && is_digit(*rest.at))
		return false;
	for (; digits < 9; digits++)
		fraction *= 10;
	*span = rest;
	*time_ns = seconds * NS_PER_S + fraction;
	return true;
}

bool scan_decimal(struct span *span, uint64_t unit, uint64_t *number)
{
	struct span rest = *span;
	uint64_t value;

	if (!scan_u64(&rest, &value) || __builtin_mul_overflow(value, unit, &value))
		return false;
	if (span_length(rest) > 1 && (*rest.at == '.' || *rest.at == ',') && is_digit(rest.at[1]))
		for (rest.at++; rest.at < rest.end && is_digit(*rest.at); rest.at++)
			value += (*rest.at - '0') * (unit /= 10);
	*span = rest;
	*number = value;
	return true;
}

bool scan_device(struct span *span, uint32_t *device)
{
	uint32_t major, minor;

	if (!scan_u32(span, &major) || !scan_text(span, ",") || !scan_u32(span, &minor))
		return false;
	*device = device_number(major, minor);
	return device_major(*device) == major && device_minor(*device) == minor;
}

bool scan_sectors(struct span *span, uint32_t *sectors)
{
	return scan_text(span, "+") && scan_u32(span, sectors) &&
	       *sectors <= UINT32_MAX / SECTOR_BYTES;
}

/* blkparse prints the 16 bits of a negative errno as a positive number. */
bool scan_error(struct span *span, int32_t *error)
{
	bool is_negative;
	uint32_t value;

	if (!scan_text(span, "["))
		return false;
	is_negative = scan_text(span, "-");
	if (!scan_u32(span, &value) || !scan_text(span, "]"))
		return false;
	*error = (int16_t)(is_negative ? -value : value);
	return true;
}

bool scan_remap_source(struct span *span, uint32_t *device, uint64_t *sector)
{
	return scan_text(span, "<-") && scan_text(span, "(") && scan_device(span, device) &&
	       scan_text(span, ")") && scan_u64(span, sector);
}

bool scan_name(struct span *span, struct span *name)
{
	const char *bracket, *first;

	if (!scan_text(span, "["))
		return false;
	bracket = memrchr(span->at, ']', span_length(*span));
	/* In "[fio] see [1]" the last bracket belongs to a remark. */
	first = bracket ? span_find((struct span){ span->at, bracket }, "] ") : NULL;
	if (first && memchr(first, '[', bracket - first) &&
	    !memchr(span->at, '[', first - span->at))
		bracket = first;
	if (!bracket || bracket - span->at > MAX_NAME_BYTES)
		return false;
	*name = (struct span){ span->at, bracket };
	span->at = bracket + 1;
	return true;
}

bool scan_rwbs(struct span *span, uint32_t *categories)
{
	struct span word = scan_word(span);

	for (const char *at = word.at; at < word.end; at++)
		if (*at < 'A' || *at > 'Z')
			return false;
	*categories = rwbs_categories(word.at, span_length(word));
	return span_length(word) && strchr("RWDFNZ", *word.at);
}
