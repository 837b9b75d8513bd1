/* For most of the trace, requests are slow because they wait in the queue. */
#include "analyze/views/findings/causes/lasting_latency.h"

#define QUEUE_REMARK_NS (10 * NS_PER_MS)

static int find(struct inquiry *inquiry, void *notes)
{
	struct lasting_latency lasting;
	bool hurts = lasting_latency_find(inquiry->phases, SEAT_QUEUE, HURTFUL_NS, &lasting);
	const struct load *mean = &lasting.mean;
	struct finding *finding;
	double held;

	(void)notes;
	if (!hurts && !lasting_latency_find(inquiry->phases, SEAT_QUEUE, QUEUE_REMARK_NS, &lasting))
		return 0;
	finding = lasting_latency_report(inquiry, &lasting, hurts);
	if (!finding)
		return -ENOMEM;
	finding_summary(finding,
			"On %s, %s took %s on average, %s of it waiting in the queue; the device "
			"needed %s for each.",
			device_title(inquiry->device), class_plurals[lasting.class],
			say_time(mean->latency_ns).text,
			say_share(mean->queue_ns, mean->latency_ns).text,
			say_time(mean->service_ns).text);
	held = phase_rate(&lasting.slow, phase_total(&lasting.slow).service_ns) / NS_PER_S;
	if (held < 0.5 && !inquiry_is_partial(inquiry)) {
		finding_evidence(finding, "The device was idle for at least %s of that time.",
				 say_share(1 - held, 1).text);
		finding_advice(finding,
			       "Something holds I/O back from a device that could take it: "
			       "look at cgroup limits (io.max, io.latency), wbt_lat_usec and "
			       "the scheduler's idling.");
	} else {
		finding_evidence(finding, "The device was given %s at a time.",
				 say_number(mean->depth).text);
		finding_advice(finding,
			       "More is asked of the device than it takes at once. Submit "
			       "less at a time, raise its queue depth if it can do more in "
			       "parallel, or spread the load.");
	}
	return 0;
}

const struct finding_kind queue_bound_kind = {
	.name = "queue-bound",
	.about_time = true,
	.find = find,
};
