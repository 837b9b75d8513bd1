#include "analyze/views/findings/causes/lasting_latency.h"

#define MIN_REQUESTS 10

static struct lasting_latency weigh(const struct phases *phases, enum io_class class,
				    double limit_ns)
{
	struct lasting_latency lasting = { class };
	int64_t active_ns = 0;

	for (size_t i = 0; i < phases->count; i++) {
		const struct phase *phase = &phases->list[i];
		const struct load *load = &phase->loads[class];

		if (!load->count)
			continue;
		active_ns += phase->active_ns;
		if (is_slower_than(limit_ns, load_level(load, class), load->sectors / load->count))
			phase_add(&lasting.slow, phase);
	}
	if (lasting.slow.active_ns >= active_ns / 2)
		lasting.mean = load_means(&lasting.slow.loads[class]);
	return lasting;
}

static enum seat find_seat(const struct load *mean)
{
	if (mean->flush_ns > mean->latency_ns / 2)
		return SEAT_FLUSH;
	return mean->queue_ns > mean->service_ns ? SEAT_QUEUE : SEAT_DEVICE;
}

bool lasting_latency_find(const struct phases *phases, enum seat seat, double limit_ns,
			  struct lasting_latency *worst)
{
	*worst = (struct lasting_latency){ 0 };
	for (int class = 0;
	     class_is_awaited(class) || (class == CLASS_BACKGROUND && !worst->mean.count);
	     class ++) {
		struct lasting_latency lasting = weigh(phases, class, limit_ns);

		if (lasting.mean.count >= MIN_REQUESTS && find_seat(&lasting.mean) == seat &&
		    lasting.mean.count * lasting.mean.latency_ns >
			    worst->mean.count * worst->mean.latency_ns)
			*worst = lasting;
	}
	return worst->mean.count;
}

struct finding *lasting_latency_report(struct inquiry *inquiry,
				       const struct lasting_latency *lasting, bool hurts)
{
	const struct phase *slow = &lasting->slow;
	struct phase quiet = phases_quiet(inquiry->phases, lasting->class);
	struct load all = phase_total(slow);
	struct finding *finding = inquiry_add(
		inquiry,
		hurts && class_is_awaited(lasting->class) ? SEVERITY_WARNING : SEVERITY_INFO,
		slow->start_ns, slow->end_ns);

	if (!finding)
		return NULL;
	finding->latency_ns = lasting->mean.latency_ns;
	finding->seat = find_seat(&lasting->mean);
	finding_evidence(
		finding,
		"The device completed %s requests (%s) a second, with %s outstanding on average.",
		say_number(phase_rate(slow, all.count)).text,
		say_size(phase_rate(slow, all.sectors)).text,
		say_number(phase_outstanding(slow)).text);
	finding_evidence(finding, "In the quietest part of the trace, %s took %s.",
			 class_plurals[lasting->class],
			 say_time(load_means(&quiet.loads[lasting->class]).latency_ns).text);
	finding_show_intervals(finding, inquiry->analysis);
	return finding;
}
