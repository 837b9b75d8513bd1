/* Pairs the devices of two reports, and gathers what is said of each pair into one document. */
#include <stdio.h>
#include <string.h>

#include "analyze/views/diff/pair.h"
#include "base/text.h"

/* With fewer samples, the p99 rests on fewer than ten requests. */
#define MIN_SAMPLES 1000

const char *const side_names[SIDES] = { "before", "after" };

/* These are the pairs that have few samples. */
struct sparse_pairs {
	size_t count;
	struct device_pair sparsest;
};

struct diff {
	const struct diff_options *options;
	json_t *unpaired[SIDES];
	/* Each is NULL once memory has run out. */
	json_t *devices, *cautions, *regressions, *settings;
	json_t *verdict; /* This is borrowed from the device that changed most. */
	double verdict_weight;
	struct sparse_pairs sparse;
	bool differs;
};

static json_t *describe_setting(const json_t *value)
{
	if (json_is_integer(value))
		return json_sprintf("%" JSON_INTEGER_FORMAT, json_integer_value(value));
	return name_json(json_string_value(value));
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
			tree_append(&rows, json_pack("{ss so so}", "name", name, "before",
						     describe_setting(old), "after",
						     describe_setting(new)));
	}
	return rows;
}

static json_t *compare_machines(json_t *const *reports)
{
	static const char *const keys[] = { "host", "kernel", "architecture", "cpus", NULL };
	json_t *before = tree_pick(tree_find(reports[BEFORE], "capture"), keys);
	json_t *rows =
		before ? compare_settings(before, tree_find(reports[AFTER], "capture")) : NULL;

	json_decref(before);
	return rows;
}

static bool is_serious(const json_t *finding)
{
	return tree_find_string(finding, "kind") && tree_find_string(finding, "summary") &&
	       strcmp(tree_find_string(finding, "severity") ?: "info", "info") != 0;
}

static bool has_finding(const json_t *report, const json_t *kind)
{
	const json_t *finding;
	size_t i;

	json_array_foreach(tree_find(report, "findings"), i, finding)
		if (is_serious(finding) && json_equal(tree_find(finding, "kind"), kind))
			return true;
	return false;
}

static json_t *findings_only_in(const json_t *report, const json_t *other)
{
	json_t *rows = json_array(), *finding;
	size_t i;

	json_array_foreach(tree_find(report, "findings"), i, finding)
		if (is_serious(finding) && !has_finding(other, tree_find(finding, "kind")))
			tree_append(&rows, json_incref(finding));
	return rows;
}

static json_t *compare_findings(const json_t *before, const json_t *after)
{
	return json_pack("{so so}", "new", findings_only_in(after, before), "gone",
			 findings_only_in(before, after));
}

static const char *find_span(const struct device_pair *pair)
{
	static const char *const spans[] = { "total", "service" };

	for (size_t i = 0; i < ARRAY_SIZE(spans); i++)
		if (pair_latency(pair, BEFORE, spans[i], "mean") >= 0 &&
		    pair_latency(pair, AFTER, spans[i], "mean") >= 0)
			return spans[i];
	return NULL;
}

static void name_pair(struct device_pair *pair)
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

static struct device_pair pair_make(json_t *before, json_t *after, const bool *is_saved)
{
	struct device_pair pair = { { before, after }, is_saved };

	pair.span = find_span(&pair);
	name_pair(&pair);
	return pair;
}

static json_t *pair_describe(const struct device_pair *pair, double fail_over)
{
	static const char *const kept[] = { "device", "name", "histograms_ns", NULL };
	const struct tree_member members[] = {
		{ "title", json_string(pair->title) },
		{ "verdict", pair_judge(pair) },
		{ "settings", compare_settings(tree_find(pair->devices[BEFORE], "settings"),
					       tree_find(pair->devices[AFTER], "settings")) },
		{ "figures", pair_compare_figures(pair, fail_over) },
		{ "span", name_json(pair->span) },
		{ "before", tree_pick(pair->devices[BEFORE], kept) },
		{ "after", tree_pick(pair->devices[AFTER], kept) },
	};

	return tree_object_of(members);
}

