/* The explanations that a page holds, as `ioparse explain` words them. */
#include "analyze/views/explain/layout.h"
#include "analyze/views/report/layout/layout.h"

/* This is their share of the page, and the estimates by which they are counted against it. */
#define MAX_PAGE_BYTES 450000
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

/* The ID is the fragment that opens the explanation, so a link finds it without a script too. */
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

void show_explanations(struct document *doc)
{
	json_t *requests = tree_find(doc->root, "explanations"), *request;
	size_t i, bytes = 0;

	if (!json_array_size(requests))
		return;
	document_section(doc, "explanations", "Explanations");
	markup(doc, "<details><summary>Why the slowest took so long</summary>\n");
	json_array_foreach(requests, i, request)
		if ((bytes += estimate_bytes(request)) <= MAX_PAGE_BYTES)
			show_request(doc, request);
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
