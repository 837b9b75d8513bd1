/* How far the report can be trusted: its warnings, and what the recorded events cannot show. */
#include <string.h>

#include "analyze/views/report/reading.h"
#include "analyze/views/report/sections.h"
#include "base/units.h"

/* The share of all I/O that may be lost or unmatched before the figures are called rough. */
#define TOLERABLE_LOSS 0.01

struct account {
	uint64_t followed; /* requests seen */
	uint64_t unfinished, lost, orphans;
	size_t limited_devices;
};

/* What cannot be known of the device, or NULL if it has the events that its kind of device has. */
static const char *find_limit(const json_t *device)
{
	bool queues = report_device_saw(device, "Q"), issues = report_device_saw(device, "D");

	if (!report_device_saw(device, "C"))
		return "No completions (C) were recorded: sizes and seeks are known, but not "
		       "latency, depth, errors or what finished.";
	if (!queues && !issues)
		return "Only completions (C) were recorded: counts, sizes and errors are known, "
		       "but not latency, depth, merges or processes.";
	if (!queues)
		return "No submissions (Q) were recorded: service time is known, but not queue "
		       "time, total time or processes.";
	if (issues)
		return NULL;
	if (json_is_true(json_at(device, "bio_based")))
		return "It is bio-based, as dm and md are, and has no queue of its own: only total "
		       "time is known.";
	return "No issues (D) were recorded: total time is known, but not its split into queue and "
	       "device.";
}

static int add_device(struct account *account, json_t *device)
{
	const char *limit = find_limit(device);

	account->followed += json_integer_at(device, "requests.seen");
	account->unfinished += json_integer_at(device, "requests.unfinished");
	account->lost += json_integer_at(device, "requests.lost");
	account->orphans +=
		json_integer_at(device, "orphans") - json_integer_at(device, "orphans_at_start");
	account->limited_devices += limit && !json_is_true(json_at(device, "bio_based"));
	return json_put(device, "limits", json_name(limit));
}

static json_t *trust(const char *level, json_t *summary)
{
	return json_pack("{ss so}", "level", level, "summary", summary);
}

static json_t *judge_loss(const struct account *account, const struct trace_totals *totals)
{
	bool rough = account->lost + account->orphans > TOLERABLE_LOSS * account->followed ||
		     totals->events_lost > TOLERABLE_LOSS * totals->events;

	if (totals->events_lost)
		return trust(rough ? "low" : "partial",
			     json_sprintf("the capture lost %s events, so counts are too low.",
					  format_count(totals->events_lost).text));
	if (!account->lost && !account->orphans)
		return trust("partial", json_string("events are missing or were filtered out, so "
						    "counts may be too low."));
	return trust(rough ? "low" : "partial",
		     json_sprintf("events are missing, so counts are too low (%s of %s requests "
				  "lost, %s orphans).",
				  format_count(account->lost).text,
				  format_count(account->followed).text,
				  format_count(account->orphans).text));
}

/* A faulty side file, or a filter that matches nothing, loses no I/O. */
static const struct warning *find_warning_about_events(const struct warnings *warnings)
{
	for (size_t i = 0; i < warnings->count; i++) {
		const char *kind = warnings->list[i].kind;

		if (strncmp(kind, "context-", strlen("context-")) != 0 &&
		    strcmp(kind, "no-match") != 0)
			return &warnings->list[i];
	}
	return NULL;
}

static json_t *judge(const struct account *account, const struct analysis *analysis)
{
	const struct trace_totals *totals = tracker_totals(analysis->tracker);
	const struct warnings *warnings = &analysis->warnings;
	const struct warning *warning = find_warning_about_events(warnings);

	if (!totals->events)
		return trust("low", json_string("the trace holds no events."));
	if (warnings_have(warnings, "event-loss"))
		return judge_loss(account, totals);
	if (warning)
		return trust("partial",
			     json_sprintf("there is a warning (%s), so the figures may be off.",
					  warning->kind));
	if (account->limited_devices)
		return trust("partial",
			     json_string("only some kinds of event were recorded, so some "
					 "figures are unknown."));
	if (account->unfinished)
		return trust("full",
			     json_sprintf("no sign of lost events; requests still in flight "
					  "at the end: %s.",
					  format_count(account->unfinished).text));
	return trust("full", json_string("no sign of lost events, and every request completed."));
}

static int describe_trust(void *state, struct report_document *document)
{
	struct account account = { 0 };
	json_t *device;
	size_t i;

	(void)state;
	json_array_foreach(json_at(document->root, "devices"), i, device)
		if (add_device(&account, device))
			return -ENOMEM;
	return json_put(document->root, "trust", judge(&account, document->analysis)) |
	       json_put(document->root, "warnings", json_warnings(&document->analysis->warnings));
}

const struct report_section trust_section = { .describe = describe_trust };
