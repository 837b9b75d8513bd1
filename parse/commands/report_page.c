/*
 * Builds the report for a page, which also holds explanations. Which requests and waits need one is
 * known only at the end, so a trace in files is read a second time. A pipe gets those of its
 * slowest.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "analyze/views/explain/explain.h"
#include "analyze/views/waits/waits.h"
#include "parse/command.h"
#include "parse/commands.h"
#include "render/tree.h"

#define MAX_SLOWEST_OF_PIPE 100

static int compare_ids(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* Takes over `explained`. The most wanted come first, since the page may not have room for all. */
static int put_in_order(json_t *root, const char *key, json_t *explained, const json_t *ids)
{
	json_t *ordered = json_array(), *item;
	const json_t *id;
	size_t i, at;

	json_array_foreach(ids, i, id) {
		json_array_foreach(explained, at, item) {
			if (json_equal(tree_at(item, "id"), id)) {
				tree_append(&ordered, json_incref(item));
				json_array_remove(explained, at);
				break;
			}
		}
	}
	if (json_array_extend(ordered, explained))
		tree_append(&ordered, NULL);
	json_decref(explained);
	return tree_put(root, key, ordered);
}

static int put_requests(json_t *root, const struct explain_collector *collector,
			const struct trace_info *info)
{
	json_t *described = explain_describe(collector, info);
	int result = put_in_order(root, "explained_requests",
				  json_incref(tree_at(described, "requests")),
				  tree_at(root, "slices.to_explain.requests"));

	json_decref(described);
	return result;
}

static int explain_wanted(json_t *root, struct analysis *analysis, struct error *error)
{
	const json_t *request_ids = tree_at(root, "slices.to_explain.requests");
	const json_t *wait_ids = tree_at(root, "slices.to_explain.waits");
	size_t count = json_array_size(request_ids);
	uint64_t *ids = calloc(count + 1, sizeof(*ids));
	struct explain_collector *requests = explain_create(analysis_info(analysis), 0, count);
	struct chosen_waits *waits = chosen_waits_create(wait_ids);
	int result = ids && requests && waits ? 0 : -ENOMEM;

	if (!result && count) {
		for (size_t i = 0; i < count; i++)
			ids[i] = json_integer_value(json_array_get(request_ids, i));
		qsort(ids, count, sizeof(*ids), compare_ids);
		explain_select(requests, ids, count);
		result = analysis_add_view(analysis, &explain_ops, requests);
	}
	if (!result && json_array_size(wait_ids))
		result = analysis_add_view(analysis, &chosen_waits_ops, waits);
	result = result ?: analysis_run(analysis, error);
	result = result ?: put_requests(root, requests, analysis_info(analysis));
	result = result
			 ?: put_in_order(root, "explained_waits", chosen_waits_describe(waits),
					 wait_ids);
	chosen_waits_free(waits);
	explain_free(requests);
	free(ids);
	return result;
}

/* The report has explained its longest waits, and the longest of each stall. */
static json_t *list_reported_waits(const json_t *waits)
{
	json_t *by_id = json_object(), *list = json_array(), *wait;
	const char *id;
	size_t i;

	json_array_foreach(tree_at(waits, "stalls"), i, wait)
		tree_add(&by_id, format_count(tree_integer(wait, "wait.id")).text,
			 json_incref(tree_at(wait, "wait")));
	json_array_foreach(tree_at(waits, "slowest"), i, wait)
		tree_add(&by_id, format_count(tree_integer(wait, "id")).text, json_incref(wait));
	json_object_foreach(by_id, id, wait)
		tree_append(&list, json_incref(wait));
	json_decref(by_id);
	return list;
}

static int build_in_one_pass(json_t **root, struct analysis *analysis, struct error *error)
{
	const struct trace_info *info = analysis_info(analysis);
	struct explain_collector *collector = explain_create(info, 0, MAX_SLOWEST_OF_PIPE);
	int result = collector ? analysis_add_view(analysis, &explain_ops, collector) : -ENOMEM;

	result = result ?: command_build_report(root, analysis, true, error);
	result = result ?: put_requests(*root, collector, info);
	explain_free(collector);
	return result
		       ?: tree_put(*root, "explained_waits",
				   list_reported_waits(tree_at(*root, "waits")));
}

/* Standard input is spent after one reading, even if it is a file. */
static bool can_be_read_again(const struct analysis *analysis)
{
	const struct trace_info *info = analysis_info(analysis);

	for (size_t i = 0; i < info->name_count; i++) {
		struct stat status;

		if (!strcmp(info->names[i], "-") ||
		    (!stat(info->names[i], &status) && !S_ISREG(status.st_mode) &&
		     !S_ISDIR(status.st_mode)))
			return false;
	}
	return true;
}

int command_build_page(json_t **root, const struct command_options *options,
		       struct analysis *analysis, struct error *error)
{
	struct analysis *again = NULL;
	int result;

	*root = NULL;
	if (!can_be_read_again(analysis))
		return build_in_one_pass(root, analysis, error);
	result = command_build_report(root, analysis, true, error);
	result = result ?: command_open_analysis(&again, options, error);
	result = result ?: explain_wanted(*root, again, error);
	analysis_free(again);
	return result;
}
