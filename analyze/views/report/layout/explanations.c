/* The explanations that a page holds, as `ioparse explain` words them. */
#include "analyze/views/explain/layout.h"
#include "analyze/views/report/layout/layout.h"
#include "analyze/views/waits/waits.h"

/* These are their shares of the page, and the estimates by which they are counted against them. */
#define MAX_REQUEST_BYTES 400000
#define MAX_WAIT_BYTES 250000
#define BYTES_PER_EXPLANATION 1200
#define BYTES_PER_ROW 130

static size_t estimate_bytes(json_t *explanation)
{
	size_t bytes = BYTES_PER_EXPLANATION;
	const json_t *member;
	const char *key;

	json_object_foreach(explanation, key, member)
		bytes += BYTES_PER_ROW * json_array_size(member);
	return bytes;
}

/* The element's ID is the fragment that opens it, so a link finds it without a script too. */
static void show_request(struct document *doc, json_t *request)
{
	json_t *root =
		json_pack("{sO s[O]}", "trace", tree_at(doc->root, "trace"), "requests", request);

	markup(doc, "<article id=\"request=%lld\" data-start=\"%.0f\" data-end=\"%.0f\">",
	       (long long)tree_integer(request, "id"), tree_number(request, "start_ns"),
	       tree_number(request, "end_ns"));
	markup_prose(doc, explain_layout.page, root);
	markup(doc, "</article>\n");
	json_decref(root);
}

static void show_wait(struct document *doc, json_t *wait)
{
	json_t *root = json_pack("{sO s[O]}", "trace", tree_at(doc->root, "trace"), "waits", wait);
	long long id = tree_integer(wait, "id");

	markup(doc,
	       "<article id=\"wait=%lld\" data-start=\"%.0f\" data-end=\"%.0f\"><h3>Wait %lld</h3>",
	       id, tree_number(wait, "start_ns"),
	       tree_number(wait, "start_ns") + tree_number(wait, "duration_ns"), id);
	markup_prose(doc, explained_wait_layout.page, root);
	markup(doc, "</article>\n");
	json_decref(root);
}

static void show_within(struct document *doc, const json_t *explanations, size_t max_bytes,
			void (*show)(struct document *doc, json_t *explanation))
{
	json_t *explanation;
	size_t i, bytes = 0;

	json_array_foreach(explanations, i, explanation)
		if ((bytes += estimate_bytes(explanation)) <= max_bytes)
			show(doc, explanation);
}

void show_explanations(struct document *doc)
{
	const json_t *requests = tree_find(doc->root, "explained_requests");
	const json_t *waits = tree_find(doc->root, "explained_waits");

	if (!json_array_size(requests) && !json_array_size(waits))
		return;
	document_section(doc, "explanations", "Explanations");
	markup(doc, "<details><summary>Why the slowest took so long</summary>\n");
	show_within(doc, waits, MAX_WAIT_BYTES, show_wait);
	show_within(doc, requests, MAX_REQUEST_BYTES, show_request);
	markup(doc, "</details>");
	document_end_section(doc, NULL);
}

void show_request_link(struct document *doc, const json_t *request)
{
	long long id = tree_integer(request, "id");

	markup(doc, "<a href=\"#request=%lld\">", id);
	document_print(doc, "%lld", id);
	markup(doc, "</a>");
}

void show_slices(struct document *doc)
{
	if (tree_find(doc->root, "slices"))
		markup_data(doc, "slices", tree_at(doc->root, "slices"));
}
