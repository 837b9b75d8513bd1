#include "analyze/views/diff/findings.h"

#include <stdbool.h>
#include <string.h>

#include "analyze/stats/json.h"

static bool is_serious(const json_t *finding)
{
	return json_string_at(finding, "kind") && json_string_at(finding, "summary") &&
	       strcmp(json_string_at(finding, "severity") ?: "info", "info") != 0;
}

static bool has_finding(const json_t *report, const json_t *kind)
{
	const json_t *finding;
	size_t i;

	json_array_foreach(json_at(report, "findings"), i, finding)
		if (is_serious(finding) && json_equal(json_at(finding, "kind"), kind))
			return true;
	return false;
}

static json_t *findings_only_in(const json_t *report, const json_t *other)
{
	json_t *rows = json_array(), *finding;
	size_t i;

	json_array_foreach(json_at(report, "findings"), i, finding)
		if (is_serious(finding) && !has_finding(other, json_at(finding, "kind")))
			json_append(&rows, json_incref(finding));
	return rows;
}

json_t *compare_findings(const json_t *before, const json_t *after)
{
	return json_pack("{so so}", "new", findings_only_in(after, before), "gone",
			 findings_only_in(before, after));
}
