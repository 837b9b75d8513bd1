/* Pairs the devices of two reports, and gathers what is said of each pair into one document. */
#include "analyze/diff/diff.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "analyze/diff/pair.h"
#include "analyze/stats/figures.h"
#include "base/text.h"

/* Below this, the p99 rests on fewer than ten requests. */
#define FEW_SAMPLES 1000

const char *const side_names[SIDES] = { "before", "after" };

struct diff {
	const struct diff_options *options;
	json_t *unpaired[SIDES];
	/* Each is NULL once memory has run out. */
	json_t *devices, *cautions, *regressions, *settings;
	json_t *verdict; /* borrowed from the device that changed most */
	double verdict_weight;
	struct pair sparsest; /* of those with few samples */
	size_t sparse_count;
	bool differs;
};

static json_t *copy_members(const json_t *object, const char *const *keys)
{
	json_t *copy = json_object();

	for (; *keys; keys++)
		json_add(&copy, *keys, json_incref(json_at(object, *keys)) ?: json_null());
	return copy;
}

static json_t *describe_setting(const json_t *value)
{
	if (json_is_integer(value))
		return json_sprintf("%" JSON_INTEGER_FORMAT, json_integer_value(value));
	return json_name(json_string_value(value));
}

/* A setting that only one side recorded is not known to differ. */
static json_t *compare_settings(json_t *before, const json_t *after)
{
	json_t *rows = json_array(), *old;
	const char *name;

	json_object_foreach(before, name, old) {
		const json_t *new = json_object_get(after, name);

		if ((json_is_integer(new) || json_is_string(new)) &&
		    json_typeof(old) == json_typeof(new) && !json_equal(old, new))
			json_append(&rows, json_pack("{ss so so}", "name", name, "before",
						     describe_setting(old), "after",
						     describe_setting(new)));
	}
	return rows;
}

static json_t *compare_machines(json_t *const *reports)
{
	static const char *const keys[] = { "host", "kernel", "architecture", "cpus", NULL };
	json_t *before = copy_members(json_at(reports[BEFORE], "capture"), keys);
	json_t *rows = before ? compare_settings(before, json_at(reports[AFTER], "capture")) : NULL;

	json_decref(before);
	return rows;
}

static const char *find_span(const struct pair *pair)
{
	static const char *const spans[] = { "total", "service" };

	for (size_t i = 0; i < ARRAY_SIZE(spans); i++)
		if (pair_latency(pair, BEFORE, spans[i], "mean") >= 0 &&
		    pair_latency(pair, AFTER, spans[i], "mean") >= 0)
			return spans[i];
	return NULL;
}

static void name_pair(struct pair *pair)
{
	char titles[SIDES][48];

	for (int side = 0; side < SIDES; side++) {
		const char *title = report_device_title(pair->devices[side]);

		text_sanitize(titles[side], sizeof(titles[side]), title, strlen(title));
	}
	if (strcmp(titles[BEFORE], titles[AFTER]) != 0)
		snprintf(pair->title, sizeof(pair->title), "%s (was %s)", titles[AFTER],
			 titles[BEFORE]);
	else
		snprintf(pair->title, sizeof(pair->title), "%s", titles[AFTER]);
}

static double fewest_samples(const struct pair *pair)
{
	return fmin(pair_latency(pair, BEFORE, pair->span, "count"),
		    pair_latency(pair, AFTER, pair->span, "count"));
}

static void count_samples(struct diff *diff, const struct pair *pair)
{
	if (fewest_samples(pair) < FEW_SAMPLES &&
	    (!diff->sparse_count++ || fewest_samples(pair) < fewest_samples(&diff->sparsest)))
		diff->sparsest = *pair;
}

static void caution_if_few(struct diff *diff)
{
	const struct pair *pair = &diff->sparsest;

	if (!diff->sparse_count)
		return;
	json_append(
		&diff->cautions,
		json_sprintf(
			"Samples are few%s: %s requests before and %s after on %s. Small "
			"changes, and any in the tail, may be chance.",
			diff->sparse_count > 1 ? " on several devices" : "",
			format_figure("count", pair_latency(pair, BEFORE, pair->span, "count"))
				.text,
			format_figure("count", pair_latency(pair, AFTER, pair->span, "count")).text,
			pair->title));
}

static void review_figures(struct diff *diff, const struct pair *pair, const json_t *figures)
{
	const json_t *figure;
	size_t i;

	json_array_foreach(figures, i, figure) {
		diff->differs |= json_number_at(figure, "change") != 0;
		if (json_is_true(json_at(figure, "regression")))
			json_append(&diff->regressions,
				    json_sprintf("%s: %s: %s to %s (%s).", pair->title,
						 json_string_at(figure, "label"),
						 FIGURE("ns", figure, "before"),
						 FIGURE("ns", figure, "after"),
						 format_change(figure).text));
	}
}