static double fewest_samples(const struct device_pair *pair)
{
	return fmin(pair_latency(pair, BEFORE, pair->span, "count"),
		    pair_latency(pair, AFTER, pair->span, "count"));
}

static void sparse_pairs_note(struct sparse_pairs *sparse, const struct device_pair *pair)
{
	if (pair->span && fewest_samples(pair) < MIN_SAMPLES &&
	    (!sparse->count++ || fewest_samples(pair) < fewest_samples(&sparse->sparsest)))
		sparse->sparsest = *pair;
}

static void caution_if_few(json_t **cautions, const struct sparse_pairs *sparse)
{
	const struct device_pair *pair = &sparse->sparsest;

	if (!sparse->count)
		return;
	tree_append(
		cautions,
		json_sprintf(
			"Samples are few%s: %s requests before and %s after on %s. Small "
			"changes, and any in the tail, may be chance.",
			sparse->count > 1 ? " on several devices" : "",
			format_figure(TYPE_COUNT, pair_latency(pair, BEFORE, pair->span, "count"))
				.text,
			format_figure(TYPE_COUNT, pair_latency(pair, AFTER, pair->span, "count"))
				.text,
			pair->title));
}

static void caution_about_reports(json_t **cautions, json_t *const *reports)
{
	static const char *const filters[] = { "trace.filter.pids", "trace.filter.processes",
					       "trace.filter.cgroups", "trace.filter.ops" };
	bool filtered_alike = true;

	for (int side = 0; side < SIDES; side++)
		if (json_array_size(tree_find(reports[side], "warnings")))
			tree_append(cautions,
				    json_sprintf("The trace from %s raised warnings, so its "
						 "figures may be off.",
						 side_names[side]));
	for (size_t i = 0; i < ARRAY_SIZE(filters); i++) {
		const json_t *before = tree_find(reports[BEFORE], filters[i]);
		const json_t *after = tree_find(reports[AFTER], filters[i]);

		filtered_alike &= !(json_array_size(before) + json_array_size(after)) ||
				  json_equal(before, after);
	}
	if (!filtered_alike)
		tree_append(cautions, json_string("The two reports were filtered differently."));
}

/* A kind is printed unsanitized, but a saved report may hold anything there. */
static const char *kind_of(const json_t *warning)
{
	const char *kind = tree_find_string(warning, "kind");

	return kind && !kind[strspn(kind, "abcdefghijklmnopqrstuvwxyz-")] ? kind : "unknown";
}

/* Returns both reports' warnings, each marked with its side. */
static json_t *gather_warnings(json_t *const *reports)
{
	json_t *rows = json_array();
	const json_t *warning;
	size_t i;

	for (int side = 0; side < SIDES; side++)
		json_array_foreach(tree_find(reports[side], "warnings"), i, warning)
			tree_append(&rows,
				    json_pack("{ss so}", "kind", kind_of(warning), "message",
					      json_sprintf("%s: %s", side_names[side],
							   tree_find_string(warning, "message")
								   ?: "")));
	return rows;
}

static void review_figures(struct diff *diff, const struct device_pair *pair, const json_t *figures)
{
	const json_t *figure;
	size_t i;

	json_array_foreach(figures, i, figure) {
		diff->differs |= tree_number(figure, "change") != 0;
		if (tree_is_true(figure, "regression"))
			tree_append(&diff->regressions,
				    json_sprintf("%s: %s: %s to %s (%s).", pair->title,
						 tree_string(figure, "label"),
						 FIGURE(TYPE_DURATION, figure, "before"),
						 FIGURE(TYPE_DURATION, figure, "after"),
						 format_change(figure).text));
	}
}

/* A slowdown comes before a gain, and one with a known cause before one without. */
static int verdict_rank(const json_t *verdict)
{
	const char *direction = tree_string(verdict, "direction");

	if (!direction || !strcmp(direction, "same"))
		return direction ? 1 : 0;
	return (strcmp(direction, "slower") ? 2 : 4) + !!tree_at(verdict, "where");
}

