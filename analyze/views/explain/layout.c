/* Explanations of requests as text and CSV. */
#include "analyze/views/explain/layout.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "analyze/party.h"
#include "analyze/views/reading.h"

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
	const char *key = tree_string(object, path);

	for (size_t i = 0; i < ARRAY_SIZE(terms); i++)
		if (strcmp(terms[i].key, key) == 0)
			return terms[i].words;
	return key;
}

static struct label format_id(const json_t *object, const char *path)
{
	return format_label("%" PRId64, tree_integer(object, path));
}

static const char *device_of(const json_t *object)
{
	return tree_string(object, "device_name") ?: tree_string(object, "device");
}

/* Gives a moment as the time since the request began. */
static struct label offset(const json_t *request, const json_t *object, const char *path)
{
	if (!tree_at(object, path))
		return (struct label){ "-" };
	return format_duration(tree_integer(object, path) - tree_integer(request, "start_ns"));
}

static void show_usual(struct document *doc, const json_t *request)
{
	const json_t *own = tree_at(request, "process_median_ns"),
		     *all = tree_at(request, "median_ns");
	char for_process[192] = "";

	if (!all)
		return;
	if (own && !json_equal(own, all))
		snprintf(for_process, sizeof(for_process), ", and that of %s %s",
			 tree_at(request, "owner") ? party_title_at(request, "owner").text
						   : "its process",
			 FIGURE(TYPE_DURATION, request, "process_median_ns"));
	prose_paragraph(doc, EMPHASIS_STRONG, "Usual    ", "the median %s on %s took %s%s",
			tree_string(request, "op"), device_of(request),
			FIGURE(TYPE_DURATION, request, "median_ns"), for_process);
}

static void show_facts(struct document *doc, const json_t *request)
{
	bool flushed = tree_at(request, "flush_ns");

	prose_paragraph(doc, EMPHASIS_STRONG, "Verdict  ", "%s", tree_string(request, "verdict"));
	prose_paragraph(doc, EMPHASIS_STRONG, "Request  ", "%s, at %s%s%s",
			tree_string(request, "description"),
			format_moment(doc->root, tree_integer(request, "start_ns")).text,
			tree_at(request, "file") ? ", in " : "",
			tree_string(request, "file") ?: "");
	if (tree_at(request, "attribution"))
		prose_paragraph(doc, EMPHASIS_STRONG, "Owner    ", "%s, %s",
				party_title_at(request, "owner").text,
				strcmp(tree_string(request, "attribution"), "seen") == 0
					? "as seen in the capture"
					: "by inference");
	if (tree_at(request, "merged_id"))
		prose_paragraph(doc, EMPHASIS_STRONG, "Merged   ", "%s became part of this one",
				format_id(request, "merged_id").text);
	if (tree_at(request, "queue_ns"))
		prose_paragraph(doc, EMPHASIS_STRONG, "Time     ", "%s: queue %s, device %s%s%s",
				FIGURE(TYPE_DURATION, request, "total_ns"),
				FIGURE(TYPE_DURATION, request, "queue_ns"),
				FIGURE(TYPE_DURATION, request, "service_ns"),
				flushed ? ", flush " : "",
				flushed ? FIGURE(TYPE_DURATION, request, "flush_ns") : "");
	show_usual(doc, request);
	if (tree_at(request, "queued_on_arrival"))
		prose_paragraph(doc, EMPHASIS_STRONG, "Depth    ",
				"%s in the queue and %s in the device when it arrived",
				FIGURE(TYPE_COUNT, request, "queued_on_arrival"),
				FIGURE(TYPE_COUNT, request, "in_device_on_arrival"));
}

