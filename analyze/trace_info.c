#include "analyze/trace_info.h"

#include <stdio.h>
#include <time.h>

#include "formats/context/meta.h"

int32_t info_utc_offset(const struct trace_info *info)
{
	time_t seconds = info->totals->wall_zero_ns / NS_PER_S;
	struct tm local;
	int32_t offset_s;

	if (meta_utc_offset(info->meta, &offset_s))
		return offset_s;
	return localtime_r(&seconds, &local) ? local.tm_gmtoff : 0;
}

int64_t info_since_midnight(const struct trace_info *info, int64_t time_ns)
{
	int64_t utc_ns = info->totals->wall_zero_ns % NS_PER_DAY + time_ns;

	return ((utc_ns + info_utc_offset(info) * NS_PER_S) % NS_PER_DAY + NS_PER_DAY) % NS_PER_DAY;
}

struct label info_time_of_day(const struct trace_info *info, int64_t time_ns)
{
	unsigned ms = info_since_midnight(info, time_ns) / NS_PER_MS;
	struct label label;

	snprintf(label.text, sizeof(label.text), "%02u:%02u:%02u.%03u", ms / 3600000,
		 ms / 60000 % 60, ms / 1000 % 60, ms % 1000);
	return label;
}
