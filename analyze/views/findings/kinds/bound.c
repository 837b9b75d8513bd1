/*
 * Latency that lasts for most of a trace. It is flush-bound, queue-bound or device-bound, according
 * to where the time goes.
 */
#include "analyze/views/findings/finding.h"

/* The segments in which one class was slow. */
struct lasting_latency {
	enum io_class class;
	struct segment slow;
	struct load mean;
};

#define MIN_REQUESTS 10

static struct lasting_latency weigh(const struct segments *segments, enum io_class class,
				    double limit_ns)
{
	struct lasting_latency lasting = { class };
	int64_t active_ns = 0;

	for (size_t i = 0; i < segments->count; i++) {
		const struct segment *segment = &segments->list[i];
		const struct load *load = &segment->loads[class];

		if (!load->count)
			continue;
		active_ns += segment->active_ns;
		if (is_slower_than(limit_ns, load_level(load, class), load->sectors / load->count))
			segment_add(&lasting.slow, segment);
	}
	if (lasting.slow.active_ns >= active_ns / 2)
		lasting.mean = load_means(&lasting.slow.loads[class]);
	return lasting;
}

static enum bottleneck find_bottleneck(const struct load *mean)
{
	if (mean->flush_ns > mean->latency_ns / 2)
		return BOTTLENECK_FLUSH;
	return mean->queue_ns > mean->service_ns ? BOTTLENECK_QUEUE : BOTTLENECK_DEVICE;
}

/*
 * Finds the class that was slower than `limit_ns` for at least half of its time, mostly at that
 * bottleneck. Of several it takes the one that lost most time. Background writes count only if no
 * other class does.
 */
static bool lasting_latency_find(const struct segments *segments, enum bottleneck bottleneck,
				 double limit_ns, struct lasting_latency *worst)
{
	*worst = (struct lasting_latency){ 0 };
	for (int class = 0;
	     class_is_awaited(class) || (class == CLASS_BACKGROUND && !worst->mean.count);
	     class ++) {
		struct lasting_latency lasting = weigh(segments, class, limit_ns);

		if (lasting.mean.count >= MIN_REQUESTS &&
		    find_bottleneck(&lasting.mean) == bottleneck &&
		    lasting.mean.count * lasting.mean.latency_ns >
			    worst->mean.count * worst->mean.latency_ns)
			*worst = lasting;
	}
	return worst->mean.count;
}

/* Adds the finding, with the load and the baseline as evidence. Returns NULL without memory. */
static struct finding *lasting_latency_report(struct finding_input *input,
					      const struct lasting_latency *lasting, bool hurts)
{
	const struct segment *slow = &lasting->slow;
	struct segment quiet = segments_quiet(input->segments, lasting->class);
	struct load all = segment_total(slow);
	struct finding *finding = finding_add(
		input, hurts && class_is_awaited(lasting->class) ? SEVERITY_WARNING : SEVERITY_INFO,
		MAX(slow->start_ns, slow->loads[lasting->class].first_ns), slow->end_ns);

	if (!finding)
		return NULL;
	finding->latency_ns = lasting->mean.latency_ns;
	finding->is_background = !class_is_awaited(lasting->class);
	finding->bottleneck = find_bottleneck(&lasting->mean);
	finding_evidence(
		finding,
		"The device completed %s requests (%s) a second, with %s outstanding on average.",
		say_number(segment_rate(slow, all.count)).text,
		say_size(segment_rate(slow, all.sectors)).text,
		say_number(segment_outstanding(slow)).text);
	finding_evidence(finding, "In the quietest part of the trace, %s took %s.",
			 class_plurals[lasting->class],
			 say_time(load_means(&quiet.loads[lasting->class]).latency_ns).text);
	finding_show_intervals(finding, input->info);
	return finding;
}

#define REMARK_NS (2 * NS_PER_MS)
#define WARNING_NS (10 * NS_PER_MS) /* one writer then gets under 100 commits a second */
#define MIN_WAITING 0.1             /* commits waiting for a flush, on average */

