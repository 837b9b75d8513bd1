#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "analyze/stats/figures.h"
#include "analyze/views/explain/layout.h"
#include "render/prose.h"

#define BAR_COLUMNS 40

static const struct term {
	const char *key, *words;
} terms[] = {
	{ "queued", "Q submitted" },
	{ "allocated", "G given a request" },
	{ "preflushed", "  cache flushed" },
	{ "inserted", "I inserted" },
	{ "merged", "M last merge" },
	{ "issued", "D sent to the device" },
	{ "requeued", "R taken back" },
	{ "reissued", "D sent again (retry)" },
	{ "written", "C data written" },
	{ "completed", "C completed" },
	{ "unfinished", "  the trace ended" },
	{ "lost", "  given up as lost" },
	{ "first", "new request" },
	{ "back", "back merge" },
	{ "front", "front merge" },
	{ "silent", "silent merge" },
	{ "flushes", "(cache flushes)" },
	{ "others", "(others)" },
	{ "process", "(unknown)" },
	{ "flush", "Cache flushes" },
	{ "discard", "Discards" },
	{ "requeue", "Requeues of others" },
};

static const char *words_for(const json_t *object, const char *path)
{
	const char *key = json_string_at(object, path);

	for (size_t i = 0; i < ARRAY_SIZE(terms); i++)
		if (strcmp(terms[i].key, key) == 0)
			return terms[i].words;
	return key;
}

static const char *text_or(const json_t *object, const char *path, const char *fallback)
{
	return json_at(object, path) ? json_string_at(object, path) : fallback;
}

static const char *device_of(const json_t *object)
{
	return text_or(object, "device_name", json_string_at(object, "device"));
}

/* A moment, from the start of the request. */
static struct label offset(const json_t *request, const json_t *object, const char *path)
{
	if (!json_at(object, path))
		return (struct label){ "-" };
	return format_duration(json_integer_at(object, path) -
			       json_integer_at(request, "start_ns"));
}

static void render_usual(struct output *output, const json_t *request)
{
	const json_t *own = json_at(request, "process_median_ns"),
		     *all = json_at(request, "median_ns");
	char for_process[96] = "";

	if (!all)
		return;
	if (own && !json_equal(own, all))
		snprintf(for_process, sizeof(for_process), ", and that of %s %s",
			 text_or(request, "process", "its process"),
			 FIGURE("ns", request, "process_median_ns"));
	prose_paragraph(output, EMPHASIS_STRONG, "Usual    ", "the median %s on %s took %s%s",
			json_string_at(request, "op"), device_of(request),
			FIGURE("ns", request, "median_ns"), for_process);
}

static void render_facts(struct output *output, const json_t *root, const json_t *request)
{
	bool flushed = json_at(request, "flush_ns");

	prose_paragraph(output, EMPHASIS_STRONG, "Verdict  ", "%s",
			json_string_at(request, "verdict"));
	prose_paragraph(output, EMPHASIS_STRONG, "Request  ", "%s, at %s%s%s",
			json_string_at(request, "description"),
			format_moment(root, json_integer_at(request, "start_ns")).text,
			json_at(request, "file") ? ", in " : "", text_or(request, "file", ""));
	if (json_at(request, "merged_id"))
		prose_paragraph(output, EMPHASIS_STRONG, "Merged   ", "%s became part of this one",
				format_plain(request, "merged_id").text);
	if (json_at(request, "queue_ns"))
		prose_paragraph(output, EMPHASIS_STRONG, "Time     ", "%s: queue %s, device %s%s%s",
				FIGURE("ns", request, "total_ns"),
				FIGURE("ns", request, "queue_ns"),
				FIGURE("ns", request, "service_ns"), flushed ? ", flush " : "",
				flushed ? FIGURE("ns", request, "flush_ns") : "");
	render_usual(output, request);
	if (json_at(request, "queued_on_arrival"))
		prose_paragraph(output, EMPHASIS_STRONG, "Depth    ",
				"%s in the queue and %s in the device when it arrived",
				FIGURE("count", request, "queued_on_arrival"),
				FIGURE("count", request, "in_device_on_arrival"));
}

static struct bar draw_span(const json_t *request, int64_t from_ns, int64_t to_ns,
			    const char *place)
{
	int64_t start_ns = json_integer_at(request, "start_ns");
	double scale = BAR_COLUMNS / (double)MAX(json_integer_at(request, "end_ns") - start_ns, 1);
	int from = (int)MIN(MAX(from_ns - start_ns, 0) * scale + 0.5, BAR_COLUMNS - 1);
	int to = (int)MIN(MAX(to_ns - start_ns, 0) * scale + 0.5, BAR_COLUMNS);
	struct bar bar = { "" };

	memset(bar.text, ' ', from);
	if (to > from)
		memset(bar.text + from, strcmp(place, "device") == 0 ? '#' : '=', to - from);
	else
		bar.text[from] = '|';
	return bar;
}

