/* The values in context files. A getter takes any JSON value or NULL, as files can be damaged. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/map.h"

/* Returns 0 unless the value is a whole number that is not negative. */
static inline uint64_t value_unsigned(const json_t *value)
{
	json_int_t number = json_integer_value(value);

	return number > 0 ? (uint64_t)number : 0;
}

static inline uint64_t field_unsigned(const json_t *object, const char *key)
{
	return value_unsigned(json_object_get(object, key));
}

static inline bool field_is_true(const json_t *object, const char *key)
{
	return json_is_true(json_object_get(object, key));
}

/* Returns the string unsanitized, or "" if the field is no string. */
const char *field_string(const json_t *object, const char *key);
/* Returns a sanitized copy in the pool; NULL if the field is empty or no string, or on failure. */
const char *field_text(const json_t *object, const char *key, struct string_pool *pool);
/* Converts "8,0" to the kernel's encoding. Anything else gives 0. */
uint32_t value_device(const json_t *value);

static inline uint32_t field_device(const json_t *object, const char *key)
{
	return value_device(json_object_get(object, key));
}

/* Each returns a new reference, or NULL without memory. */
json_t *device_to_json(uint32_t device);
json_t *text_to_json(const char *untrusted);
/* Copies any value, with each string and key sanitized. */
json_t *sanitized_copy(const json_t *value);
