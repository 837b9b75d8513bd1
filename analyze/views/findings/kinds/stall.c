/* The device completed nothing though it had work, or a request took far longer than its peers. */
#include "analyze/views/findings/evidence/pace.h"
#include "analyze/views/findings/kind.h"

#define MAX_STALLS 16
/* Signs of loss come when recording resumes, which is a little after a false stall has ended. */
#define DOUBT_REACH_NS (100 * NS_PER_MS)

/* Stalled requests that overlap in time. */
struct stall {
	struct occurrences stalled;
	uint64_t unfinished;
	uint64_t held;        /* those that were in the device while it was silent */
	struct request worst; /* its parts are gone */
	int64_t worst_ns, peers_ns;
	int64_t silence_ns; /* the longest */
	bool silent_to_the_end;
	bool behind_discard;
	bool doubted;
};

struct stall_notes {
	struct stall latest;
	struct stall longest[MAX_STALLS];
	size_t count;
	uint64_t unlisted;
	int64_t last_doubt_ns; /* 0 if there was none */
};

/* A requeue is the kernel's own word that it waited in vain. */
static bool is_credible(const struct stall *stall)
{
	return !stall->doubted || stall->worst.requeues ||
	       (stall->worst_ns >= BEYOND_DOUBT_NS && !stall->unfinished);
}

static void close_latest(struct stall_notes *notes)
{
	struct stall *shortest = notes->longest;

	if (!notes->latest.stalled.count || !is_credible(&notes->latest))
		return;
	if (notes->count < MAX_STALLS) {
		notes->longest[notes->count++] = notes->latest;
		return;
	}
	for (size_t i = 1; i < MAX_STALLS; i++)
		if (notes->longest[i].worst_ns < shortest->worst_ns)
			shortest = &notes->longest[i];
	if (shortest->worst_ns < notes->latest.worst_ns)
		*shortest = notes->latest;
	notes->unlisted++;
}

static bool was_held_by_device(const struct sighting *sighting)
{
	int64_t issued_ns = sighting->request->issued_ns;

	return issued_ns != TIME_ABSENT &&
	       issued_ns < (sighting->silence_start_ns + sighting->silence_end_ns) / 2;
}

static void add_request(struct stall *stall, const struct sighting *sighting)
{
	bool unfinished = sighting->traits & TRAIT_UNFINISHED;

	occurrences_add(&stall->stalled, sighting->request);
	stall->unfinished += unfinished;
	if (sighting->traits & TRAIT_SILENCED) {
		stall->silence_ns = MAX(stall->silence_ns,
					sighting->silence_end_ns - sighting->silence_start_ns);
		stall->silent_to_the_end |= unfinished;
		stall->behind_discard |= sighting->behind_discard;
		stall->held += was_held_by_device(sighting);
	}
	if (sighting->stalled_ns > stall->worst_ns) {
		stall->worst = *sighting->request;
		stall->worst_ns = sighting->stalled_ns;
		stall->peers_ns = sighting->peers_ns;
	}
}

static void cast_doubt(struct stall *stall, const struct occurrences *doubts)
{
	stall->doubted |= doubts->start_ns <= stall->stalled.end_ns + DOUBT_REACH_NS &&
			  doubts->end_ns >= stall->stalled.start_ns;
}

static void observe(void *arg, const struct sighting *sighting)
{
	struct stall_notes *notes = arg;
	struct stall *latest = &notes->latest;

	if (sighting->traits & TRAIT_DOUBT) {
		notes->last_doubt_ns = MAX(notes->last_doubt_ns, sighting->doubts.end_ns);
		cast_doubt(latest, &sighting->doubts);
		for (size_t i = 0; i < notes->count; i++)
			cast_doubt(&notes->longest[i], &sighting->doubts);
		return;
	}
	/* One that hangs while the device goes on is for the kind `unfinished`. */
	if (sighting->traits & TRAIT_UNFINISHED && !(sighting->traits & TRAIT_SILENCED))
		return;
	if (request_began(sighting->request) > latest->stalled.end_ns) {
		close_latest(notes);
		*latest = (struct stall){ 0 };
	}
	add_request(latest, sighting);
	latest->doubted |= notes->last_doubt_ns > latest->stalled.start_ns;
}

static enum seat find_seat(const struct request *request)
{
	if (request->outcome == OUTCOME_UNFINISHED)
		return SEAT_NOWHERE_YET;
	if (request->flush_ns > MAX(request->queue_ns, request->service_ns) ||
	    request->op == OP_FLUSH)
		return SEAT_FLUSH;
	if (request->queue_ns > request->service_ns)
		return SEAT_QUEUE;
	return request->service_ns != TIME_ABSENT ? SEAT_DEVICE : SEAT_UNKNOWN;
}

static bool is_silence(const struct stall *stall)
{
	return stall->silence_ns >= stall->worst_ns / 2;
}

static void summarize(struct finding *finding, const struct stall *stall)
{
	const char *title = device_title(finding->device);
	const struct request *worst = &stall->worst;
	struct label took = format_duration(request_waited(worst));

	if (stall->silent_to_the_end)
		finding_summary(finding,
				"%s completed nothing in the last %s of the trace, with %s "
				"outstanding.",
				title, format_duration(stall->silence_ns).text,
				say_count(stall->unfinished, "request").text);
	else if (is_silence(stall))
		finding_summary(finding, "%s completed nothing for %s, which held up %s.", title,
				format_duration(stall->silence_ns).text,
				say_count(stall->stalled.count, "request").text);
	else if (stall->stalled.count == 1)
		finding_summary(finding, "One %s on %s took %s while other requests completed.",
				request_noun(worst), title, took.text);
	else
		finding_summary(finding, "%s on %s took far longer than usual, up to %s.",
				say_count(stall->stalled.count, "request").text, title, took.text);
}

