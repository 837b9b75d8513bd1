#include "analyze/stats/figures.h"

#include <math.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define LARGEST_FIGURE 9e18
#define SECONDS_IN_DAY 86400

static struct label PRINTF_LIKE(1, 2) make_label(const char *format, ...)
{
	struct label label;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(label.text, sizeof(label.text), format, arguments);
	va_end(arguments);
	return label;
}

/* Neither end is reached by rounding: 0% means none, and 100% all. */
static struct label format_share(double share)
{
	double percent = share * 100;

	if (percent > 0 && percent < 0.05)
		return make_label("<0.1%%");
	if (percent > 99.95 && percent < 100 - 1e-9)
		return make_label(">99.9%%");
	if ((percent > 0 && percent < 0.95) || (percent > 99.05 && percent <= 99.95))
		return make_label("%.1f%%", percent);
	return make_label("%.0f%%", percent);
}

static struct label format_number(double value)
{
	if (value >= 99.95 || value == floor(value))
		return format_count(llround(value));
	if (value < 0.005)
		return make_label("<0.01");
	return make_label("%.*f", value >= 9.995 ? 1 : 2, value);
}

struct label format_figure(const char *unit, double value)
{
	if (!(value >= 0))
		return make_label("-");
	value = MIN(value, LARGEST_FIGURE);
	if (!strcmp(unit, "ns"))
		return format_duration(llround(value));
	if (!strcmp(unit, "bytes"))
		return format_bytes(value);
	if (!strcmp(unit, "sectors"))
		return format_bytes(value * SECTOR_BYTES);
	if (!strcmp(unit, "bytes_per_second"))
		return make_label("%s/s", format_bytes(value).text);
	return strcmp(unit, "share") ? format_number(value) : format_share(value);
}

struct label format_plain(const json_t *object, const char *path)
{
	int64_t value = json_integer_at(object, path);

	return value < 0 ? make_label("-") : make_label("%lld", (long long)value);
}

struct label format_change(const json_t *figure)
{
	double change = json_number_at(figure, "change");

	if (isnan(change))
		return make_label("from 0");
	if (change == 0)
		return make_label("same");
	if (!strcmp(json_string_at(figure, "unit") ?: "", "share"))
		return make_label("%+.*f point%s", fabs(change) < 0.0095, change * 100,
				  fabs(change) >= 0.0095 && fabs(change) < 0.015 ? "" : "s");
	if (change >= 1)
		return make_label("%sx", format_number(MIN(change + 1, LARGEST_FIGURE)).text);
	return make_label("%+.*f%%", fabs(change) < 0.0095 || (change < -0.99 && change > -1),
			  change * 100);
}

/* In the captured machine's zone if that is known, or else in ours. */
static bool find_wall_time(const json_t *report, int64_t time_ns, struct tm *when, int *ms)
{
	int64_t wall_ns = json_integer_at(report, "trace.wall_zero_ns");
	double offset_s = json_number_at(report, "trace.utc_offset_s");
	time_t seconds;

	if (wall_ns < 0 || __builtin_add_overflow(wall_ns, time_ns, &wall_ns))
		return false;
	seconds = wall_ns / NS_PER_S;
	*ms = wall_ns % NS_PER_S / NS_PER_MS;
	if (!(fabs(offset_s) <= SECONDS_IN_DAY))
		return localtime_r(&seconds, when);
	seconds += (time_t)offset_s;
	if (!gmtime_r(&seconds, when))
		return false;
	when->tm_gmtoff = (long)offset_s;
	return true;
}

struct label format_moment(const json_t *report, int64_t time_ns)
{
	struct tm when;
	int ms;

	if (time_ns < 0)
		return make_label("-");
	if (!find_wall_time(report, time_ns, &when, &ms))
		return make_label("%.3f s", (double)time_ns / NS_PER_S);
	return make_label("%02d:%02d:%02d.%03d", when.tm_hour, when.tm_min, when.tm_sec, ms);
}

struct label format_date(const json_t *report, int64_t time_ns)
{
	struct label label = { "" };
	struct tm when;
	int ms;

	if (time_ns >= 0 && find_wall_time(report, time_ns, &when, &ms))
		strftime(label.text, sizeof(label.text), "%F %T %z", &when);
	return label;
}
