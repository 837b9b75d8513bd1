#include "capture/flight/trigger.h"

#include <stdio.h>
#include <stdlib.h>

#include "analyze/track/dispatcher.h"
#include "base/units.h"

#define MAX_IN_FLIGHT (1 << 16)
/* The dispatcher remembers every pid, and a week of them would add up. */
#define PID_MASK 0x3fff

struct trigger {
	struct trigger_options options;
	struct dispatcher *dispatcher;
	struct warnings warnings;
	struct incident incident;
	uint64_t since_ns;
	uint64_t advance_ns; /* trigger_advance()'s time, until its snapshot comes; otherwise 0 */
};

static const char *device_name(const struct trigger *trigger, const struct device *device)
{
	const struct target *target = targets_find(trigger->options.targets, device->number);

	return target ? target->name : device->label;
}

static bool is_new_incident(const struct trigger *trigger, int64_t time_ns)
{
	return !trigger->incident.reason &&
	       dispatcher_totals(trigger->dispatcher)->zero_ns + time_ns > trigger->since_ns;
}

static void fire(struct trigger *trigger, const char *reason, int64_t time_ns,
		 const struct request *request, const char *verb, const char *detail)
{
	struct incident *incident = &trigger->incident;

	incident->reason = reason;
	incident->time_ns = dispatcher_totals(trigger->dispatcher)->zero_ns + time_ns;
	snprintf(incident->description, sizeof(incident->description), "a %s on %s %s %s",
		 op_names[request->op], device_name(trigger, request->device), verb, detail);
}

/* Passthrough commands are left alone: probes fail routinely, and some rightly take seconds. */
static void check_latency(struct trigger *trigger, const struct request *request, int64_t now_ns,
			  const char *verb)
{
	int64_t limit_ns = trigger->options.latency_ns;
	int64_t began_ns = request_start_ns(request);

	if (limit_ns && request->op != OP_PASSTHROUGH && now_ns - began_ns >= limit_ns &&
	    is_new_incident(trigger, began_ns + limit_ns))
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
	    request->op != OP_PASSTHROUGH && is_new_incident(trigger, request->ended_ns))
		fire(trigger, "error", request->ended_ns, request,
		     "failed:", strerror(-request->error));
	return 0;
}

static int check_in_flight(void *arg, const struct snapshot *snapshot)
{
	struct trigger *trigger = arg;
	int64_t now_ns =
		(int64_t)(trigger->advance_ns - dispatcher_totals(trigger->dispatcher)->zero_ns);

	trigger->advance_ns = 0;
	for (size_t i = 0; i < snapshot->device_count; i++) {
		const struct device_snapshot *device = &snapshot->devices[i];

		for (size_t j = 0; j < device->count; j++)
			if (!device->requests[j].seems_lost)
				check_latency(trigger, &device->requests[j], now_ns,
					      "is still waiting after");
	}
	return 0;
}

static int consume(void *arg, const struct batch *batch)
{
	return batch_visit(batch, arg,
			   (struct record_handlers){ .request_ended = request_ended,
						     .in_flight = check_in_flight });
}

static int64_t snapshot_due_ns(const void *arg)
{
	return ((const struct trigger *)arg)->advance_ns ? 0 : INT64_MAX;
}

static const struct view_ops trigger_ops = { RECORD_BIT(REQUEST_ENDED), consume, snapshot_due_ns };

struct trigger *trigger_create(const struct trigger_options *options)
{
	struct trigger *trigger = calloc(1, sizeof(*trigger));

	if (!trigger)
		return NULL;
	trigger->options = *options;
	trigger->dispatcher = dispatcher_create(
		&(struct dispatcher_options){ &trigger->warnings, MAX_IN_FLIGHT });
	if (trigger->dispatcher && !dispatcher_add_view(trigger->dispatcher, &trigger_ops, trigger))
		return trigger;
	trigger_free(trigger);
	return NULL;
}

void trigger_free(struct trigger *trigger)
{
	if (trigger)
		dispatcher_free(trigger->dispatcher);
	free(trigger);
}

int trigger_feed(struct trigger *trigger, const struct event *event, struct error *error)
{
	struct event anonymous = *event;

	if (event->kind == EVENT_PROCESS)
		return 0;
	anonymous.pid &= PID_MASK;
	return dispatcher_feed(trigger->dispatcher, &anonymous, 1, error);
}

void trigger_advance(struct trigger *trigger, uint64_t now_ns)
{
	if (!trigger->options.latency_ns || trigger->incident.reason)
		return;
	trigger->advance_ns = now_ns;
	/* The dispatcher keeps a failure, so the next trigger_feed() reports it. */
	dispatcher_snapshot(trigger->dispatcher);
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
