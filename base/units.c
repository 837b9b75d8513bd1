#include "base/units.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/digits.h"

struct unit {
	const char *name;
	int64_t scale;
};

static int parse_scaled(const char *text, const struct unit *units, size_t count, int64_t *result)
{
	size_t whole = strspn(text, "0123456789");
	size_t fraction = text[whole] == '.' ? strspn(text + whole + 1, "0123456789") : 0;
	const char *suffix = text + whole + (text[whole] == '.') + fraction;

	if (!whole && !fraction)
		return -EINVAL;
	suffix += *suffix == ' ';
	for (size_t i = 0; i < count; i++) {
		/* The fraction is scaled apart, so that a long time keeps its last nanosecond. */
		int64_t part = fraction ? llround(strtod(text + whole, NULL) * units[i].scale) : 0;
		uint64_t number = strtoull(text, NULL, 10);

		if (strcasecmp(suffix, units[i].name) != 0)
			continue;
		if (number >= (uint64_t)(INT64_MAX / 2 / units[i].scale))
			return -EINVAL;
		*result = (int64_t)number * units[i].scale + part;
		return 0;
	}
	return -EINVAL;
}

int parse_duration(const char *text, int64_t *ns)
{
	static const struct unit units[] = {
		{ "ns", 1 },
		{ "us", NS_PER_US },
		{ "\u00b5s", NS_PER_US },
		{ "ms", NS_PER_MS },
		{ "s", NS_PER_S },
		{ "", NS_PER_S },
		{ "m", 60 * NS_PER_S },
		{ "min", 60 * NS_PER_S },
		{ "h", 3600 * NS_PER_S },
		{ "d", 86400 * NS_PER_S },
	};

	return parse_scaled(text, units, ARRAY_SIZE(units), ns);
}

int parse_size(const char *text, uint64_t *bytes)
{
	static const struct unit units[] = {
		{ "", 1 },           { "B", 1 },           { "K", 1 << 10 },   { "KB", 1 << 10 },
		{ "KiB", 1 << 10 },  { "M", 1 << 20 },     { "MB", 1 << 20 },  { "MiB", 1 << 20 },
		{ "G", 1 << 30 },    { "GB", 1 << 30 },    { "GiB", 1 << 30 }, { "T", 1LL << 40 },
		{ "TB", 1LL << 40 }, { "TiB", 1LL << 40 },
	};
	int64_t value;

	if (parse_scaled(text, units, ARRAY_SIZE(units), &value))
		return -EINVAL;
	*bytes = value;
	return 0;
}

int parse_count(const char *text, uint64_t highest, uint64_t *count)
{
	if (!*text || text[strspn(text, "0123456789")])
		return -EINVAL;
	errno = 0;
	*count = strtoull(text, NULL, 10);
	return errno || *count > highest ? -EINVAL : 0;
}

/* This avoids printf's floating point, which is too slow for views with millions of rows. */
static struct label three_figures(double value, double step, const char *const *names, size_t count)
{
	struct label label;
	char *end = label.text;
	unsigned unit = 0, decimals, scale;
	uint64_t figures;

	if (value < 0)
		*end++ = '-';
	for (value = fabs(value); value >= step - 0.5 && unit + 1 < count; unit++)
		value /= step;
	decimals = !unit || value == floor(value) || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
	scale = decimals == 2 ? 100 : decimals ? 10 : 1;
	figures = value < 1e18 ? (uint64_t)llround(value * scale) : 0;
	end = put_unsigned(end, figures / scale);
	if (decimals) {
		*end++ = '.';
		end = put_digits(end, figures % scale, decimals);
	}
	*end++ = ' ';
	memcpy(end, names[unit], strlen(names[unit]) + 1);
	return label;
}

struct label format_duration(int64_t ns)
{
	static const char *const names[] = { "ns", "us", "ms", "s" };

	return three_figures(ns, 1000, names, ARRAY_SIZE(names));
}

struct label format_bytes(double bytes)
{
	static const char *const names[] = { "B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB" };

	return three_figures(bytes, 1024, names, ARRAY_SIZE(names));
}

struct label format_count(uint64_t count)
{
	struct label label = { 0 };
	char digits[24], *end = label.text;
	int length = snprintf(digits, sizeof(digits), "%" PRIu64, count);

	for (int i = 0; i < length; i++) {
		if (i && (length - i) % 3 == 0)
			*end++ = ',';
		*end++ = digits[i];
	}
	return label;
}