/* Of equal rank, the device that gained or lost the most time speaks for the whole. */
static void offer_verdict(struct diff *diff, const struct device_pair *pair, json_t *verdict)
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
	struct device_pair pair =
		pair_make(json_array_get(diff->unpaired[BEFORE], before),
			  json_array_get(diff->unpaired[AFTER], after), diff->options->is_saved);
	json_t *row = pair_describe(&pair, diff->options->fail_over);

	sparse_pairs_note(&diff->sparse, &pair);
	review_figures(diff, &pair, tree_at(row, "figures"));
	diff->differs |= json_array_size(tree_at(row, "settings")) > 0;
	tree_append(&diff->devices, row);
	if (diff->devices)
		offer_verdict(diff, &pair, tree_at(row, "verdict"));
	json_array_remove(diff->unpaired[BEFORE], before);
	json_array_remove(diff->unpaired[AFTER], after);
}

static void pair_by(struct diff *diff, const char *key)
{
	for (size_t before = 0; before < json_array_size(diff->unpaired[BEFORE]);) {
		const json_t *wanted =
			tree_find(json_array_get(diff->unpaired[BEFORE], before), key);
		size_t after = 0, count = json_array_size(diff->unpaired[AFTER]);

		while (after < count &&
		       !json_equal(wanted,
				   tree_find(json_array_get(diff->unpaired[AFTER], after), key)))
			after++;
		if (after < count)
			add_pair(diff, before, after);
		else
			before++;
	}
}

/*
 * Numbers change across a reboot more often than names do. If one device is left on each
 * side, the disk was replaced.
 */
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
			tree_append(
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
	json_t *object = tree_pick(options->reports[side], kept);

	tree_add(&object, "source", typed_json(options->sources[side]));
	return object;
}

static bool is_identical(const struct diff *diff)
{
	return diff->devices && tree_find(diff->verdict, "direction") && !diff->differs;
}

static json_t *describe_verdict(const struct diff *diff)
{
	json_t *verdict;

	if (!diff->verdict)
		return json_pack("{sn sn sn ss}", "device", "direction", "where", "summary",
				 "The two have no device in common to compare.");
	verdict = json_copy(diff->verdict);
	if (is_identical(diff))
		tree_add(&verdict, "summary",
			 json_string("No difference: every figure is the same."));
	return verdict;
}

static json_t *describe_diff(const struct diff *diff)
{
	const struct diff_options *options = diff->options;
	json_t *const *reports = options->reports;
	const struct tree_member members[] = {
		{ "schema", json_integer(DIFF_SCHEMA) },
		{ "verdict", diff->devices ? describe_verdict(diff) : NULL },
		{ "identical", json_boolean(is_identical(diff)) },
		{ "fail_over", ratio_json(options->fail_over, 1) },
		{ "regressions", diff->regressions },
		{ "cautions", diff->cautions },
		{ "warnings", gather_warnings(reports) },
		{ "findings", compare_findings(reports[BEFORE], reports[AFTER]) },
		{ "settings", diff->settings },
		{ "before", describe_side(options, BEFORE) },
		{ "after", describe_side(options, AFTER) },
		{ "devices", diff->devices },
	};

	return tree_object_of(members);
}

json_t *diff_build(const struct diff_options *options)
{
	struct diff diff = { .options = options,
			     .devices = json_array(),
			     .cautions = json_array(),
			     .regressions = json_array(),
			     .settings = compare_machines(options->reports) };

	for (int side = 0; side < SIDES; side++) {
		diff.unpaired[side] = json_copy(tree_find(options->reports[side], "devices"));
		if (!diff.unpaired[side])
			tree_append(&diff.cautions, NULL);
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
	return tree_find(diff, "verdict.direction");
}

void diff_list_warnings(const json_t *diff, struct warnings *warnings)
{
	const json_t *warning;
	size_t i;

	json_array_foreach(tree_find(diff, "warnings"), i, warning)
		warnings_add(warnings, tree_find_string(warning, "kind"), "%s",
			     tree_find_string(warning, "message"));
}
