/* Describes the machine, the capture and each device's settings, as NAME.meta.json gives them. */
#include "analyze/views/iostat/iostat.h"
#include "analyze/views/report/sections.h"
#include "formats/context/fields.h"
#include "render/tree.h"

json_t *report_find_device(const json_t *root, uint32_t number)
{
	json_t *device;
	size_t i;

	json_array_foreach(tree_at(root, "devices"), i, device)
		if (number && field_device(device, "device") == number)
			return device;
	return NULL;
}

/* The file may have any shape, and the report's keys have promised types. */
static json_t *copy_text(const json_t *object, const char *key)
{
	return name_json(field_string(object, key));
}

static json_t *copy_count(const json_t *object, const char *key)
{
	return measure_json(tree_find_integer(object, key));
}

static json_t *copy_list(const json_t *object, const char *key, json_type type)
{
	json_t *list = json_object_get(object, key), *copy, *value;
	size_t i;

	if (!json_is_array(list))
		return json_null();
	copy = json_array();
	json_array_foreach(list, i, value)
		if (json_typeof(value) == type)
			tree_append(&copy, json_incref(value));
	return copy;
}

static json_t *copy_settings(json_t *queue)
{
	json_t *copy = json_is_object(queue) ? json_object() : json_null(), *value;
	const char *key;

	json_object_foreach(queue, key, value)
		if (json_is_string(value) || json_is_integer(value))
			tree_add(&copy, key, json_incref(value));
	return copy;
}

static json_t *describe_iowait(const struct trace_info *info)
{
	uint64_t zero_ns = info->totals->zero_ns;
	struct samples *samples = samples_open(info->meta, SAMPLE_WITHOUT_THREADS);
	double percent = iowait_percent(samples, zero_ns + info_window_start(info),
					zero_ns + info_window_end(info));

	samples_free(samples);
	return percent >= 0 ? ratio_json(percent, 100) : json_null();
}

static json_t *describe_machine(const json_t *meta, const struct trace_info *info)
{
	const struct tree_member members[] = {
		{ "host", copy_text(meta, "host") },
		{ "kernel", copy_text(meta, "kernel") },
		{ "architecture", copy_text(meta, "architecture") },
		{ "cpus", copy_count(meta, "cpus") },
		{ "iocap", copy_text(meta, "iocap") },
		{ "command_line", copy_list(meta, "command_line", JSON_STRING) },
		{ "finished", json_boolean(tree_find(meta, "end")) },
		{ "masked", json_boolean(field_is_true(meta, "masked")) },
		{ "dump_reason", copy_text(meta, "dump_reason") },
		{ "lost_events_by_cpu", copy_list(meta, "lost_events_by_cpu", JSON_INTEGER) },
		{ "iowait_share", describe_iowait(info) },
	};

	return tree_object_of(members);
}

/* A partition has its disk's model and queue. */
static json_t *describe_device(const struct meta *meta, uint32_t number)
{
	const json_t *own = meta_device(meta, number);
	const json_t *disk = meta_device(meta, field_device(own, "partition_of")) ?: own;
	const struct tree_member members[] = {
		{ "model", copy_text(disk, "model") },
		{ "sectors", copy_count(own, "sectors") },
		{ "settings", copy_settings(tree_find(disk, "queue")) },
		{ "reconciliation", json_null() },
	};

	return tree_object_of(members);
}

static int describe_capture(const void *state, struct report_document *document)
{
	const struct trace_info *info = document->info;
	const json_t *meta = meta_document(info->meta);
	int result = tree_put(document->root, "capture",
			      meta ? describe_machine(meta, info) : json_null());
	json_t *device;
	size_t i;

	(void)state;
	json_array_foreach(tree_at(document->root, "devices"), i, device)
		result |= tree_put_all(device,
				       describe_device(info->meta, field_device(device, "device")));
	return result;
}

const struct section capture_section = { .describe = describe_capture };
