/* Latency that hurts for most of the trace: queue-bound or device-bound, by where the time goes. */
#include "analyze/findings/kind.h"

#define LEAST_REQUESTS 10
#define QUEUE_REMARK_NS (10 * NS_PER_MS)
#define DEEP 4 /* requests in the device, from which they may be queueing there */

/* The phases in which one class was slow. */
struct burden {
	enum io_class class;
	struct phase slow;
	struct load mean;
};

static struct burden weigh(const struct phases *phases, enum io_class class, double limit_ns)
{
	struct burden burden = { class };
	int64_t active_ns = 0;

	for (size_t i = 0; i < phases->count; i++) {
		const struct phase *phase = &phases->list[i];
		const struct load *load = &phase->loads[class];

		if (!load->count)
			continue;
		active_ns += phase->active_ns;
		if (is_slower_than(limit_ns, load_level(load, class), load->sectors / load->count))
			phase_add(&burden.slow, phase);
	}
	if (burden.slow.active_ns >= active_ns / 2)
		burden.mean = load_means(&burden.slow.loads[class]);
	return burden;
}

static enum seat find_seat(const struct load *mean)
{
	if (mean->flush_ns > mean->latency_ns / 2)
		return SEAT_FLUSH;
	return mean->queue_ns > mean->service_ns ? SEAT_QUEUE : SEAT_DEVICE;
}

/* The class that lost most time there. Background writes count only if no other class did. */
static bool find_burden(const struct phases *phases, enum seat seat, double limit_ns,
			struct burden *worst)
{
	*worst = (struct burden){ 0 };
	for (int class = 0;
	     class_is_awaited(class) || (class == CLASS_BACKGROUND && !worst->mean.count);
	     class ++) {
		struct burden burden = weigh(phases, class, limit_ns);

		if (burden.mean.count >= LEAST_REQUESTS && find_seat(&burden.mean) == seat &&
		    burden.mean.count * burden.mean.latency_ns >
			    worst->mean.count * worst->mean.latency_ns)
			*worst = burden;
	}
	return worst->mean.count;
}

static struct finding *add(struct inquiry *inquiry, const struct burden *burden, bool hurts)
{
	const struct phase *slow = &burden->slow;
	struct phase quiet = phases_quiet(inquiry->phases, burden->class);
	struct load all = phase_total(slow);
	struct finding *finding = inquiry_add(
		inquiry,
		hurts && class_is_awaited(burden->class) ? SEVERITY_WARNING : SEVERITY_INFO,
		slow->start_ns, slow->end_ns);

	if (!finding)
		return NULL;
	finding->latency_ns = burden->mean.latency_ns;
	finding->seat = find_seat(&burden->mean);
	finding_evidence(finding,
			 "It completed %s requests (%s) a second, with %s outstanding on average.",
			 say_number(phase_rate(slow, all.count)).text,
			 say_size(phase_rate(slow, all.sectors)).text,
			 say_number(phase_outstanding(slow)).text);
	finding_evidence(finding, "In the quietest part of the trace, %s took %s.",
			 class_plurals[burden->class],
			 say_time(load_means(&quiet.loads[burden->class]).latency_ns).text);
	finding_show_intervals(finding, inquiry->analysis);
	return finding;
}

static int find_queue_bound(struct inquiry *inquiry, void *notes)
{
	struct burden burden;
	bool hurts = find_burden(inquiry->phases, SEAT_QUEUE, HURTFUL_NS, &burden);
	const struct load *mean = &burden.mean;
	struct finding *finding;
	double held;

	(void)notes;
	if (!hurts && !find_burden(inquiry->phases, SEAT_QUEUE, QUEUE_REMARK_NS, &burden))
		return 0;
	finding = add(inquiry, &burden, hurts);
	if (!finding)
		return -ENOMEM;
	finding_summary(finding,
			"On %s, %s took %s on average, %s of it waiting in the queue; the device "
			"needed %s for each.",
			device_title(inquiry->device), class_plurals[burden.class],
			say_time(mean->latency_ns).text,
			say_share(mean->queue_ns, mean->latency_ns).text,
			say_time(mean->service_ns).text);
	held = phase_rate(&burden.slow, phase_total(&burden.slow).service_ns) / NS_PER_S;
	if (held < 0.5) {
		finding_evidence(finding, "The device was idle for at least %s of that time.",
				 say_share(1 - held, 1).text);
		finding_advice(finding,
			       "Something holds I/O back from a device that could take it: "
			       "look at cgroup limits (io.max, io.latency), wbt_lat_usec and "
			       "the scheduler's idling.");
	} else {
		finding_evidence(finding, "The device took %s at a time.",
				 say_number(mean->depth).text);
		finding_advice(finding,
			       "More is asked of the device than it takes at once. Submit "
			       "less at a time, raise its queue depth if it can do more in "
			       "parallel, or spread the load.");
	}
	return 0;
}

static const char *advise_on_device(const struct load *mean)
{
	if (!mean->service_ns)
		return "The trace cannot tell queue from device at this layer: trace the disks "
		       "beneath it too.";
	if (mean->depth >= DEEP)
		return "Requests are probably queueing inside the device. Compare the rates above "
		       "with its limits (a cloud volume's IOPS and throughput), and submit less at "
		       "a time.";
	return "It is slow with little to do. Check its health (smartctl -a), its path, and what "
	       "else shares it: a RAID rebuild, or other guests.";
}

static int find_device_bound(struct inquiry *inquiry, void *notes)
{
	struct burden burden;
	const struct load *mean = &burden.mean;
	struct finding *finding;

	(void)notes;
	if (!find_burden(inquiry->phases, SEAT_DEVICE, HURTFUL_NS, &burden))
		return 0;
	finding = add(inquiry, &burden, true);
	if (!finding)
		return -ENOMEM;
	finding_summary(finding, "On %s, %s of %s took %s on average, %s of it in the device%s.",
			device_title(inquiry->device), class_plurals[burden.class],
			say_size(mean->sectors).text, say_time(mean->latency_ns).text,
			mean->service_ns ? say_share(mean->service_ns, mean->latency_ns).text
					 : "all",
			mean->service_ns ? "" : " or beneath it");
	finding_advice(finding, advise_on_device(mean));
	return 0;
}

const struct finding_kind queue_bound_kind = {
	.name = "queue-bound",
	.about_time = true,
	.find = find_queue_bound,
};

const struct finding_kind device_bound_kind = {
	.name = "device-bound",
	.about_time = true,
	.find = find_device_bound,
};
