/* Says how far the report can be trusted, and what the recorded events cannot show. */
#include <string.h>

#include "analyze/views/reading.h"
#include "analyze/views/report/sections.h"
#include "base/units.h"

/* Trust is low if more than this share of all I/O was lost or unmatched. */
#define MAX_LOST_SHARE 0.01

struct loss_totals {
	uint64_t seen;
	uint64_t unfinished, lost, orphans;
	size_t limited_devices;
};

/* Returns what cannot be known of the device, or NULL if it has every kind of event. */
static const char *find_limit(const json_t *device)
{
	bool queues = report_device_saw(device, "Q"), issues = report_device_saw(device, "D");

	if (!report_device_saw(device, "C"))
		return "No completions (C) were recorded: sizes and seeks are known, but not "
		       "latency, depth, errors or what finished.";
	if (!queues && !issues)
		return "Only completions (C) were recorded: counts, sizes and errors are known, "
		       "but not latency, depth, merges or processes.";
	if (!queues &&
	    tree_find_string(json_array_get(tree_find(device, "processes"), 0), "process"))
		return "No submissions (Q) were recorded: service time is known, but not queue "
		       "time or total time.";
	if (!queues)
		return "No submissions (Q) were recorded: service time is known, but not queue "
		       "time, total time or processes.";
	if (issues)
		return NULL;
	if (tree_is_true(device, "bio_based"))
		return "It is bio-based, as dm and md are, and has no queue of its own: only total "
		       "time is known.";
	return "No issues (D) were recorded: total time is known, but not its split into queue and "
	       "device.";
}

static int add_device(struct loss_totals *sums, json_t *device)
{
	const char *limit = find_limit(device);

	sums->seen += tree_integer(device, "requests.seen");
	sums->unfinished += tree_integer(device, "requests.unfinished");
	sums->lost += tree_integer(device, "requests.lost");
	sums->orphans += tree_integer(device, "orphans") - tree_integer(device, "orphans_at_start");
	sums->limited_devices += limit && !tree_is_true(device, "bio_based");
	return tree_put(device, "limits", name_json(limit));
}

static json_t *trust(const char *level, json_t *summary)
{
	return json_pack("{ss so}", "level", level, "summary", summary);
}

static json_t *judge_loss(const struct loss_totals *sums, const struct trace_totals *totals)
{
	bool is_low = sums->lost + sums->orphans > MAX_LOST_SHARE * sums->seen ||
		      totals->events_lost > MAX_LOST_SHARE * totals->events;

	if (totals->events_lost)
		return trust(is_low ? "low" : "partial",
			     json_sprintf("the capture lost %s events, so counts are too low.",
					  format_count(totals->events_lost).text));
	if (!sums->lost && !sums->orphans)
		return trust("partial", json_string("events are missing or were filtered out, so "
						    "counts may be too low."));
	return trust(is_low ? "low" : "partial",
		     json_sprintf("events are missing, so counts are too low (%s of %s requests "
				  "lost, %s orphans).",
				  format_count(sums->lost).text, format_count(sums->seen).text,
				  format_count(sums->orphans).text));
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

static json_t *judge(const struct loss_totals *sums, const struct trace_totals *totals,
		     const struct warnings *warnings)
{
	const struct warning *warning = find_warning_about_events(warnings);

	if (!totals->events)
		return trust("low", json_string("the trace holds no events."));
	if (warnings_have(warnings, "event-loss"))
		return judge_loss(sums, totals);
	if (warnings_have(warnings, "no-times"))
		return trust(
			"low",
			json_string(
				"the input has no times, so rates, depth and stalls are unknown."));
	if (warning && !strcmp(warning->kind, "input-limits") &&
	    warning + 1 == warnings->list + warnings->count)
		return trust("partial", json_string("this kind of input cannot show everything; "
						    "the warning says what it lacks."));
	if (warning)
		return trust("partial",
			     json_sprintf("there is a warning (%s), so the figures may be off.",
					  warning->kind));
	if (sums->limited_devices)
		return trust("partial",
			     json_string("only some kinds of event were recorded, so some "
					 "figures are unknown."));
	if (sums->unfinished)
		return trust("full",
			     json_sprintf("no sign of lost events; requests still in flight "
					  "at the end: %s.",
					  format_count(sums->unfinished).text));
	return trust("full", json_string("no sign of lost events, and every request completed."));
}

static int describe_trust(const void *state, struct report_document *document)
{
	struct loss_totals sums = { 0 };
	json_t *device;
	size_t i;

	(void)state;
	json_array_foreach(tree_at(document->root, "devices"), i, device)
		if (add_device(&sums, device))
			return -ENOMEM;
	return tree_put(document->root, "trust",
			judge(&sums, document->info->totals, document->warnings)) |
	       tree_put(document->root, "warnings", warnings_json(document->warnings));
}

const struct section trust_section = { .describe = describe_trust };