static void render_timeline(struct output *output, const json_t *request)
{
	static const int widths[] = { 9, -21, -8, 9, -BAR_COLUMNS, 0 };
	const json_t *steps = json_at(request, "timeline"), *step;
	size_t i;

	prose_heading(output, "Timeline");
	prose_header(output, widths, CELLS("after", "event", "then in", "for", ""));
	json_array_foreach(steps, i, step) {
		const char *then = json_string_at(step, "then");
		int64_t from_ns = json_integer_at(step, "time_ns");
		int64_t to_ns = json_integer_at(json_array_get(steps, i + 1), "time_ns");

		prose_row(output, widths,
			  CELLS(offset(request, step, "time_ns").text, words_for(step, "event"),
				then ? then : "", then ? format_duration(to_ns - from_ns).text : "",
				then ? draw_span(request, from_ns, to_ns, then).text : ""));
	}
}

static bool is_a_piece(const json_t *bio)
{
	return json_integer_at(bio, "whole_sectors") > json_integer_at(bio, "sectors");
}

static void render_bios(struct output *output, const json_t *request)
{
	static const int widths[] = { 12, 9, -16, 9, -12, 9, 10, 0 };
	const json_t *bios = json_at(request, "bios"), *bio;
	int64_t unlisted = json_integer_at(request, "bio_count") - (int64_t)json_array_size(bios);
	size_t i;

	if (json_array_size(bios) < 2 && !is_a_piece(json_array_get(bios, 0)))
		return;
	prose_heading(output, "Bios");
	prose_header(
		output, widths,
		CELLS("sector", "size", "process", "queued", "came as", "merged", "split from"));
	json_array_foreach(bios, i, bio)
		prose_row(output, widths,
			  CELLS(format_plain(bio, "sector").text, FIGURE("sectors", bio, "sectors"),
				text_or(bio, "process", "-"),
				offset(request, bio, "queued_ns").text, words_for(bio, "joined"),
				offset(request, bio, "merged_ns").text,
				is_a_piece(bio) ? FIGURE("sectors", bio, "whole_sectors") : "-"));
	if (unlisted > 0)
		prose_note(output, "And %" PRId64 " more.", unlisted);
}

static void render_way(struct output *output, const json_t *request)
{
	static const int widths[] = { -28, 10, 12, 9, 9, 9, 0 };
	const json_t *stack = json_at(request, "stack"), *layer;
	size_t i;

	if (json_array_size(stack) < 2)
		return;
	prose_heading(output, "Through the stack");
	prose_header(output, widths,
		     CELLS("device", "request", "sector", "total", "queue", "service"));
	json_array_foreach(stack, i, layer) {
		char title[96];

		snprintf(title, sizeof(title), "%*s%s", 2 * (int)json_integer_at(layer, "level"),
			 "", device_of(layer));
		prose_row(output, widths,
			  CELLS(title, format_plain(layer, "id").text,
				format_plain(layer, "sector").text, FIGURE("ns", layer, "total_ns"),
				FIGURE("ns", layer, "queue_ns"),
				FIGURE("ns", layer, "service_ns")));
	}
}

static void render_neighbours(struct output *output, const json_t *request)
{
	static const int widths[] = { -16, 11, 11, 16, 0 };
	const json_t *neighbours = json_at(request, "neighbours"), *party;
	size_t i;

	prose_heading(output, "Served before it");
	if (json_array_size(neighbours))
		prose_header(output, widths,
			     CELLS("process", "were ahead", "overtook", "its wait for them"));
	else
		prose_note(output, "Nothing was ahead of it, and nothing overtook it.");
	json_array_foreach(neighbours, i, party)
		prose_row(output, widths,
			  CELLS(text_or(party, "process", words_for(party, "kind")),
				FIGURE("count", party, "ahead"), FIGURE("count", party, "overtook"),
				FIGURE("ns", party, "wait_ns")));
	if (json_at(request, "culprit"))
		prose_note(output, "This overlap points to %s, but does not prove it the cause.",
			   json_string_at(request, "culprit"));
	if (json_is_true(json_at(request, "partial")))
		prose_note(output,
			   "Only the later part of its life is counted. Explain it by its ID "
			   "for the whole.");
}

static void render_overlaps(struct output *output, const json_t *request)
{
	const json_t *overlaps = json_at(request, "overlaps"), *overlap;
	size_t i;

	prose_heading(output, "At the same time");
	if (!json_array_size(overlaps))
		prose_note(output,
			   "No cache flush, no discard, and no requeue of another request.");
	json_array_foreach(overlaps, i, overlap)
		prose_note(output, "%s: %s. The longest was request %s (%s).",
			   words_for(overlap, "kind"), FIGURE("count", overlap, "count"),
			   format_plain(overlap, "id").text,
			   format_duration(json_integer_at(overlap, "end_ns") -
					   json_integer_at(overlap, "start_ns"))
				   .text);
}

int render_explanation_text(struct output *output, const json_t *root)
{
	const json_t *requests = json_at(root, "requests"), *request;
	size_t i;

	if (!json_array_size(requests))
		output_string(output, "There is no timed request to explain.\n");
	json_array_foreach(requests, i, request) {
		prose_chapter(output, "Request %s on %s", format_plain(request, "id").text,
			      device_of(request));
		render_facts(output, root, request);
		render_timeline(output, request);
		render_bios(output, request);
		render_way(output, request);
		render_neighbours(output, request);
		render_overlaps(output, request);
	}
	return 0;
}
