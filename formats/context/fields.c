#include "formats/context/fields.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "formats/event.h"

#define MAX_TEXT_BYTES 4096

const char *field_string(const json_t *object, const char *key)
{
	const char *text = json_string_value(json_object_get(object, key));

	return text ? text : "";
}

const char *field_text(const json_t *object, const char *key, struct string_pool *pool)
{
	const char *untrusted = field_string(object, key);
	char text[MAX_TEXT_BYTES];

	if (!text_sanitize(text, sizeof(text), untrusted, strlen(untrusted)))
		return NULL;
	return string_pool_add(pool, text);
}

uint32_t value_device(const json_t *value)
{
	char *end;
	unsigned long major = strtoul(json_string_value(value) ?: "", &end, 10), minor;

	if (*end != ',')
		return 0;
	minor = strtoul(end + 1, &end, 10);
	if (*end || major > device_major(UINT32_MAX) || minor > device_minor(UINT32_MAX))
		return 0;
	return device_number(major, minor);
}

json_t *device_to_json(uint32_t device)
{
	return json_sprintf("%u,%u", device_major(device), device_minor(device));
}

json_t *text_to_json(const char *untrusted)
{
	char text[MAX_TEXT_BYTES];

	text_sanitize(text, sizeof(text), untrusted, strlen(untrusted));
	return json_string(text);
}

json_t *sanitized_copy(const json_t *value)
{
	json_t *copy, *member;
	char name[NAME_MAX];
	const char *key;
	size_t index;

	if (json_is_string(value))
		return text_to_json(json_string_value(value));
	if (json_is_array(value)) {
		copy = json_array();
		json_array_foreach(value, index, member)
			json_array_append_new(copy, sanitized_copy(member));
		return copy;
	}
	if (!json_is_object(value))
		return json_deep_copy(value);
	copy = json_object();
	json_object_foreach((json_t *)value, key, member) {
		text_sanitize(name, sizeof(name), key, strlen(key));
		json_object_set_new(copy, name, sanitized_copy(member));
	}
	return copy;
}