static int find_flush_bound(struct finding_input *input, const void *state)
{
	struct lasting_latency lasting;
	bool hurts = lasting_latency_find(input->segments, BOTTLENECK_FLUSH, WARNING_NS, &lasting);
	const struct load *mean = &lasting.mean;
	struct finding *finding;
	struct load flushes;

	(void)state;
	if (!hurts && !lasting_latency_find(input->segments, BOTTLENECK_FLUSH, REMARK_NS, &lasting))
		return 0;
	if (mean->count * mean->flush_ns < MIN_WAITING * lasting.slow.active_ns)
		return 0;
	finding = lasting_latency_report(input, &lasting, hurts);
	if (!finding)
		return -ENOMEM;
	finding_summary(finding,
			"Commits on %s wait for cache flushes: %s of the %s that a flushing write "
			"took on average.",
			device_title(input->device), say_time(mean->flush_ns).text,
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
	finding_show_window(finding, input->info, "explain", "--op write --slowest 1");
	finding_name_parties(finding, input);
	return 0;
}

const struct finding_kind flush_bound_kind = {
	.name = "flush-bound",
	.about_time = true,
	.find = find_flush_bound,
};

#define QUEUE_REMARK_NS (10 * NS_PER_MS)

static int find_queue_bound(struct finding_input *input, const void *state)
{
	struct lasting_latency lasting;
	bool hurts = lasting_latency_find(input->segments, BOTTLENECK_QUEUE, HURTFUL_NS, &lasting);
	const struct load *mean = &lasting.mean;
	struct finding *finding;
	double held;

	(void)state;
	if (!hurts &&
	    !lasting_latency_find(input->segments, BOTTLENECK_QUEUE, QUEUE_REMARK_NS, &lasting))
		return 0;
	finding = lasting_latency_report(input, &lasting, hurts);
	if (!finding)
		return -ENOMEM;
	finding_summary(finding,
			"On %s, %s took %s on average, %s of it waiting in the queue; the device "
			"needed %s for each.",
			device_title(input->device), class_plurals[lasting.class],
			say_time(mean->latency_ns).text,
			say_share(mean->queue_ns, mean->latency_ns).text,
			say_time(mean->service_ns).text);
	held = segment_rate(&lasting.slow, segment_total(&lasting.slow).service_ns) / NS_PER_S;
	if (held < 0.5 && !input_is_partial(input)) {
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
	finding_name_parties(finding, input);
	finding_describe_class_hold(finding, input, lasting.class);
	return 0;
}

const struct finding_kind queue_bound_kind = {
	.name = "queue-bound",
	.about_time = true,
	.find = find_queue_bound,
};

#define DEEP 4 /* requests in the device, from which they may be queueing there */

static const char *advise_device_bound(const struct finding_input *input, const struct load *mean)
{
	if (!mean->service_ns)
		return advice_without_service_time(input);
	if (mean->depth >= DEEP)
		return "Requests are probably queueing inside the device. Compare the rates above "
		       "with its limits (a cloud volume's IOPS and throughput), and submit less at "
		       "a time.";
	return "It is slow with little to do. Check its health (smartctl -a), its path, and what "
	       "else shares it: a RAID rebuild, or other guests.";
}

static int find_device_bound(struct finding_input *input, const void *state)
{
	struct lasting_latency lasting;
	const struct load *mean = &lasting.mean;
	struct finding *finding;

	(void)state;
	if (!lasting_latency_find(input->segments, BOTTLENECK_DEVICE, HURTFUL_NS, &lasting))
		return 0;
	finding = lasting_latency_report(input, &lasting, true);
	if (!finding)
		return -ENOMEM;
	finding_summary(finding, "On %s, %s of %s took %s on average, %s of it in the device%s.",
			device_title(input->device), class_plurals[lasting.class],
			say_size(mean->sectors).text, say_time(mean->latency_ns).text,
			mean->service_ns ? say_share(mean->service_ns, mean->latency_ns).text
					 : "all",
			mean->service_ns ? "" : " or beneath it");
	finding_advice(finding, advise_device_bound(input, mean));
	finding_name_parties(finding, input);
	return 0;
}

const struct finding_kind device_bound_kind = {
	.name = "device-bound",
	.about_time = true,
	.find = find_device_bound,
};
