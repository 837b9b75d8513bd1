#include "render/tree.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

#define MAX_KEY 63

json_t *count_json(uint64_t count)
{
	return json_integer(MIN(count, INT64_MAX));
}

json_t *measure_json(int64_t value)
{
	return value < 0 ? json_null() : json_integer(value);
}

json_t *ratio_json(double part, double whole)
{
	return whole > 0 && isfinite(part / whole) ? json_real(part / whole) : json_null();
}

json_t *name_json(const char *text)
{
	return text && *text ? json_string(text) : json_null();
}

json_t *typed_json(const char *text)
{
	char clean[PATH_MAX];

	text_sanitize(clean, sizeof(clean), text, strlen(text));
	return json_string(clean);
}

json_t *warnings_json(const struct warnings *warnings)
{
	json_t *rows = json_array();

	for (size_t i = 0; i < warnings->count; i++)
		tree_append(&rows, json_pack("{ss ss}", "kind", warnings->list[i].kind, "message",
					     warnings->list[i].message));
	return rows;
}

json_t *tree_build_object(const struct tree_member *members, size_t count)
{
	json_t *object = json_object();

	for (size_t i = 0; i < count; i++)
		tree_add(&object, members[i].key, members[i].value);
	return object;
}

json_t *tree_pick(const json_t *object, const char *const *keys)
{
	json_t *copy = json_object();

	for (; *keys; keys++)
		tree_add(&copy, *keys, json_incref(tree_find(object, *keys)) ?: json_null());
	return copy;
}

int tree_put(json_t *object, const char *key, json_t *value)
{
	return json_object_set_new(object, key, value) ? -ENOMEM : 0;
}

int tree_put_all(json_t *object, json_t *members)
{
	int result = json_object_update(object, members) ? -ENOMEM : 0;

	json_decref(members);
	return result;
}

void tree_append(json_t **array, json_t *value)
{
	if (json_array_append_new(*array, value)) {
		json_decref(*array);
		*array = NULL;
	}
}

void tree_add(json_t **object, const char *key, json_t *value)
{
	if (tree_put(*object, key, value)) {
		json_decref(*object);
		*object = NULL;
	}
}

static void abort_unless(bool holds, const char *path, const char *fault)
{
	if (holds)
		return;
	fprintf(stderr, "internal error: the key \"%s\" %s; please report this\n", path, fault);
	abort();
}

static json_t *follow(const json_t *object, const char *path, bool must_exist)
{
	for (const char *rest = path; object;) {
		size_t length = strcspn(rest, ".");
		char key[MAX_KEY + 1] = "";
		json_t *member;

		memcpy(key, rest, MIN(length, MAX_KEY));
		member = json_object_get(object, key);
		abort_unless(member || !must_exist, path, "does not exist");
		if (json_is_null(member))
			break;
		if (!rest[length])
			return member;
		object = member;
		rest += length + 1;
	}
	return NULL;
}

json_t *tree_at(const json_t *root, const char *path)
{
	return follow(root, path, true);
}

int64_t tree_integer(const json_t *root, const char *path)
{
	const json_t *value = tree_at(root, path);

	abort_unless(!value || json_is_integer(value), path, "is no integer");
	return value ? json_integer_value(value) : -1;
}

double tree_number(const json_t *root, const char *path)
{
	const json_t *value = tree_at(root, path);

	abort_unless(!value || json_is_number(value), path, "is no number");
	return value ? json_number_value(value) : NAN;
}

const char *tree_string(const json_t *root, const char *path)
{
	const json_t *value = tree_at(root, path);

	abort_unless(!value || json_is_string(value), path, "is no string");
	return json_string_value(value);
}

bool tree_is_true(const json_t *root, const char *path)
{
	const json_t *value = tree_at(root, path);

	abort_unless(!value || json_is_boolean(value), path, "is no boolean");
	return json_is_true(value);
}

size_t tree_size(const json_t *root, const char *path)
{
	const json_t *value = tree_at(root, path);

	abort_unless(!value || json_is_array(value), path, "is no array");
	return json_array_size(value);
}

json_t *tree_find(const json_t *root, const char *path)
{
	return follow(root, path, false);
}

int64_t tree_find_integer(const json_t *root, const char *path)
{
	const json_t *value = tree_find(root, path);

	return json_is_integer(value) ? json_integer_value(value) : -1;
}

double tree_find_number(const json_t *root, const char *path)
{
	const json_t *value = tree_find(root, path);

	return json_is_number(value) ? json_number_value(value) : NAN;
}

const char *tree_find_string(const json_t *root, const char *path)
{
	return json_string_value(tree_find(root, path));
}
