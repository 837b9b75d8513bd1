#include "render/figures.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* A larger figure would overflow when it is rounded to an integer. */
#define MAX_FIGURE 9e18

static const char *const units[] = {
	[TYPE_COUNT] = "count",
	[TYPE_DURATION] = "ns",
	[TYPE_BYTES] = "bytes",
	[TYPE_SECTORS] = "sectors",
	[TYPE_NUMBER] = "number",
	[TYPE_PER_SECOND] = "per_second",
	[TYPE_BYTES_PER_SECOND] = "bytes_per_second",
	[TYPE_SHARE] = "share",
};

const char *type_unit(enum value_type type)
{
	return units[type];
}

enum value_type type_of_unit(const char *unit)
{
	for (size_t type = 0; type < ARRAY_SIZE(units); type++)
		if (units[type] && !strcmp(units[type], unit))
			return type;
	return TYPE_NUMBER;
}

struct label format_label(const char *format, ...)
{
	struct label label;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(label.text, sizeof(label.text), format, arguments);
	va_end(arguments);
	return label;
}

/* Rounding never reaches either end, so 0% means none and 100% means all. */
static struct label format_share(double share)
{
	double percent = share * 100;

	if (percent > 0 && percent < 0.05)
		return format_label("<0.1%%");
	if (percent > 99.95 && percent < 100 - 1e-9)
		return format_label(">99.9%%");
	if ((percent > 0 && percent < 0.95) || (percent > 99.05 && percent <= 99.95))
		return format_label("%.1f%%", percent);
	return format_label("%.0f%%", percent);
}

static struct label format_number(double value)
{
	if (value >= 99.95 || value == floor(value))
		return format_count(llround(value));
	if (value < 0.005)
		return format_label("<0.01");
	return format_label("%.*f", value >= 9.995 ? 1 : 2, value);
}

struct label format_figure(enum value_type type, double value)
{
	if (!(value >= 0))
		return (struct label){ "-" };
	value = MIN(value, MAX_FIGURE);
	switch (type) {
	case TYPE_DURATION:
		return format_duration(llround(value));
	case TYPE_BYTES:
		return format_bytes(value);
	case TYPE_SECTORS:
		return format_bytes(value * SECTOR_BYTES);
	case TYPE_BYTES_PER_SECOND:
		return format_label("%s/s", format_bytes(value).text);
	case TYPE_SHARE:
		return format_share(value);
	default:
		return format_number(value);
	}
}
