/* A diff for reading: the answer first, then each device's figures side by side. */
#include <math.h>
#include <string.h>

#include "analyze/stats/figures.h"
#include "analyze/views/diff/diff.h"
#include "analyze/views/diff/layout.h"
#include "render/caption.h"
#include "render/prose.h"

#define MAX_BAR 28
#define OCTAVES 64

static const int widths[] = { -30, 20, 20, 14, 0 };

static void render_side(struct output *output, const char *lead, const json_t *side)
{
	struct label date = format_date(side, 0);

	if (json_at(side, "trace"))
		prose_paragraph(output, EMPHASIS_STRONG, lead, "%s: %s%s%s",
				json_string_at(side, "source"), caption_extent(side).text,
				date.text[0] ? ", from " : "", date.text);
	else
		prose_paragraph(output, EMPHASIS_STRONG, lead, "%s",
				json_string_at(side, "source"));
}

/* Each row is a sentence, or a finding. */
static void render_sentences(struct output *output, enum emphasis emphasis, const char *lead,
			     const json_t *rows)
{
	const json_t *row;
	size_t i;

	json_array_foreach(rows, i, row) {
		if (json_is_string(row))
			prose_paragraph(output, emphasis, lead, "%s", json_string_value(row));
		else
			prose_paragraph(output, emphasis, lead, "%s: %s",
					json_string_at(row, "kind"),
					json_string_at(row, "summary"));
	}
}

static void render_settings(struct output *output, const char *heading, const json_t *rows)
{
	const json_t *row;
	size_t i;

	if (!json_array_size(rows))
		return;
	prose_heading(output, "%s", heading);
	prose_header(output, widths, CELLS("", "before", "after", ""));
	json_array_foreach(rows, i, row)
		prose_row(output, widths,
			  CELLS(json_string_at(row, "name"), json_string_at(row, "before") ?: "-",
				json_string_at(row, "after") ?: "-", ""));
}

static void render_figures(struct output *output, const char *heading, const json_t *rows,
			   bool notable)
{
	const json_t *row;
	size_t i, shown = 0;

	json_array_foreach(rows, i, row) {
		const char *unit = json_string_at(row, "unit");

		if (json_is_true(json_at(row, "notable")) != notable)
			continue;
		if (!shown++) {
			prose_heading(output, "%s", heading);
			prose_header(output, widths, CELLS("", "before", "after", "change"));
		}
		prose_row(output, widths,
			  CELLS(json_string_at(row, "label"), FIGURE(unit, row, "before"),
				FIGURE(unit, row, "after"), format_change(row).text));
	}
}

/* Fills in the share of each power of two. Times under 2 ns are in the first. */
static void read_octaves(double *shares, const json_t *side, const char *span)
{
	const json_t *row;
	double all = 0;
	size_t i;

	json_array_foreach(json_at(json_at(side, "histograms_ns"), span), i, row) {
		double count = MAX(json_integer_at(row, "count"), 0);

		shares[63 - __builtin_clzll(MAX(json_integer_at(row, "from"), 1))] += count;
		all += count;
	}
	for (i = 0; all > 0 && i < OCTAVES; i++)
		shares[i] /= all;
}

static void render_distributions(struct output *output, const json_t *device)
{
	static const int columns[] = { 8, -2, 8, 7, -MAX_BAR, 7, -MAX_BAR, 0 };
	const char *span = json_string_at(device, "span");
	double shares[SIDES][OCTAVES] = { 0 }, tallest = 0;
	int previous = -1;

	for (int side = 0; span && side < SIDES; side++) {
		read_octaves(shares[side], json_at(device, side_names[side]), span);
		for (int i = 0; i < OCTAVES; i++)
			tallest = fmax(tallest, shares[side][i]);
	}
	for (int i = 0; i < OCTAVES; i++) {
		if (shares[BEFORE][i] + shares[AFTER][i] == 0)
			continue;
		if (previous < 0) {
			prose_heading(output, "Histogram of %s time", span);
			prose_header(output, columns, CELLS("", "", "", "before", "", "after", ""));
		} else if (i > previous + 1) {
			prose_note(output, "%11s", "..");
		}
		previous = i;
		prose_row(output, columns,
			  CELLS(format_figure("ns", i ? ldexp(1, i) : 0).text, "to",
				format_figure("ns", ldexp(2, i)).text,
				format_figure("share", shares[BEFORE][i]).text,
				prose_bar(shares[BEFORE][i] / tallest, MAX_BAR).text,
				format_figure("share", shares[AFTER][i]).text,
				prose_bar(shares[AFTER][i] / tallest, MAX_BAR).text));
	}
}

static void render_device(struct output *output, const json_t *root, const json_t *device)
{
	prose_chapter(output, "%s", json_string_at(device, "title"));
	if (json_array_size(json_at(root, "devices")) > 1)
		prose_note(output, "%s", json_string_at(device, "verdict.summary"));
	render_settings(output, "Queue settings that differ", json_at(device, "settings"));
	render_figures(output, "Changes, largest first", json_at(device, "figures"), true);
	render_distributions(output, device);
	render_figures(output, "Little or no change", json_at(device, "figures"), false);
}

static void render_gate(struct output *output, const json_t *root)
{
	const json_t *regressions = json_at(root, "regressions");

	if (json_array_size(regressions))
		render_sentences(output, EMPHASIS_CRITICAL, "Failed   ", regressions);
	else if (json_at(root, "fail_over") && diff_compares_latency(root))
		prose_paragraph(output, EMPHASIS_STRONG, "Passed   ",
				"No mean or p99 latency grew by more than %g%%.",
				json_number_at(root, "fail_over") * 100);
}

int render_diff_text(struct output *output, const json_t *root)
{
	const json_t *device;
	size_t i;

	render_side(output, "Before   ", json_at(root, "before"));
	render_side(output, "After    ", json_at(root, "after"));
	output_string(output, "\n");
	prose_paragraph(output, EMPHASIS_STRONG, "Verdict  ", "%s",
			json_string_at(root, "verdict.summary"));
	render_gate(output, root);
	if (json_is_true(json_at(root, "identical")))
		return 0;
	render_sentences(output, EMPHASIS_WARNING, "New      ", json_at(root, "findings.new"));
	render_sentences(output, EMPHASIS_STRONG, "Gone     ", json_at(root, "findings.gone"));
	render_sentences(output, EMPHASIS_WARNING, "Caution  ", json_at(root, "cautions"));
	render_settings(output, "The machine", json_at(root, "settings"));
	json_array_foreach(json_at(root, "devices"), i, device)
		render_device(output, root, device);
	return 0;
}
