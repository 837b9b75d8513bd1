#include "analyze/findings/burden.h"

#define LEAST_REQUESTS 10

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

bool burden_find(const struct phases *phases, enum seat seat, double limit_ns, struct burden *worst)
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

struct finding *burden_report(struct inquiry *inquiry, const struct burden *burden, bool hurts)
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
	finding_evidence(
		finding,
		"The device completed %s requests (%s) a second, with %s outstanding on average.",
		say_number(phase_rate(slow, all.count)).text,
		say_size(phase_rate(slow, all.sectors)).text,
		say_number(phase_outstanding(slow)).text);
	finding_evidence(finding, "In the quietest part of the trace, %s took %s.",
			 class_plurals[burden->class],
			 say_time(load_means(&quiet.loads[burden->class]).latency_ns).text);
	finding_show_intervals(finding, inquiry->analysis);
	return finding;
}
