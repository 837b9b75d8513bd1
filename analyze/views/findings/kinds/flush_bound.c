/* For most of the trace, commits wait for the device to empty its cache. */
#include "analyze/views/findings/causes/lasting_latency.h"

#define REMARK_NS (2 * NS_PER_MS)
#define WARNING_NS (10 * NS_PER_MS) /* one writer then gets under 100 commits a second */
#define MIN_WAITING 0.1             /* commits waiting for a flush, on average */

static int find(struct inquiry *inquiry, void *notes)
{
	struct lasting_latency lasting;
	bool hurts = lasting_latency_find(inquiry->phases, SEAT_FLUSH, WARNING_NS, &lasting);
	const struct load *mean = &lasting.mean;
	struct finding *finding;
	struct load flushes;

	(void)notes;
	if (!hurts && !lasting_latency_find(inquiry->phases, SEAT_FLUSH, REMARK_NS, &lasting))
		return 0;
	if (mean->count * mean->flush_ns < MIN_WAITING * lasting.slow.active_ns)
		return 0;
	finding = lasting_latency_report(inquiry, &lasting, hurts);
	if (!finding)
		return -ENOMEM;
	finding_summary(finding,
			"Commits on %s wait for cache flushes: %s of the %s that a flushing write "
			"took on average.",
			device_title(inquiry->device), say_time(mean->flush_ns).text,
			say_time(mean->latency_ns).text);
	flushes = load_means(&lasting.slow.loads[CLASS_COMMAND]);
	if (flushes.count)
		finding_evidence(finding, "For %s that asked, the device ran %s of %s each.",
				 say_count(mean->count, "write").text,
				 say_count(flushes.count, "flush").text,
				 say_time(flushes.service_ns).text);
	finding_advice(finding,
		       "Commit less often (group commit), or put the log on a device whose "
		       "cache is safe from power loss. Do not turn flushes off.");
	finding_show_window(finding, inquiry->analysis, "explain", "--op write --slowest 1");
	return 0;
}

const struct finding_kind flush_bound_kind = {
	.name = "flush-bound",
	.about_time = true,
	.find = find,
};