/* A slowdown comes before a gain, and one with a known cause before one without. */
static int verdict_rank(const json_t *verdict)
{
	const char *direction = json_string_at(verdict, "direction");

	if (!direction || !strcmp(direction, "same"))
		return direction ? 1 : 0;
	return (strcmp(direction, "slower") ? 2 : 4) + !!json_at(verdict, "where");
}

/* Of equal rank, the device that gained or lost the most time speaks for the whole. */
static void offer_verdict(struct diff *diff, const struct pair *pair, json_t *verdict)
{
	double weight = -1;

	if (pair->span)
		weight = pair_latency(pair, AFTER, pair->span, "count") *
			 fabs(pair_latency(pair, AFTER, pair->span, "mean") -
			      pair_latency(pair, BEFORE, pair->span, "mean"));
	if (diff->verdict && verdict_rank(verdict) < verdict_rank(diff->verdict))
		return;
	if (!diff->verdict || verdict_rank(verdict) > verdict_rank(diff->verdict) ||
	    weight > diff->verdict_weight) {
		diff->verdict = verdict;
		diff->verdict_weight = weight;
	}
}

static json_t *describe_pair(const struct pair *pair, double fail_over)
{
	static const char *const kept[] = { "device", "name", "histograms_ns", NULL };
	const struct json_member members[] = {
		{ "title", json_string(pair->title) },
		{ "verdict", pair_judge(pair) },
		{ "settings", compare_settings(json_at(pair->devices[BEFORE], "settings"),
					       json_at(pair->devices[AFTER], "settings")) },
		{ "figures", pair_compare_figures(pair, fail_over) },
		{ "span", json_name(pair->span) },
		{ "before", copy_members(pair->devices[BEFORE], kept) },
		{ "after", copy_members(pair->devices[AFTER], kept) },
	};

	return json_object_of(members);
}

static void add_pair(struct diff *diff, size_t before, size_t after)
{
	struct pair pair = { { json_array_get(diff->unpaired[BEFORE], before),
			       json_array_get(diff->unpaired[AFTER], after) } };
	json_t *row;

	pair.span = find_span(&pair);
	name_pair(&pair);
	if (pair.span)
		count_samples(diff, &pair);
	row = describe_pair(&pair, diff->options->fail_over);
	review_figures(diff, &pair, json_at(row, "figures"));
	diff->differs |= json_array_size(json_at(row, "settings")) > 0;
	json_append(&diff->devices, row);
	if (diff->devices)
		offer_verdict(diff, &pair, json_at(row, "verdict"));
	json_array_remove(diff->unpaired[BEFORE], before);
	json_array_remove(diff->unpaired[AFTER], after);
}

static void pair_by(struct diff *diff, const char *key)
{
	for (size_t before = 0; before < json_array_size(diff->unpaired[BEFORE]);) {
		const json_t *wanted = json_at(json_array_get(diff->unpaired[BEFORE], before), key);
		size_t after = 0, count = json_array_size(diff->unpaired[AFTER]);

		while (after < count &&
		       !json_equal(wanted,
				   json_at(json_array_get(diff->unpaired[AFTER], after), key)))
			after++;
		if (after < count)
			add_pair(diff, before, after);
		else
			before++;
	}
}

/* Numbers change across a reboot more often than names do. One left on each side is a new disk. */
static void pair_devices(struct diff *diff)
{
	const json_t *device;
	size_t i;

	pair_by(diff, "name");
	pair_by(diff, "device");
	if (json_array_size(diff->unpaired[BEFORE]) == 1 &&
	    json_array_size(diff->unpaired[AFTER]) == 1)
		add_pair(diff, 0, 0);
	for (int side = 0; side < SIDES; side++) {
		json_array_foreach(diff->unpaired[side], i, device) {
			diff->differs = true;
			json_append(
				&diff->cautions,
				json_sprintf(
					"%s is only in the report from %s, and is not compared.",
					report_device_title(device), side_names[side]));
		}
	}
}

static void caution_about_reports(struct diff *diff)
{
	static const char *const filters[] = { "trace.filter.pids", "trace.filter.processes",
					       "trace.filter.ops" };
	json_t *const *reports = diff->options->reports;
	bool filtered_alike = true;

	for (int side = 0; side < SIDES; side++)
		if (json_array_size(json_at(reports[side], "warnings")))
			json_append(&diff->cautions,
				    json_sprintf("The trace from %s raised warnings, so its "
						 "figures may be off.",
						 side_names[side]));
	for (size_t i = 0; i < ARRAY_SIZE(filters); i++) {
		const json_t *before = json_at(reports[BEFORE], filters[i]);
		const json_t *after = json_at(reports[AFTER], filters[i]);

		filtered_alike &= !(json_array_size(before) + json_array_size(after)) ||
				  json_equal(before, after);
	}
	if (!filtered_alike)
		json_append(&diff->cautions,
			    json_string("The two reports were filtered differently."));
}

