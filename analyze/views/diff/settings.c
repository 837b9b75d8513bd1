#include "analyze/views/diff/settings.h"

#include "analyze/stats/json.h"
#include "analyze/views/diff/diff.h"

static json_t *describe_setting(const json_t *value)
{
	if (json_is_integer(value))
		return json_sprintf("%" JSON_INTEGER_FORMAT, json_integer_value(value));
	return json_name(json_string_value(value));
}

json_t *compare_settings(json_t *before, const json_t *after)
{
	json_t *rows = json_array(), *old;
	const char *name;

	json_object_foreach(before, name, old) {
		const json_t *new = json_object_get(after, name);

		if ((json_is_integer(new) || json_is_string(new)) &&
		    json_typeof(old) == json_typeof(new) && !json_equal(old, new))
			json_append(&rows, json_pack("{ss so so}", "name", name, "before",
						     describe_setting(old), "after",
						     describe_setting(new)));
	}
	return rows;
}

json_t *compare_machines(json_t *const *reports)
{
	static const char *const keys[] = { "host", "kernel", "architecture", "cpus", NULL };
	json_t *before = json_pick(json_at(reports[BEFORE], "capture"), keys);
	json_t *rows = before ? compare_settings(before, json_at(reports[AFTER], "capture")) : NULL;

	json_decref(before);
	return rows;
}