static void tell_of_worst(struct finding *finding, const struct stall *stall)
{
	const struct request *worst = &stall->worst;
	const char *lead = stall->stalled.count > 1 ? "The worst was" : "It was";
	struct phrase what = say_request(worst);
	struct label took = format_duration(request_waited(worst));

	if (finding->seat == SEAT_NOWHERE_YET)
		finding_evidence(finding, "%s %s, still %s after %s.", lead, what.text,
				 request_whereabouts(worst), took.text);
	else if (finding->seat == SEAT_UNKNOWN || !op_has_bios(worst->op))
		finding_evidence(finding, "%s %s, which took %s.", lead, what.text, took.text);
	else
		finding_evidence(finding, "%s %s, which spent %s %s.", lead, what.text,
				 format_duration(MAX(worst->flush_ns,
						     MAX(worst->queue_ns, worst->service_ns)))
					 .text,
				 finding->seat == SEAT_QUEUE   ? "in the queue"
				 : finding->seat == SEAT_FLUSH ? "waiting for a cache flush"
							       : "in the device");
	if (stall->peers_ns)
		finding_evidence(finding, "Just before, such requests took %s.",
				 format_duration(stall->peers_ns).text);
}

static const char *advise(const struct inquiry *inquiry, const struct finding *finding,
			  const struct stall *stall)
{
	if (stall->behind_discard && !stall->held)
		return "Some devices serve nothing else during a discard. Run fstrim at a quiet "
		       "time, mount without `discard`, or lower queue/discard_max_bytes.";
	if (finding->seat == SEAT_QUEUE && !is_silence(stall))
		return "The device served others meanwhile. Look at the I/O scheduler, I/O "
		       "priorities and cgroup limits (io.max, io.latency).";
	if (finding->seat == SEAT_QUEUE && !stall->held)
		return "The kernel held the I/O back. Look for a cgroup limit (io.max), a frozen "
		       "or suspended queue, or error recovery in the kernel log.";
	if (finding->seat == SEAT_FLUSH)
		return "The device was slow to empty its write cache. Look for a burst of writes "
		       "just before, and check the state of the cache and its battery.";
	if (finding->seat == SEAT_UNKNOWN)
		return inquiry_advice_without_service(inquiry);
	return "Read the kernel log for timeouts and resets at this time, and check the device's "
	       "health (smartctl) and its path. On a virtual machine, ask what the host was doing.";
}

static bool none_completed(const struct stall *stall)
{
	return stall->unfinished == stall->stalled.count;
}

/*
 * One lost event can make each later request for that sector end with the next one's events. And a
 * loss that runs to the trace's end leaves no sign of itself, but looks like a hang.
 */
static bool may_come_from_loss(const struct inquiry *inquiry, const struct stall *stall)
{
	return inquiry_lost_events(inquiry) && (!is_silence(stall) || none_completed(stall)) &&
	       !stall->worst.requeues && stall->worst_ns < BEYOND_DOUBT_NS;
}

static enum severity judge(const struct inquiry *inquiry, const struct stall *stall)
{
	if (may_come_from_loss(inquiry, stall) ||
	    (none_completed(stall) && stall->worst_ns < HANG_MIN_NS))
		return SEVERITY_INFO;
	if (stall->worst_ns >= STALL_CRITICAL_NS && !stall->doubted)
		return SEVERITY_CRITICAL;
	return stall->worst_ns >= STALL_WARNING_NS ? SEVERITY_WARNING : SEVERITY_INFO;
}

static int report(struct inquiry *inquiry, const struct stall *stall, uint64_t unlisted)
{
	struct finding *finding = inquiry_add(inquiry, judge(inquiry, stall),
					      stall->stalled.start_ns, stall->stalled.end_ns);

	if (!finding)
		return -ENOMEM;
	finding->latency_ns = stall->worst_ns;
	finding->silence_ns = stall->silence_ns;
	finding->seat = find_seat(&stall->worst);
	finding->unlisted = unlisted;
	summarize(finding, stall);
	tell_of_worst(finding, stall);
	if (stall->behind_discard)
		finding_evidence(finding, "A discard was in the device during the silence.");
	if (stall->held && finding->seat == SEAT_QUEUE)
		finding_evidence(finding, "The device was holding %s while it was silent.",
				 say_count(stall->held, "request").text);
	if (stall->worst.requeues && finding->seat == SEAT_DEVICE)
		finding_evidence(finding, "The kernel took it back and sent it again, as it does "
					  "after a timeout or a reset.");
	if (stall->doubted || may_come_from_loss(inquiry, stall))
		finding_evidence(finding,
				 "The capture lost events, and that alone may explain this.");
	finding_advice(finding, advise(inquiry, finding, stall));
	finding_show_request(finding, inquiry->analysis, stall->worst.id);
	return 0;
}

static int find(struct inquiry *inquiry, void *arg)
{
	struct stall_notes *notes = arg;

	/* With no C at all, a mask may have left them out. */
	if (!device_saw(inquiry->device, EVENT_COMPLETE))
		return 0;
	close_latest(notes);
	for (size_t i = 0; i < notes->count; i++) {
		const struct stall *stall = &notes->longest[i];

		if (!is_credible(stall) ||
		    (stall->unfinished && inquiry_excuse_for_unfinished(inquiry)))
			continue;
		if (report(inquiry, stall, notes->unlisted))
			return -ENOMEM;
	}
	return 0;
}

const struct finding_kind stall_kind = {
	.name = "stall",
	.about_time = true,
	.comes_in_episodes = true,
	.traits = TRAITS_STALLED | TRAIT_DOUBT,
	.notes_bytes = sizeof(struct stall_notes),
	.observe = observe,
	.find = find,
};
