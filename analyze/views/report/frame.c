/* Says what was read, and adds an object for each device, which the other sections fill. */
#include <stdlib.h>

#include "analyze/views/report/report.h"
#include "analyze/views/report/sections.h"
#include "base/util.h"
#include "render/tree.h"

static json_t *describe_values(const struct filter_list *list)
{
	json_t *values = json_array();

	for (unsigned i = 0; i < list->count; i++)
		tree_append(&values, typed_json(list->values[i]));
	return values;
}

json_t *report_describe_filter(const struct filter *filter)
{
	json_t *pids = json_array(), *ops = json_array();

	for (unsigned i = 0; i < filter->pid_count; i++)
		tree_append(&pids, count_json(filter->pids[i]));
	for (int op = 0; op < OP_COUNT; op++)
		if (filter->ops & 1u << op)
			tree_append(&ops, json_string(op_names[op]));
	return json_pack("{so so so so so}", "devices", describe_values(&filter->devices), "pids",
			 pids, "processes", describe_values(&filter->names), "ops", ops, "cgroups",
			 describe_values(&filter->cgroups));
}

static json_t *describe_trace(const struct trace_info *info)
{
	const struct trace_totals *totals = info->totals;
	const struct tree_member members[] = {
		{ "name", typed_json(info->name_count ? info->names[0] : "") },
		{ "events", count_json(totals->events) },
		{ "duration_ns", measure_json(totals->duration_ns) },
		{ "start_ns", measure_json(info_window_start(info)) },
		{ "end_ns", measure_json(info_window_end(info)) },
		{ "wall_zero_ns", measure_json(totals->wall_zero_ns) },
		{ "utc_offset_s", totals->wall_zero_ns == TIME_ABSENT
					  ? json_null()
					  : json_integer(info_utc_offset(info)) },
		{ "filtered", json_boolean(info->filter.narrows) },
		{ "filter", report_describe_filter(&info->filter) },
		{ "loss_marks", count_json(totals->loss_marks) },
		{ "events_lost", count_json(totals->events_lost) },
		{ "sequence_gaps", count_json(totals->sequence_gaps) },
	};

	return tree_object_of(members);
}

static json_t *describe_events(const struct device *device)
{
	static const char *const letters[] = {
		[EVENT_QUEUE] = "Q",       [EVENT_BACK_MERGE] = "M", [EVENT_FRONT_MERGE] = "F",
		[EVENT_GET_REQUEST] = "G", [EVENT_REQUEUE] = "R",    [EVENT_ISSUE] = "D",
		[EVENT_COMPLETE] = "C",    [EVENT_INSERT] = "I",     [EVENT_SPLIT] = "X",
		[EVENT_REMAP] = "A",
	};
	json_t *events = json_object();

	for (size_t action = 0; action < ARRAY_SIZE(letters); action++)
		if (letters[action])
			tree_add(&events, letters[action],
				 count_json(device->tally.events[action]));
	return events;
}

static int add_device(struct report_document *document, const struct device *device)
{
	bool traced = device_is_traced(device), ends = device_saw(device, EVENT_COMPLETE);
	json_t *object;

	if (traced && !filter_selects_device(&document->info->filter, device))
		return 0;
	object = json_pack("{ss so}", "device", device->label, "name", name_json(device->name));
	if (json_array_append_new(tree_at(document->root, traced ? "devices" : "remap_sources"),
				  object))
		return -ENOMEM;
	if (!traced)
		return 0;
	document->devices[device->index] = object;
	return tree_put_all(
		object, json_pack("{sb sb so}", "bio_based", ends && device_is_bio_based(device),
				  "completions_recorded", ends, "events", describe_events(device)));
}

static int compare_numbers(const void *left, const void *right)
{
	const struct device *const *a = left, *const *b = right;

	return COMPARE((*a)->number, (*b)->number);
}

static int add_devices(struct report_document *document)
{
	size_t count = info_device_count(document->info);
	const struct device **devices = calloc(count + 1, sizeof(*devices));
	int result = 0;

	if (!devices)
		return -ENOMEM;
	for (size_t i = 0; i < count; i++)
		devices[i] = info_device(document->info, i);
	qsort(devices, count, sizeof(*devices), compare_numbers);
	for (size_t i = 0; !result && i < count; i++)
		if (devices[i]->number || device_is_traced(devices[i]))
			result = add_device(document, devices[i]);
	free(devices);
	return result;
}

/* The keys that later sections fill are made here, so that the short answers come first. */
static int describe_frame(const void *state, struct report_document *document)
{
	(void)state;
	if (tree_put_all(document->root,
			 json_pack("{so sn sn s[] s[] s[] s[]}", "trace",
				   describe_trace(document->info), "verdict", "trust", "warnings",
				   "findings", "devices", "remap_sources")))
		return -ENOMEM;
	return add_devices(document);
}

const struct section frame_section = { .describe = describe_frame };
