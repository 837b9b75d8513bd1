#include "analyze/views/diff/cautions.h"

#include <math.h>
#include <string.h>

#include "analyze/stats/figures.h"

/* Below this, the p99 rests on fewer than ten requests. */
#define FEW_SAMPLES 1000

static double fewest_samples(const struct pair *pair)
{
	return fmin(pair_latency(pair, BEFORE, pair->span, "count"),
		    pair_latency(pair, AFTER, pair->span, "count"));
}

void sparse_pairs_note(struct sparse_pairs *sparse, const struct pair *pair)
{
	if (pair->span && fewest_samples(pair) < FEW_SAMPLES &&
	    (!sparse->count++ || fewest_samples(pair) < fewest_samples(&sparse->sparsest)))
		sparse->sparsest = *pair;
}

void caution_if_few(json_t **cautions, const struct sparse_pairs *sparse)
{
	const struct pair *pair = &sparse->sparsest;

	if (!sparse->count)
		return;
	json_append(
		cautions,
		json_sprintf(
			"Samples are few%s: %s requests before and %s after on %s. Small "
			"changes, and any in the tail, may be chance.",
			sparse->count > 1 ? " on several devices" : "",
			format_figure("count", pair_latency(pair, BEFORE, pair->span, "count"))
				.text,
			format_figure("count", pair_latency(pair, AFTER, pair->span, "count")).text,
			pair->title));
}

void caution_about_reports(json_t **cautions, json_t *const *reports)
{
	static const char *const filters[] = { "trace.filter.pids", "trace.filter.processes",
					       "trace.filter.ops" };
	bool filtered_alike = true;

	for (int side = 0; side < SIDES; side++)
		if (json_array_size(json_at(reports[side], "warnings")))
			json_append(cautions,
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
		json_append(cautions, json_string("The two reports were filtered differently."));
}

/* A kind is printed as it is, and that of a saved report may be anything. */
static const char *kind_of(const json_t *warning)
{
	const char *kind = json_string_at(warning, "kind");

	return kind && !kind[strspn(kind, "abcdefghijklmnopqrstuvwxyz-")] ? kind : "unknown";
}

json_t *gather_warnings(json_t *const *reports)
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
