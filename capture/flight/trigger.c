#include "capture/flight/trigger.h"

#include <stdio.h>
#include <stdlib.h>

#include "analyze/track/block/tracker.h"
#include "base/units.h"

#define MAX_IN_FLIGHT (1 << 16)
/* The tracker remembers every pid, and a week of them would add up. */
#define PID_MASK 0x3fff

struct trigger {
	struct trigger_options options;
	struct tracker *tracker;
	struct warnings warnings;
	struct incident incident;
	uint64_t since_ns;
};

static const char *device_name(const struct trigger *trigger, const struct device *device)
{
	const struct target *target = targets_find(trigger->options.targets, device->number);

	return target ? target->name : device->label;
}

static bool is_news(const struct trigger *trigger, int64_t time_ns)
{
	return !trigger->incident.reason &&
	       tracker_totals(trigger->tracker)->zero_ns + time_ns > trigger->since_ns;
}

static void fire(struct trigger *trigger, const char *reason, int64_t time_ns,
		 const struct request *request, const char *verb, const char *detail)
{
	struct incident *incident = &trigger->incident;

	incident->reason = reason;
	incident->time_ns = tracker_totals(trigger->tracker)->zero_ns + time_ns;
	snprintf(incident->description, sizeof(incident->description), "a %s on %s %s %s",
		 op_names[request->op], device_name(trigger, request->device), verb, detail);
}

/* Passthrough commands are left alone: probes fail routinely, and some rightly take seconds. */
static void check_latency(struct trigger *trigger, const struct request *request, int64_t now_ns,
			  const char *verb)
{
	int64_t limit_ns = trigger->options.latency_ns;
	int64_t began_ns =
		request->queued_ns != TIME_ABSENT ? request->queued_ns : request->first_event_ns;

	if (limit_ns && request->op != OP_PASSTHROUGH && now_ns - began_ns >= limit_ns &&
	    is_news(trigger, began_ns + limit_ns))
		fire(trigger, "latency", began_ns + limit_ns, request, verb,
		     format_duration(now_ns - began_ns).text);
}

static int request_ended(void *arg, const struct request *request)
{
	struct trigger *trigger = arg;

	if (request->outcome == OUTCOME_COMPLETED)
		check_latency(trigger, request, request->ended_ns, "took");
	/* EAGAIN only tells a submitter that would not wait to try again. */
	if (trigger->options.on_error && request->error && request->error != -EAGAIN &&
	    request->op != OP_PASSTHROUGH && is_news(trigger, request->ended_ns))
		fire(trigger, "error", request->ended_ns, request,
		     "failed:", strerror(-request->error));
	return 0;
}

struct trigger *trigger_create(const struct trigger_options *options)
{
	struct trigger *trigger = calloc(1, sizeof(*trigger));

	if (!trigger)
		return NULL;
	trigger->options = *options;
	trigger->tracker =
		tracker_create(&(struct tracker_options){ &trigger->warnings, MAX_IN_FLIGHT });
	if (trigger->tracker &&
	    !tracker_listen(trigger->tracker,
			    &(struct tracker_listener){ trigger, .request_ended = request_ended }))
		return trigger;
	trigger_free(trigger);
	return NULL;
}

void trigger_free(struct trigger *trigger)
{
	if (trigger)
		tracker_free(trigger->tracker);
	free(trigger);
}

int trigger_feed(struct trigger *trigger, const struct event *event, struct error *error)
{
	struct event anonymous = *event;

	if (event->kind == EVENT_PROCESS)
		return 0;
	anonymous.pid &= PID_MASK;
	return tracker_feed(trigger->tracker, &anonymous, 1, error);
}

void trigger_advance(struct trigger *trigger, uint64_t now_ns)
{
	const struct tracker *tracker = trigger->tracker;
	int64_t elapsed_ns = (int64_t)(now_ns - tracker_totals(tracker)->zero_ns);

	for (size_t i = 0; i < tracker_device_count(tracker); i++)
		for (const struct request *request = tracker_oldest(tracker_device(tracker, i));
		     request && !trigger->incident.reason; request = tracker_next_oldest(request))
			if (!tracker_suspects_lost(tracker, request))
				check_latency(trigger, request, elapsed_ns,
					      "is still waiting after");
}

const struct incident *trigger_incident(const struct trigger *trigger)
{
	return &trigger->incident;
}

void trigger_arm(struct trigger *trigger, uint64_t since_ns)
{
	trigger->incident.reason = NULL;
	trigger->since_ns = since_ns;
}
