/* A stretch of time in which one class of requests was much slower than in quiet times. */
#include "analyze/views/findings/causes/spike.h"
#include "analyze/views/findings/kind.h"

#define MIN_FACTOR 3
#define MIN_RISE_NS NS_PER_MS
#define MIN_LENGTH_NS (200 * NS_PER_MS)
#define MIN_REQUESTS 8
#define MAX_LULL_NS (100 * NS_PER_MS) /* a shorter one does not end an episode */
#define CRITICAL_NS NS_PER_S

struct search {
	struct inquiry *inquiry;
	enum io_class class;
	struct phase quiet;
	double quiet_ns; /* felt */
};

static bool is_raised(const struct search *search, const struct phase *phase)
{
	double level_ns = load_level(&phase->loads[search->class], search->class);

	return level_ns >= MIN_FACTOR * search->quiet_ns &&
	       level_ns >= search->quiet_ns + MIN_RISE_NS;
}

static enum severity judge(const struct search *search, const struct load *load)
{
	double level_ns = load_level(load, search->class);

	if (!class_is_awaited(search->class) ||
	    !slowdown_hurts(level_ns, search->quiet_ns, load->sectors / load->count))
		return SEVERITY_INFO;
	return level_ns >= CRITICAL_NS ? SEVERITY_CRITICAL : SEVERITY_WARNING;
}

static int report(const struct search *search, const struct phase *episode)
{
	const struct load *load = &episode->loads[search->class];
	struct finding *finding;

	if (episode->active_ns < MIN_LENGTH_NS || load->latency_ns < MIN_LENGTH_NS ||
	    load->count < MIN_REQUESTS || !is_raised(search, episode))
		return 0;
	finding = inquiry_add(search->inquiry, judge(search, load), episode->start_ns,
			      episode->end_ns);
	if (!finding)
		return -ENOMEM;
	finding->latency_ns = load->latency_ns / load->count;
	finding_summary(finding, "For %s, %s on %s took %s on average, against %s in quiet times.",
			format_duration(episode->end_ns - episode->start_ns).text,
			class_plurals[search->class], device_title(finding->device),
			say_time(finding->latency_ns).text,
			say_time(load_means(&search->quiet.loads[search->class]).latency_ns).text);
	finding_show_intervals(finding, search->inquiry->analysis);
	spike_explain(search->inquiry, finding, episode, &search->quiet, search->class);
	return 0;
}

static int find_episodes(const struct search *search)
{
	const struct phases *phases = search->inquiry->phases;
	struct phase episode = { 0 };

	for (size_t i = 0; i < phases->count; i++) {
		const struct phase *phase = &phases->list[i];

		if (!is_raised(search, phase))
			continue;
		if (phase->start_ns - episode.end_ns > MAX_LULL_NS) {
			if (report(search, &episode))
				return -ENOMEM;
			episode = (struct phase){ 0 };
		}
		phase_add(&episode, phase);
	}
	return report(search, &episode);
}

static int find(struct inquiry *inquiry, void *notes)
{
	(void)notes;
	for (int class = 0; class <= CLASS_BACKGROUND; class ++) {
		struct search search = { inquiry, class, phases_quiet(inquiry->phases, class) };
		struct load quiet = load_means(&search.quiet.loads[class]);

		search.quiet_ns = felt_latency(class, quiet.latency_ns, quiet.service_ns);
		if (quiet.count && find_episodes(&search))
			return -ENOMEM;
	}
	return 0;
}

const struct finding_kind latency_spike_kind = {
	.name = "latency-spike",
	.about_time = true,
	.comes_in_episodes = true,
	.find = find,
};
