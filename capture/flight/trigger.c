#include "capture/flight/trigger.h"

#include <stdio.h>
#include <stdlib.h>

#include "analyze/track/dispatcher.h"

#define MAX_IN_FLIGHT (1 << 16)
#define PID_MASK 0x3fff

struct trigger {
	struct trigger_options options;
	struct dispatcher *dispatcher;
	struct warnings warnings;
	struct trouble trouble;
	uint64_t now_ns; /* of the snapshot that it wants, or 0 */
	bool sees_hang;
};

static uint64_t on_trace_clock(const struct trigger *trigger, int64_t time_ns)
{
	return dispatcher_totals(trigger->dispatcher)->zero_ns + time_ns;
}

static void describe(struct trigger *trigger, const struct request *request, const char *verb,
		     const char *detail)
{
	const struct target *target =
		targets_find(trigger->options.targets, request->device->number);

	snprintf(trigger->trouble.description, sizeof(trigger->trouble.description),
		 "a %s on %s %s %s", op_names[request->op],
		 target ? target->name : request->device->label, verb, detail);
}

/* Passthrough commands are left alone: probes fail routinely, and some rightly take seconds. */
static void check_latency(struct trigger *trigger, const struct request *request, uint64_t now_ns,
			  bool has_ended)
{
	uint64_t began_ns = on_trace_clock(trigger, request_start_ns(request));
	int64_t limit_ns = trigger->options.latency_ns;

	if (!limit_ns || request->op == OP_PASSTHROUGH || now_ns < began_ns + limit_ns)
		return;
	trigger->sees_hang = !has_ended;
	if (trouble_add_delay(&trigger->trouble, "latency", began_ns + limit_ns, now_ns, has_ended))
		describe(trigger, request, has_ended ? "took" : "is still waiting after",
			 format_duration((int64_t)(now_ns - began_ns)).text);
}

static int check_ended(void *arg, const struct request *request)
{
	struct trigger *trigger = arg;
	uint64_t ended_ns = on_trace_clock(trigger, request->ended_ns);

	if (trigger->options.metrics)
		metrics_add_ended(trigger->options.metrics, request);
	if (request->outcome == OUTCOME_COMPLETED)
		check_latency(trigger, request, ended_ns, true);
	/* EAGAIN only tells a submitter that would not wait to try again. */
	if (trigger->options.on_error && request->error && request->error != -EAGAIN &&
	    request->op != OP_PASSTHROUGH &&
	    trouble_add(&trigger->trouble, "error", ended_ns, ended_ns))
		describe(trigger, request, "failed:", strerror(-request->error));
	return 0;
}

static int check_in_flight(void *arg, const struct snapshot *snapshot)
{
	struct trigger *trigger = arg;

	for (size_t device = 0; device < snapshot->device_count; device++) {
		for (size_t i = 0; i < snapshot->devices[device].count; i++) {
			const struct request *request = &snapshot->devices[device].requests[i];
			uint64_t began_ns = on_trace_clock(trigger, request_start_ns(request));

			if (request->seems_lost)
				continue;
			check_latency(trigger, request, trigger->now_ns, false);
			if (trigger->options.metrics)
				metrics_add_in_flight(trigger->options.metrics, request,
						      (int64_t)(trigger->now_ns - began_ns));
		}
	}
	return 0;
}

static int consume(void *arg, const struct batch *batch)
{
	return batch_visit(batch, arg,
			   (struct record_handlers){ .request_ended = check_ended,
						     .in_flight = check_in_flight });
}

static int64_t snapshot_due_ns(const void *arg)
{
	return ((const struct trigger *)arg)->now_ns ? 0 : INT64_MAX;
}

struct trigger *trigger_create(const struct trigger_options *options)
{
	static const struct view_ops ops = { RECORD_BIT(REQUEST_ENDED), consume, snapshot_due_ns };
	struct trigger *trigger = calloc(1, sizeof(*trigger));

	if (!trigger)
		return NULL;
	trigger->options = *options;
	trigger->dispatcher = dispatcher_create(
		&(struct dispatcher_options){ &trigger->warnings, MAX_IN_FLIGHT });
	if (trigger->dispatcher && !dispatcher_add_view(trigger->dispatcher, &ops, trigger))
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

/* The dispatcher remembers every pid, and months of them would add up, so it sees few. */
int trigger_feed(struct trigger *trigger, const struct event *event, struct error *error)
{
	struct event anonymous = *event;

	if (event->kind == EVENT_PROCESS)
		return 0;
	anonymous.pid &= PID_MASK;
	return dispatcher_feed(trigger->dispatcher, &anonymous, 1, error);
}

int trigger_advance(struct trigger *trigger, uint64_t now_ns)
{
	int result;

	trigger->now_ns = now_ns;
	trigger->sees_hang = false;
	result = dispatcher_snapshot(trigger->dispatcher);
	trigger->now_ns = 0;
	return result;
}

struct trouble *trigger_trouble(struct trigger *trigger)
{
	return &trigger->trouble;
}

bool trigger_sees_hang(const struct trigger *trigger)
{
	return trigger->sees_hang;
}
