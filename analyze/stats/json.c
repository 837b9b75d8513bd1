#include "analyze/stats/json.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <string.h>

#include "base/text.h"

#define MAX_KEY 63

json_t *json_count(uint64_t count)
{
	return json_integer(MIN(count, INT64_MAX));
}

json_t *json_measure(int64_t value)
{
	return value < 0 ? json_null() : json_integer(value);
}

json_t *json_ratio(double part, double whole)
{
	return whole > 0 && isfinite(part / whole) ? json_real(part / whole) : json_null();
}

json_t *json_name(const char *text)
{
	return text && *text ? json_string(text) : json_null();
}

json_t *json_typed(const char *text)
{
	char clean[PATH_MAX];

	text_sanitize(clean, sizeof(clean), text, strlen(text));
	return json_string(clean);
}

json_t *json_warnings(const struct warnings *warnings)
{
	json_t *rows = json_array();

	for (size_t i = 0; i < warnings->count; i++)
		json_append(&rows, json_pack("{ss ss}", "kind", warnings->list[i].kind, "message",
					     warnings->list[i].message));
	return rows;
}

json_t *json_build_object(const struct json_member *members, size_t count)
{
	json_t *object = json_object();

	for (size_t i = 0; i < count; i++)
		json_add(&object, members[i].key, members[i].value);
	return object;
}

json_t *json_pick(const json_t *object, const char *const *keys)
{
	json_t *copy = json_object();

	for (; *keys; keys++)
		json_add(&copy, *keys, json_incref(json_at(object, *keys)) ?: json_null());
	return copy;
}

int json_put(json_t *object, const char *key, json_t *value)
{
	return json_object_set_new(object, key, value) ? -ENOMEM : 0;
}

int json_put_all(json_t *object, json_t *members)
{
	int result = json_object_update(object, members) ? -ENOMEM : 0;

	json_decref(members);
	return result;
}

void json_append(json_t **array, json_t *value)
{
	if (json_array_append_new(*array, value)) {
		json_decref(*array);
		*array = NULL;
	}
}

void json_add(json_t **object, const char *key, json_t *value)
{
	if (json_put(*object, key, value)) {
		json_decref(*object);
		*object = NULL;
	}
}

json_t *json_at(const json_t *root, const char *path)
{
	size_t length = strcspn(path, ".");
	char key[MAX_KEY + 1] = "";
	json_t *member;

	memcpy(key, path, MIN(length, MAX_KEY));
	member = json_object_get(root, key);
	if (path[length])
		return json_at(member, path + length + 1);
	return json_is_null(member) ? NULL : member;
}

int64_t json_integer_at(const json_t *root, const char *path)
{
	const json_t *value = json_at(root, path);

	return json_is_integer(value) ? json_integer_value(value) : -1;
}

double json_number_at(const json_t *root, const char *path)
{
	const json_t *value = json_at(root, path);

	return json_is_number(value) ? json_number_value(value) : NAN;
}

const char *json_string_at(const json_t *root, const char *path)
{
	return json_string_value(json_at(root, path));
}