static bool is_serious(const json_t *finding)
{
	return json_string_at(finding, "kind") && json_string_at(finding, "summary") &&
	       strcmp(json_string_at(finding, "severity") ?: "info", "info") != 0;
}

static bool has_finding(const json_t *report, const json_t *kind)
{
	const json_t *finding;
	size_t i;

	json_array_foreach(json_at(report, "findings"), i, finding)
		if (is_serious(finding) && json_equal(json_at(finding, "kind"), kind))
			return true;
	return false;
}

static json_t *findings_only_in(const json_t *report, const json_t *other)
{
	json_t *rows = json_array(), *finding;
	size_t i;

	json_array_foreach(json_at(report, "findings"), i, finding)
		if (is_serious(finding) && !has_finding(other, json_at(finding, "kind")))
			json_append(&rows, json_incref(finding));
	return rows;
}

/* A kind is printed as it is, and that of a saved report may be anything. */
static const char *kind_of(const json_t *warning)
{
	const char *kind = json_string_at(warning, "kind");

	return kind && !kind[strspn(kind, "abcdefghijklmnopqrstuvwxyz-")] ? kind : "unknown";
}

static json_t *gather_warnings(json_t *const *reports)
{
	json_t *rows = json_array();
	const json_t *warning;
	size_t i;

	for (int side = 0; side < SIDES; side++)
		json_array_foreach(json_at(reports[side], "warnings"), i, warning)
			json_append(&rows, json_pack("{ss so}", "kind", kind_of(warning), "message",
						     json_sprintf("%s: %s", side_names[side],
								  json_string_at(warning, "message")
									  ?: "")));
	return rows;
}

static json_t *describe_side(const struct diff_options *options, enum side side)
{
	static const char *const kept[] = { "trace", "trust", "findings", NULL };
	json_t *object = copy_members(options->reports[side], kept);

	json_add(&object, "source", json_typed(options->sources[side]));
	return object;
}

static bool is_identical(const struct diff *diff)
{
	return diff->devices && json_at(diff->verdict, "direction") && !diff->differs;
}

static json_t *describe_verdict(const struct diff *diff)
{
	json_t *verdict;

	if (!diff->verdict)
		return json_pack("{sn sn sn ss}", "device", "direction", "where", "summary",
				 "The two have no device in common to compare.");
	verdict = json_copy(diff->verdict);
	if (is_identical(diff))
		json_add(&verdict, "summary",
			 json_string("No difference: every figure is the same."));
	return verdict;
}

static json_t *describe_diff(const struct diff *diff)
{
	const struct diff_options *options = diff->options;
	json_t *const *reports = options->reports;
	const struct json_member members[] = {
		{ "schema", json_integer(DIFF_SCHEMA) },
		{ "verdict", diff->devices ? describe_verdict(diff) : NULL },
		{ "identical", json_boolean(is_identical(diff)) },
		{ "fail_over", json_ratio(options->fail_over, 1) },
		{ "regressions", diff->regressions },
		{ "cautions", diff->cautions },
		{ "warnings", gather_warnings(reports) },
		{ "findings",
		  json_pack("{so so}", "new", findings_only_in(reports[AFTER], reports[BEFORE]),
			    "gone", findings_only_in(reports[BEFORE], reports[AFTER])) },
		{ "settings", diff->settings },
		{ "before", describe_side(options, BEFORE) },
		{ "after", describe_side(options, AFTER) },
		{ "devices", diff->devices },
	};

	return json_object_of(members);
}

json_t *diff_build(const struct diff_options *options)
{
	struct diff diff = { .options = options,
			     .devices = json_array(),
			     .cautions = json_array(),
			     .regressions = json_array(),
			     .settings = compare_machines(options->reports) };

	for (int side = 0; side < SIDES; side++) {
		diff.unpaired[side] = json_copy(json_at(options->reports[side], "devices"));
		if (!diff.unpaired[side])
			json_append(&diff.cautions, NULL);
	}
	diff.differs = json_array_size(diff.settings) > 0;
	pair_devices(&diff);
	caution_if_few(&diff);
	caution_about_reports(&diff);
	for (int side = 0; side < SIDES; side++)
		json_decref(diff.unpaired[side]);
	return describe_diff(&diff);
}

bool diff_compares_latency(const json_t *diff)
{
	return json_at(diff, "verdict.direction");
}

void diff_list_warnings(const json_t *diff, struct warnings *warnings)
{
	const json_t *warning;
	size_t i;

	json_array_foreach(json_at(diff, "warnings"), i, warning)
		warnings_add(warnings, json_string_at(warning, "kind"), "%s",
			     json_string_at(warning, "message"));
}
