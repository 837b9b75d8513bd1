/* Pairs the devices of two reports, and gathers what is said of each pair into one document. */
#include "analyze/views/diff/diff.h"

#include <math.h>
#include <string.h>

#include "analyze/stats/figures.h"
#include "analyze/views/diff/cautions.h"
#include "analyze/views/diff/findings.h"
#include "analyze/views/diff/settings.h"

const char *const side_names[SIDES] = { "before", "after" };

struct diff {
	const struct diff_options *options;
	json_t *unpaired[SIDES];
	/* Each is NULL once memory has run out. */
	json_t *devices, *cautions, *regressions, *settings;
	json_t *verdict; /* borrowed from the device that changed most */
	double verdict_weight;
	struct sparse_pairs sparse;
	bool differs;
};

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

static void add_pair(struct diff *diff, size_t before, size_t after)
{
	struct pair pair = pair_make(json_array_get(diff->unpaired[BEFORE], before),
				     json_array_get(diff->unpaired[AFTER], after));
	json_t *row = pair_describe(&pair, diff->options->fail_over);

	sparse_pairs_note(&diff->sparse, &pair);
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

static json_t *describe_side(const struct diff_options *options, enum side side)
{
	static const char *const kept[] = { "trace", "trust", "findings", NULL };
	json_t *object = json_pick(options->reports[side], kept);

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
		{ "findings", compare_findings(reports[BEFORE], reports[AFTER]) },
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
	caution_if_few(&diff.cautions, &diff.sparse);
	caution_about_reports(&diff.cautions, options->reports);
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