static struct bar draw_span(const json_t *request, int64_t from_ns, int64_t to_ns,
			    const char *place)
{
	int64_t start_ns = tree_integer(request, "start_ns");
	double scale = BAR_COLUMNS / (double)MAX(tree_integer(request, "end_ns") - start_ns, 1);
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

static void show_timeline(struct document *doc, const json_t *request)
{
	static const struct column columns[] = {
		{ NULL, "after", TYPE_DURATION, 9 },  { NULL, "event", TYPE_TEXT, 21 },
		{ NULL, "then in", TYPE_TEXT, 8 },    { NULL, "for", TYPE_DURATION, 9 },
		{ NULL, "", TYPE_TEXT, BAR_COLUMNS }, { 0 },
	};
	const json_t *steps = tree_at(request, "timeline"), *step;
	size_t i;

	prose_heading(doc, "Timeline");
	document_begin_table(doc, columns);
	json_array_foreach(steps, i, step) {
		const char *then = tree_string(step, "then");
		int64_t from_ns = tree_integer(step, "time_ns");
		int64_t to_ns = tree_integer(json_array_get(steps, i + 1), "time_ns");

		prose_row(doc,
			  CELLS(offset(request, step, "time_ns").text, words_for(step, "event"),
				then ? then : "", then ? format_duration(to_ns - from_ns).text : "",
				then ? draw_span(request, from_ns, to_ns, then).text : ""));
	}
}

static bool is_a_piece(const json_t *bio)
{
	return tree_integer(bio, "whole_sectors") > tree_integer(bio, "sectors");
}

static void show_bios(struct document *doc, const json_t *request)
{
	static const struct column columns[] = {
		{ NULL, "sector", TYPE_INTEGER, 12 },     { NULL, "size", TYPE_SECTORS, 9 },
		{ NULL, "process", TYPE_TEXT, 16 },       { NULL, "queued", TYPE_DURATION, 9 },
		{ NULL, "came as", TYPE_TEXT, 12 },       { NULL, "merged", TYPE_DURATION, 9 },
		{ NULL, "split from", TYPE_SECTORS, 10 }, { 0 },
	};
	const json_t *bios = tree_at(request, "bios"), *bio;
	int64_t unlisted = tree_integer(request, "bio_count") - (int64_t)json_array_size(bios);
	size_t i;

	if (json_array_size(bios) < 2 && !is_a_piece(json_array_get(bios, 0)))
		return;
	prose_heading(doc, "Bios");
	document_begin_table(doc, columns);
	json_array_foreach(bios, i, bio)
		prose_row(
			doc,
			CELLS(format_id(bio, "sector").text, FIGURE(TYPE_SECTORS, bio, "sectors"),
			      tree_string(bio, "process") ?: "-",
			      offset(request, bio, "queued_ns").text, words_for(bio, "joined"),
			      offset(request, bio, "merged_ns").text,
			      is_a_piece(bio) ? FIGURE(TYPE_SECTORS, bio, "whole_sectors") : "-"));
	if (unlisted > 0)
		prose_note(doc, "And %" PRId64 " more.", unlisted);
}

static void show_layer(struct document *doc, const json_t *layer)
{
	for (int64_t level = 0; level < tree_integer(layer, "level"); level++)
		document_print(doc, "  ");
	document_print(doc, "%s", device_of(layer));
}

static void show_stack(struct document *doc, const json_t *request)
{
	static const struct column columns[] = {
		{ NULL, "device", TYPE_TEXT, 28, .show = show_layer },
		{ "id", "request", TYPE_INTEGER, 10 },
		{ "sector", "sector", TYPE_INTEGER, 12 },
		{ "total_ns", "total", TYPE_DURATION, 9 },
		{ "queue_ns", "queue", TYPE_DURATION, 9 },
		{ "service_ns", "service", TYPE_DURATION, 9 },
		{ 0 },
	};

	if (tree_size(request, "stack") < 2)
		return;
	prose_heading(doc, "Through the stack");
	document_table(doc, columns, tree_at(request, "stack"), ALL_ROWS);
}

static void show_neighbour(struct document *doc, const json_t *neighbour)
{
	document_print(doc, "%s",
		       tree_at(neighbour, "process") ? party_title_at(neighbour, "process").text
						     : words_for(neighbour, "kind"));
}

static void show_neighbours(struct document *doc, const json_t *request)
{
	static const struct column columns[] = {
		{ NULL, "process", TYPE_TEXT, 24, .show = show_neighbour },
		{ "ahead", "were ahead", TYPE_COUNT, 11 },
		{ "overtook", "overtook", TYPE_COUNT, 11 },
		{ "wait_ns", "its wait for them", TYPE_DURATION, 16 },
		{ 0 },
	};
	const char *device = tree_string(request, "neighbours_device_name")
				     ?: tree_string(request, "neighbours_device");
	bool is_beneath =
		!json_equal(tree_at(request, "neighbours_device"), tree_at(request, "device"));
	size_t rows;

	prose_heading(doc, "Served before it%s%s", is_beneath ? " on " : "",
		      is_beneath ? device : "");
	rows = document_table(doc, columns, tree_at(request, "neighbours"), ALL_ROWS);
	if (!tree_is_true(request, "has_queue"))
		prose_note(doc, "%s has no queue that the trace can see.%s", device,
			   tree_size(request, "stack") < 2
				   ? " `iocap --stack` also traces any disks beneath it."
				   : "");
	else if (!rows)
		prose_note(doc, "Nothing was ahead of it, and nothing overtook it.");
	if (tree_at(request, "culprit"))
		prose_note(doc, "This overlap points to %s, but does not prove it the cause.",
			   party_title_at(request, "culprit").text);
	if (tree_is_true(request, "partial"))
		prose_note(doc, "Only the later part of its life is counted. Explain it by its ID "
				"for the whole.");
}

static void show_overlaps(struct document *doc, const json_t *request)
{
	const json_t *overlaps = tree_at(request, "overlaps"), *overlap;
	size_t i;

	prose_heading(doc, "At the same time");
	if (!json_array_size(overlaps))
		prose_note(doc, "No cache flush, no discard, and no requeue of another request.");
	json_array_foreach(overlaps, i, overlap)
		prose_note(doc, "%s: %s. The longest was request %s (%s).",
			   words_for(overlap, "kind"), FIGURE(TYPE_COUNT, overlap, "count"),
			   format_id(overlap, "id").text,
			   format_duration(tree_integer(overlap, "end_ns") -
					   tree_integer(overlap, "start_ns"))
				   .text);
}

static void show_explanations(struct document *doc)
{
	const json_t *requests = tree_at(doc->root, "requests"), *request;
	size_t i;

	if (!json_array_size(requests))
		prose_line(doc, "", "There is no timed request to explain.");
	json_array_foreach(requests, i, request) {
		prose_chapter(doc, "Request %s on %s", format_id(request, "id").text,
			      device_of(request));
		show_facts(doc, request);
		show_timeline(doc, request);
		show_bios(doc, request);
		show_stack(doc, request);
		show_neighbours(doc, request);
		show_overlaps(doc, request);
	}
}

/* Each key is also that of the JSON. A figure is null if the trace cannot tell it. */
static const struct column csv_columns[] = {
	{ "id", NULL, TYPE_INTEGER, 0, "The request's ID, as `requests` shows it" },
	{ "device", NULL, TYPE_TEXT, 0, "The device's major and minor numbers" },
	{ "op", NULL, TYPE_TEXT, 0, "The operation" },
	{ "sector", NULL, TYPE_INTEGER, 0, "The first sector" },
	{ "sectors", NULL, TYPE_SECTORS, 0, "The size" },
	{ "pid", NULL, TYPE_INTEGER, 0, "The thread that submitted it" },
	{ "process", NULL, TYPE_TEXT, 0, "The name of that thread" },
	{ "file", NULL, TYPE_TEXT, 0, "The file that holds its sectors" },
	{ "state", NULL, TYPE_TEXT, 0, "completed, unfinished or lost" },
	{ "errno", NULL, TYPE_TEXT, 0, "The error; null if there was none" },
	{ "start_ns", NULL, TYPE_TIME, 0, "When it began" },
	{ "total_ns", NULL, TYPE_DURATION, 0, "Its total time" },
	{ "queue_ns", NULL, TYPE_DURATION, 0, "Its time in the queue" },
	{ "service_ns", NULL, TYPE_DURATION, 0, "Its time in the device" },
	{ "flush_ns", NULL, TYPE_DURATION, 0, "Its wait for cache flushes; null if it had none" },
	{ "median_ns", NULL, TYPE_DURATION, 0, "The median time of this operation on this device" },
	{ "bio_count", NULL, TYPE_COUNT, 0, "The bios that it held" },
	{ "merges", NULL, TYPE_COUNT, 0, "The merges into it" },
	{ "requeues", NULL, TYPE_COUNT, 0, "Times that it went back to the queue" },
	{ "queued_on_arrival", NULL, TYPE_COUNT, 0, "Requests in the queue when it arrived" },
	{ "in_device_on_arrival", NULL, TYPE_COUNT, 0, "Requests in the device when it arrived" },
	{ "where", NULL, TYPE_TEXT, 0, "Where its time went" },
	{ "culprit", NULL, TYPE_TEXT, 0, "The program that it waited behind; null if none" },
	{ "verdict", NULL, TYPE_TEXT, 0, "The explanation, as a sentence" },
	{ "culprit_cgroup", NULL, TYPE_TEXT, 0, "the culprit's cgroup" },
	{ "culprit_command", NULL, TYPE_TEXT, 0, "the culprit's role" },
	{ "owner", NULL, TYPE_TEXT, 0, "the program that it was made for" },
};

static int add_rows(struct table *table, const json_t *root)
{
	const json_t *requests = tree_at(root, "requests");
	struct value values[ARRAY_SIZE(csv_columns)];
	int result = 0;

	for (size_t row = 0; !result && row < json_array_size(requests); row++) {
		for (size_t i = 0; i < ARRAY_SIZE(values); i++)
			values[i] = column_value(&csv_columns[i], json_array_get(requests, row));
		result = table_add(table, values);
	}
	return result;
}

const struct layout explain_layout = { show_explanations, csv_columns, ARRAY_SIZE(csv_columns),
				       add_rows };
