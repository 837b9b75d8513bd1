/*
 * Helpers that build and read a tree of Jansson values. A builder takes over the values that it is
 * given, and treats a NULL one as a lack of memory, so calls can be nested without checks.
 */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/util.h"
#include "base/warnings.h"

/* The count is capped at the largest integer that Jansson holds. */
json_t *count_json(uint64_t count);
/* A negative value, such as TIME_ABSENT, becomes null. */
json_t *measure_json(int64_t value);
/* The ratio is null unless `whole` is positive. */
json_t *ratio_json(double part, double whole);
/* NULL or empty text becomes null. The text must be valid UTF-8. */
json_t *name_json(const char *text);
/* Makes what the user typed, such as a path, safe to show. */
json_t *typed_json(const char *text);
/* Returns [{ kind, message }]. */
json_t *warnings_json(const struct warnings *warnings);

struct tree_member {
	const char *key;
	json_t *value;
};

json_t *tree_build_object(const struct tree_member *members, size_t count);
#define tree_object_of(members) tree_build_object(members, ARRAY_SIZE(members))
/* Returns an object that shares the values of `keys`, up to a NULL. A missing one is null. */
json_t *tree_pick(const json_t *object, const char *const *keys);

/* These two return 0 or -ENOMEM. tree_put_all() moves every key of `members` into `object`. */
int tree_put(json_t *object, const char *key, json_t *value);
int tree_put_all(json_t *object, json_t *members);
/* If these two fail, they free the container and leave it NULL, so a loop need not check. */
void tree_append(json_t **array, json_t *value);
void tree_add(json_t **object, const char *key, json_t *value);

/*
 * Readers follow a path such as "latency_ns.total.p99" and return a borrowed value. Where they meet
 * null, or `root` is NULL, they return NULL, -1, NAN or false.
 *
 * These readers are for trees that we built, which hold null for what is unknown. A key that does
 * not exist, or that has another type, is a mistake in the program: they name it and abort.
 */
json_t *tree_at(const json_t *root, const char *path);
int64_t tree_integer(const json_t *root, const char *path);
double tree_number(const json_t *root, const char *path);
const char *tree_string(const json_t *root, const char *path);
bool tree_is_true(const json_t *root, const char *path);
/* Returns the number of elements of an array. */
size_t tree_size(const json_t *root, const char *path);

/* These take a missing or mistyped key for null. They are for optional keys and users' files. */
json_t *tree_find(const json_t *root, const char *path);
int64_t tree_find_integer(const json_t *root, const char *path);
double tree_find_number(const json_t *root, const char *path);
const char *tree_find_string(const json_t *root, const char *path);
