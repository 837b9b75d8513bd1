/* A stretch of time in which one class of requests was much slower than in quiet times. */
#include <math.h>

#include "analyze/views/findings/finding.h"

#define MORE 1.5          /* a rate or a depth that grew by this factor has changed */
#define MUCH_MORE 2       /* the same for a size or a time */
#define SHARE_CHANGE 0.25 /* and for a share of the requests */

enum cause {
	CAUSE_FLUSH,
	CAUSE_DEVICE,
	CAUSE_LOAD,
	CAUSE_MIX,
	CAUSE_QUEUEING,
	CAUSE_UNKNOWN,
};

static const struct {
	const char *name, *reading, *advice;
	enum bottleneck bottleneck;
} causes[] = {
	[CAUSE_FLUSH] = { "flush", "Cache flushes became slower.",
			  "Look for a burst of writes that filled the device's cache.",
			  BOTTLENECK_FLUSH },
	[CAUSE_DEVICE] = { "device",
			   "The device itself seems to have slowed: it was given no more to do.",
			   "Look beneath the kernel: garbage collection, a rebuild, a spent burst "
			   "allowance, other users of the same storage, or failing media.",
			   BOTTLENECK_DEVICE },
	[CAUSE_LOAD] = { "load", "The load rose at the same time.",
			 "See which process added the load (`ioparse top` with the same "
			 "--start and --end), and limit or move it." },
	[CAUSE_MIX] = { "mix", "The mix of requests changed at the same time.",
			"See which process sent the different I/O (`ioparse top` with the same "
			"--start and --end), and limit or move it." },
	[CAUSE_QUEUEING] = { "queueing", "Requests piled up, though no more got done.",
			     "Either more was submitted at once, or a limit was reached: look at "
			     "the application's concurrency, cgroup limits and the volume's own." },
	[CAUSE_UNKNOWN] = { "unknown", "Neither the load nor the mix changed much." },
};

struct profile {
	struct load own, all; /* means of the class, and of every request */
	double rate, outstanding;
	double reads, discards; /* shares of the requests */
};

static struct profile profile_of(const struct segment *segment, enum io_class class)
{
	struct load all = segment_total(segment);

	return (struct profile){
		.own = load_means(&segment->loads[class]),
		.all = load_means(&all),
		.rate = segment_rate(segment, all.count),
		.outstanding = segment_outstanding(segment),
		.reads = segment->loads[CLASS_READ].count / all.count,
		.discards = segment->loads[CLASS_DISCARD].count / all.count,
	};
}

static bool ops_changed(const struct profile *now, const struct profile *before)
{
	return fabs(now->reads - before->reads) >= SHARE_CHANGE ||
	       now->discards - before->discards >= SHARE_CHANGE;
}

static bool turned_random(const struct profile *now, const struct profile *before)
{
	return before->all.sequential - now->all.sequential >= 2 * SHARE_CHANGE;
}

static bool mix_changed(const struct profile *now, const struct profile *before)
{
	return now->all.sectors > MUCH_MORE * before->all.sectors || ops_changed(now, before) ||
	       turned_random(now, before);
}

/* A slower device also gets a deeper queue, but unlike a busier one it completes fewer requests. */
static bool device_slowed(const struct profile *now, const struct profile *before, bool partial)
{
	return now->own.service_ns > MUCH_MORE * before->own.service_ns &&
	       (now->all.depth <= MORE * before->all.depth ||
		(!partial && now->rate * MORE <= before->rate));
}

static enum cause find_cause(const struct profile *now, const struct profile *before, bool partial)
{
	if (now->own.flush_ns - before->own.flush_ns >
	    (now->own.latency_ns - before->own.latency_ns) / 2)
		return CAUSE_FLUSH;
	if (!mix_changed(now, before) && device_slowed(now, before, partial))
		return CAUSE_DEVICE;
	if (now->rate >= MORE * before->rate)
		return CAUSE_LOAD;
	if (mix_changed(now, before))
		return CAUSE_MIX;
	return now->own.service_ns ? CAUSE_QUEUEING : CAUSE_UNKNOWN;
}

static void describe_times(struct finding *finding, const struct load *now,
			   const struct load *before)
{
	if (now->flush_ns)
		finding_evidence(
			finding, "The wait for flushes %s.",
			say_change(say_time(before->flush_ns), say_time(now->flush_ns)).text);
	else if (now->service_ns && now->queue_ns)
		finding_evidence(
			finding, "Time in the device %s, and time in the queue %s.",
			say_change(say_time(before->service_ns), say_time(now->service_ns)).text,
			say_change(say_time(before->queue_ns), say_time(now->queue_ns)).text);
}

