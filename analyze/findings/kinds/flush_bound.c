/* Commits spend their time waiting for the device to empty its cache. */
#include "analyze/findings/kind.h"

#define LEAST_WRITES 10
#define REMARK_NS (2 * NS_PER_MS)
#define WARNING_NS (10 * NS_PER_MS) /* one writer then gets under 100 commits a second */
#define LEAST_SHARE_OF_TIME 0.1

static int find(struct inquiry *inquiry, void *notes)
{
	const struct phase *whole = &inquiry->whole;
	const struct load *flushed = &whole->loads[CLASS_FLUSHED_WRITE];
	struct load mean = load_means(flushed), flushes = load_means(&whole->loads[CLASS_COMMAND]);
	double wait_ns, quiet_ns;
	struct phase quiet;
	struct finding *finding;

	(void)notes;
	if (mean.count < LEAST_WRITES || mean.flush_ns <= mean.latency_ns / 2 ||
	    flushed->flush_ns < LEAST_SHARE_OF_TIME * whole->active_ns)
		return 0;
	wait_ns = MIN(mean.flush_ns, load_level(flushed, CLASS_FLUSHED_WRITE));
	if (wait_ns < REMARK_NS)
		return 0;
	finding = inquiry_add(inquiry, wait_ns >= WARNING_NS ? SEVERITY_WARNING : SEVERITY_INFO,
			      whole->start_ns, whole->end_ns);
	if (!finding)
		return -ENOMEM;
	finding->latency_ns = mean.latency_ns;
	finding->seat = SEAT_FLUSH;
	finding_summary(finding,
			"Commits on %s wait for cache flushes: %s of the %s that a flushing write "
			"took on average.",
			device_title(inquiry->device), say_time(mean.flush_ns).text,
			say_time(mean.latency_ns).text);
	finding_evidence(finding, "%s asked for a flush, %s a second.",
			 say_count(mean.count, "write").text,
			 say_number(phase_rate(whole, mean.count)).text);
	if (flushes.count)
		finding_evidence(finding, "The device ran %s, of %s each.",
				 say_count(flushes.count, "flush").text,
				 say_time(flushes.service_ns).text);
	quiet = phases_quiet(inquiry->phases, CLASS_FLUSHED_WRITE);
	quiet_ns = load_means(&quiet.loads[CLASS_FLUSHED_WRITE]).flush_ns;
	finding_evidence(finding, "In the quietest part of the trace the wait was %s.",
			 say_time(quiet_ns).text);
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
