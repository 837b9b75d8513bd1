#include "analyze/views/findings/causes/spike.h"

#include <math.h>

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
	enum seat seat;
} causes[] = {
	[CAUSE_FLUSH] = { "flush", "Cache flushes became slower.",
			  "Look for a burst of writes that filled the device's cache.",
			  SEAT_FLUSH },
	[CAUSE_DEVICE] = { "device",
			   "The device itself seems to have slowed: it was given no more to do.",
			   "Look beneath the kernel: garbage collection, a rebuild, a spent burst "
			   "allowance, other users of the same storage, or failing media.",
			   SEAT_DEVICE },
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

static struct profile profile_of(const struct phase *phase, enum io_class class)
{
	struct load all = phase_total(phase);

	return (struct profile){
		.own = load_means(&phase->loads[class]),
		.all = load_means(&all),
		.rate = phase_rate(phase, all.count),
		.outstanding = phase_outstanding(phase),
		.reads = phase->loads[CLASS_READ].count / all.count,
		.discards = phase->loads[CLASS_DISCARD].count / all.count,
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

/* A slower device fills up, but then it also gets less done. */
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

static void tell_of_times(struct finding *finding, const struct load *now,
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

static void tell_of_load(struct finding *finding, const struct profile *now,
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

void spike_explain(const struct inquiry *inquiry, struct finding *finding, const struct phase *slow,
		   const struct phase *quiet, enum io_class class)
{
	struct profile now = profile_of(slow, class), before = profile_of(quiet, class);
	bool partial = inquiry_is_partial(inquiry);
	enum cause cause = find_cause(&now, &before, partial);

	finding->seat = causes[cause].seat;
	finding->program = phase_main_program(slow);
	finding_evidence(finding, "%s", causes[cause].reading);
	tell_of_times(finding, &now.own, &before.own);
	tell_of_load(finding, &now, &before);
	if (finding->program && finding->program != phase_main_program(quiet))
		finding_evidence(finding, "Unlike in quiet times, %s moved most of the data.",
				 program_title(finding->program).text);
	if (partial)
		finding_evidence(
			finding,
			"These figures leave out the I/O that the filter does not select.");
	finding_advice(finding, causes[cause].advice ?: inquiry_advice_without_service(inquiry));
	finding_set(finding, "cause", json_string(causes[cause].name));
}