static void describe_load(struct finding *finding, const struct profile *now,
			  const struct profile *before)
{
	finding_evidence(
		finding, "Requests %s a second, their size %s, and the number outstanding %s.",
		say_change(say_number(before->rate), say_number(now->rate)).text,
		say_change(say_size(before->all.sectors), say_size(now->all.sectors)).text,
		say_change(say_number(before->outstanding), say_number(now->outstanding)).text);
	if (ops_changed(now, before))
		finding_evidence(
			finding, "Reads %s of them, and discards %s.",
			say_change(say_share(before->reads, 1), say_share(now->reads, 1)).text,
			say_change(say_share(before->discards, 1), say_share(now->discards, 1))
				.text);
	if (turned_random(now, before))
		finding_evidence(finding, "Sequential ones %s.",
				 say_change(say_share(before->all.sequential, 1),
					    say_share(now->all.sequential, 1))
					 .text);
}

/* Sets the cause, bottleneck, evidence and advice. Both segments hold requests of the class. */
static void spike_explain(const struct finding_input *input, struct finding *finding,
			  const struct segment *slow, const struct segment *quiet,
			  enum io_class class)
{
	struct profile now = profile_of(slow, class), before = profile_of(quiet, class);
	bool partial = input_is_partial(input);
	enum cause cause = find_cause(&now, &before, partial);

	finding->bottleneck = causes[cause].bottleneck;
	finding->main_party = segment_main_party(slow);
	finding_evidence(finding, "%s", causes[cause].reading);
	describe_times(finding, &now.own, &before.own);
	describe_load(finding, &now, &before);
	if (finding->main_party && finding->main_party != segment_main_party(quiet))
		finding_evidence(finding, "Unlike in quiet times, %s moved most of the data.",
				 party_title(finding->main_party).text);
	if (partial)
		finding_evidence(
			finding,
			"These figures leave out the I/O that the filter does not select.");
	finding_advice(finding, causes[cause].advice ?: advice_without_service_time(input));
	finding_set(finding, "cause", json_string(causes[cause].name));
}

#define MIN_FACTOR 3
#define MIN_RISE_NS NS_PER_MS
#define MIN_LENGTH_NS (200 * NS_PER_MS)
#define MIN_REQUESTS 8
#define MAX_LULL_NS (100 * NS_PER_MS) /* a shorter one does not end an episode */
#define CRITICAL_NS NS_PER_S

struct search {
	struct finding_input *input;
	enum io_class class;
	struct segment quiet;
	double quiet_ns; /* felt */
};

static bool is_raised(const struct search *search, const struct segment *segment)
{
	double level_ns = load_level(&segment->loads[search->class], search->class);

	return level_ns >= MIN_FACTOR * search->quiet_ns &&
	       level_ns >= search->quiet_ns + MIN_RISE_NS;
}

static enum severity judge(const struct search *search, const struct segment *episode)
{
	const struct load *load = &episode->loads[search->class];
	double level_ns = load_level(load, search->class);

	if (!class_is_awaited(search->class) ||
	    is_fleeting(level_ns, load->sectors / load->count, episode->active_ns) ||
	    !slowdown_hurts(level_ns, search->quiet_ns, load->sectors / load->count))
		return SEVERITY_INFO;
	return level_ns >= CRITICAL_NS ? SEVERITY_CRITICAL : SEVERITY_WARNING;
}

static int report(const struct search *search, const struct segment *episode)
{
	const struct load *load = &episode->loads[search->class];
	struct finding *finding;

	if (episode->active_ns < MIN_LENGTH_NS || load->latency_ns < MIN_LENGTH_NS ||
	    load->count < MIN_REQUESTS || !is_raised(search, episode))
		return 0;
	finding = finding_add(search->input, judge(search, episode),
			      MAX(episode->start_ns, load->first_ns), episode->end_ns);
	if (!finding)
		return -ENOMEM;
	finding->latency_ns = load->latency_ns / load->count;
	finding->is_background = !class_is_awaited(search->class);
	finding_summary(finding, "For %s, %s on %s took %s on average, against %s in quiet times.",
			format_duration(finding->end_ns - finding->start_ns).text,
			class_plurals[search->class], device_title(finding->device),
			say_time(finding->latency_ns).text,
			say_time(load_means(&search->quiet.loads[search->class]).latency_ns).text);
	finding_show_intervals(finding, search->input->info);
	spike_explain(search->input, finding, episode, &search->quiet, search->class);
	finding_name_parties(finding, search->input);
	finding_describe_class_hold(finding, search->input, search->class);
	return 0;
}

static int find_episodes(const struct search *search)
{
	const struct segments *segments = search->input->segments;
	struct segment episode = { 0 };

	for (size_t i = 0; i < segments->count; i++) {
		const struct segment *segment = &segments->list[i];

		if (!is_raised(search, segment))
			continue;
		if (segment->start_ns - episode.end_ns > MAX_LULL_NS) {
			if (report(search, &episode))
				return -ENOMEM;
			episode = (struct segment){ 0 };
		}
		segment_add(&episode, segment);
	}
	return report(search, &episode);
}

static int find(struct finding_input *input, const void *state)
{
	(void)state;
	for (int class = 0; class <= CLASS_BACKGROUND; class ++) {
		struct search search = { input, class, segments_quiet(input->segments, class) };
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
