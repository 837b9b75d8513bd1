/*
 * Small additions to Jansson for building and reading the report's document. Builders take over the
 * values that they are given, and treat a NULL one as a lack of memory, so they nest freely.
 */
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "base/util.h"
#include "base/warnings.h"

/* Capped at the largest integer that Jansson holds. */
json_t *json_count(uint64_t count);
/* null if negative, such as TIME_ABSENT. */
json_t *json_measure(int64_t value);
/* null unless `whole` is positive. */
json_t *json_ratio(double part, double whole);
/* null if `text` is NULL or empty. It must be valid UTF-8. */
json_t *json_name(const char *text);
/* What the user typed, such as a path, made safe to show. */
json_t *json_typed(const char *text);
/* [{ kind, message }] */
json_t *json_warnings(const struct warnings *warnings);

struct json_member {
	const char *key;
	json_t *value;
};

/* An object from an array of members. */
#define json_object_of(members) json_build_object(members, ARRAY_SIZE(members))

json_t *json_build_object(const struct json_member *members, size_t count);

/* An object of the keys listed, up to a NULL. It shares their values; a missing one is null. */
json_t *json_pick(const json_t *object, const char *const *keys);

/* These two return 0 or -ENOMEM. json_put_all() moves every key of `members` into `object`. */
int json_put(json_t *object, const char *key, json_t *value);
int json_put_all(json_t *object, json_t *members);
/* On failure the array is freed and left NULL, so a loop need not check each step. */
void json_append(json_t **array, json_t *value);
/* The same for an object. */
void json_add(json_t **object, const char *key, json_t *value);

/* Readers follow a path such as "latency_ns.total.p99". `root` may be NULL. */

/* Borrowed; NULL if it is missing or null. */
json_t *json_at(const json_t *root, const char *path);
/* -1 if it is no integer. */
int64_t json_integer_at(const json_t *root, const char *path);
/* NAN if it is no number. */
double json_number_at(const json_t *root, const char *path);
/* NULL if it is no string. */
const char *json_string_at(const json_t *root, const char *path);
