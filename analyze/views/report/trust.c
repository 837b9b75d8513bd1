/* Says how far the report can be trusted, and what the recorded events cannot show. */
#include <string.h>

#include "analyze/losses.h"
#include "analyze/views/reading.h"
#include "analyze/views/report/sections.h"
#include "base/units.h"

/* Trust is low if more than this share of all I/O was lost or unmatched. */
#define MAX_LOST_SHARE 0.01

struct loss_totals {
	uint64_t seen;
	uint64_t unfinished, lost, orphans;
	size_t limited_devices;
	uint64_t events_lost;
	/* These two cover the disks whose trace has fewer requests than the kernel counted. */
	uint64_t traced, counted;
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

/* Every figure of such a device is still known, so this does not lower trust. */
static const char *find_slight_limit(const json_t *device)
{
	if (tree_integer(tree_at(device, "events"), "Q") <= 0 || report_device_saw(device, "G"))
		return NULL;
	return "No allocations (G) were recorded: time spent waiting for a tag, or held by "
	       "writeback throttling or iocost, cannot be told from time in the scheduler.";
}

static uint64_t sum_requests(const json_t *counters, bool with_flushes)
{
	return MAX(tree_integer(counters, "reads"), 0) + MAX(tree_integer(counters, "writes"), 0) +
	       MAX(tree_integer(counters, "discards"), 0) +
	       (with_flushes ? MAX(tree_integer(counters, "flushes"), 0) : 0);
}

static void add_shortfall(struct loss_totals *sums, const json_t *device)
{
	const json_t *kernel = tree_at(device, "reconciliation.kernel");
	const char *status = tree_string(device, "reconciliation.status");
	bool with_flushes = tree_find(kernel, "flushes");
	uint64_t traced = sum_requests(tree_at(device, "counters"), with_flushes);
	uint64_t counted = sum_requests(kernel, with_flushes);

	if (status && !strcmp(status, "differs") && traced < counted &&
	    report_device_saw(device, "D")) {
		sums->traced += traced;
		sums->counted += counted;
	}
}

static int add_device(struct loss_totals *sums, json_t *device)
{
	const char *limit = find_limit(device);

	sums->seen += tree_integer(device, "requests.seen");
	sums->unfinished += tree_integer(device, "requests.unfinished");
	sums->lost += tree_integer(device, "requests.lost");
	sums->orphans += tree_integer(device, "orphans") - tree_integer(device, "orphans_at_start");
	add_shortfall(sums, device);
	sums->limited_devices += limit && !tree_is_true(device, "bio_based");
	return tree_put(device, "limits", name_json(limit ?: find_slight_limit(device)));
}

static json_t *trust(const char *level, json_t *summary)
{
	return json_pack("{ss so}", "level", level, "summary", summary);
}

static json_t *judge_loss(const struct loss_totals *sums, const struct trace_totals *totals)
{
	bool is_low = sums->lost + sums->orphans > MAX_LOST_SHARE * sums->seen ||
		      sums->events_lost > MAX_LOST_SHARE * totals->events ||
		      sums->counted - sums->traced > MAX_LOST_SHARE * sums->counted;
	const char *level = is_low ? "low" : "partial";

	if (sums->counted)
		return trust(level,
			     json_sprintf("the trace lacks at least %s of the %s requests that "
					  "the kernel counted, so counts are too low.",
					  format_count(sums->counted - sums->traced).text,
					  format_count(sums->counted).text));
	if (sums->events_lost)
		return trust(
			level,
			json_sprintf("the capture lost at least %s events, so counts are too low.",
				     format_count(sums->events_lost).text));
	if (!sums->lost && !sums->orphans)
		return trust("partial", json_string("events are missing or were filtered out, so "
						    "counts may be too low."));
	/* A request that lost all its events leaves no sign, so the share lost is unknown. */
	return trust(
		level,
		json_sprintf("events are missing, so counts are too low (at least %s requests "
			     "lost and %s orphans; whole requests can go missing without a sign).",
			     format_count(sums->lost).text, format_count(sums->orphans).text));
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
	if (warnings_have(warnings, "event-loss") || sums->counted || sums->events_lost)
		return judge_loss(sums, totals);
	if (warnings_have(warnings, "cut-short"))
		return trust(
			"partial",
			json_string("the capture was cut short, so its last events are missing."));
	if (warnings_have(warnings, "untraced-completions"))
		return trust("partial", json_string("a driver traces no completion for some kinds "
						    "of I/O, so counts are too low."));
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
	struct loss_totals sums = { .events_lost = MAX(document->info->totals->events_lost,
						       losses_in_meta(document->info->meta)) };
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
