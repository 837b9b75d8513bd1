#include "capture/ftrace/schema.h"

#include <event-parse.h>
#include <stdlib.h>

#define SIZE(bytes) (1u << (bytes))
#define ANY_SIZE_FROM(bytes) (~0u << (bytes))

static const struct {
	const char *name;
	uint32_t sizes; /* those that the decoder can read */
	const char *old_name;
} known_fields[FIELD_COUNT] = {
	[FIELD_PID] = { "common_pid", SIZE(4) },
	[FIELD_DEV] = { "dev", SIZE(4) },
	[FIELD_SECTOR] = { "sector", SIZE(4) | SIZE(8) },
	[FIELD_NR_SECTOR] = { "nr_sector", SIZE(4) },
	[FIELD_RWBS] = { "rwbs", ANY_SIZE_FROM(6) },
	[FIELD_COMM] = { "comm", ANY_SIZE_FROM(PROCESS_NAME_BYTES) },
	[FIELD_ERROR] = { "error", SIZE(4), "errors" },
	[FIELD_BYTES] = { "bytes", SIZE(4) },
	[FIELD_CMD] = { "cmd", SIZE(4) },
	[FIELD_NEW_SECTOR] = { "new_sector", SIZE(4) | SIZE(8) },
	[FIELD_OLD_DEV] = { "old_dev", SIZE(4) },
	[FIELD_OLD_SECTOR] = { "old_sector", SIZE(4) | SIZE(8) },
	[FIELD_NR_RQ] = { "nr_rq", SIZE(4) },
};

int schema_read_header(struct schema *schema, const char *text, struct error *error)
{
	struct tep_handle *parser = tep_alloc();
	char *copy = strdup(text);

	if (parser && copy && *copy && !tep_parse_header_page(parser, copy, strlen(copy), 0))
		schema->long_bytes = tep_get_header_page_size(parser);
	free(copy);
	tep_free(parser);
	if (schema->long_bytes != sizeof(uint32_t) && schema->long_bytes != sizeof(uint64_t))
		return error_set(error, EPROTO,
				 "this kernel's events/header_page is not understood");
	return 0;
}

static int place_fields(struct event_layout *layout, struct tep_event *event, struct error *error)
{
	for (int id = 0; id < FIELD_COUNT; id++) {
		struct tep_format_field *field = tep_find_any_field(event, known_fields[id].name);

		if (!field && known_fields[id].old_name)
			field = tep_find_any_field(event, known_fields[id].old_name);
		if (!field && id != FIELD_PID)
			continue;
		if (!field || field->offset < 0 || field->offset > INT16_MAX || field->size < 0 ||
		    field->size > 31 || !(known_fields[id].sizes & SIZE(field->size)))
			return error_set(
				error, EPROTO,
				"this kernel's %s has a field '%s' that is not understood; "
				"a newer iocap may know it",
				event->name, known_fields[id].name);
		layout->fields[id] = (struct field_location){ field->offset, field->size };
		layout->min_bytes = MAX(layout->min_bytes, (uint32_t)(field->offset + field->size));
	}
	return 0;
}

static int add_layout(struct schema *schema, struct tep_event *event, struct error *error)
{
	struct event_layout layout = { tracepoint_find(event->name, strlen(event->name)) };
	const struct field_location *fields = layout.fields;
	int result;

	if (!layout.tracepoint || schema->count == MAX_LAYOUTS || event->id < 0 ||
	    event->id > UINT16_MAX)
		return error_set(error, EPROTO, "%s is not a block tracepoint", event->name);
	result = place_fields(&layout, event, error);
	if (result)
		return result;
	layout.id = event->id;
	layout.is_plain = fields[FIELD_PID].offset == PLAIN_AT_PID &&
			  fields[FIELD_DEV].offset == PLAIN_AT_DEV &&
			  fields[FIELD_SECTOR].offset == PLAIN_AT_SECTOR &&
			  fields[FIELD_NR_SECTOR].offset == PLAIN_AT_NR_SECTOR &&
			  fields[FIELD_SECTOR].size == sizeof(uint64_t) &&
			  fields[FIELD_RWBS].size >= sizeof(uint64_t) &&
			  !fields[FIELD_OLD_DEV].size && !fields[FIELD_NEW_SECTOR].size;
	schema->layouts[schema->count++] = layout;
	schema->layout_by_id[event->id] = schema->count;
	return 0;
}

int schema_add(struct schema *schema, const char *text, struct error *error)
{
	struct tep_handle *parser = tep_alloc();
	struct tep_event *event = NULL;
	int result;

	if (!parser)
		return -ENOMEM;
	if (tep_parse_format(parser, &event, text, strlen(text), "block") || !event)
		result = error_set(error, EPROTO, "a tracepoint's format is not understood: %.*s",
				   (int)strcspn(text, "\n"), text);
	else
		result = add_layout(schema, event, error);
	tep_free(parser);
	return result;
}
