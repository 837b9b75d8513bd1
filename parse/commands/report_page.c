/*
 * Builds the report for a page, which also holds explanations. Which requests need one is known
 * only at the end, so a trace in files is read a second time. A pipe gets those of its slowest.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "analyze/views/explain/explain.h"
#include "parse/command.h"
#include "parse/commands.h"
#include "render/tree.h"

#define MAX_SLOWEST_OF_PIPE 100

static int compare_ids(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* The most wanted come first, since the page may not have room for all. */
static int put_explanations(json_t *root, const struct explain_collector *collector,
			    const struct trace_info *info)
{
	json_t *described = explain_describe(collector, info), *ordered = json_array(), *request;
	json_t *rest = tree_at(described, "requests");
	const json_t *id;
	size_t i, at;

	json_array_foreach(tree_at(root, "slices.to_explain"), i, id) {
		json_array_foreach(rest, at, request) {
			if (json_equal(tree_at(request, "id"), id)) {
				tree_append(&ordered, json_incref(request));
				json_array_remove(rest, at);
				break;
			}
		}
	}
	if (json_array_extend(ordered, rest))
		tree_append(&ordered, NULL);
	json_decref(described);
	return tree_put(root, "explanations", ordered);
}

static int explain_in_second_pass(json_t *root, const struct command_options *options,
				  struct error *error)
{
	const json_t *wanted = tree_at(root, "slices.to_explain");
	size_t count = json_array_size(wanted);
	uint64_t *ids = calloc(count, sizeof(*ids));
	struct explain_collector *collector = NULL;
	struct analysis *analysis = NULL;
	int result = ids ? command_open_analysis(&analysis, options, error) : -ENOMEM;

	if (!result && !(collector = explain_create(analysis_info(analysis), 0, count)))
		result = -ENOMEM;
	if (!result) {
		for (size_t i = 0; i < count; i++)
			ids[i] = json_integer_value(json_array_get(wanted, i));
		qsort(ids, count, sizeof(*ids), compare_ids);
		explain_select(collector, ids, count);
		result = analysis_add_view(analysis, &explain_ops, collector);
	}
	result = result ?: analysis_run(analysis, error);
	result = result ?: put_explanations(root, collector, analysis_info(analysis));
	explain_free(collector);
	analysis_free(analysis);
	free(ids);
	return result;
}

static int build_in_one_pass(json_t **root, struct analysis *analysis, struct error *error)
{
	const struct trace_info *info = analysis_info(analysis);
	struct explain_collector *collector = explain_create(info, 0, MAX_SLOWEST_OF_PIPE);
	int result = collector ? analysis_add_view(analysis, &explain_ops, collector) : -ENOMEM;

	result = result ?: command_build_report(root, analysis, true, error);
	result = result ?: put_explanations(*root, collector, info);
	explain_free(collector);
	return result;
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
	int result;

	*root = NULL;
	if (!can_be_read_again(analysis))
		return build_in_one_pass(root, analysis, error);
	result = command_build_report(root, analysis, true, error);
	if (result || !tree_size(*root, "slices.to_explain"))
		return result;
	return explain_in_second_pass(*root, options, error);
}
