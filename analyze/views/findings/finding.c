#include "analyze/views/findings/finding.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/array.h"
#include "formats/context/meta.h"

#define INTERVALS_SHOWN 30
#define KIND_ADDRESS(kind) &(kind),

const struct finding_kind *const finding_kinds[] = { FINDING_KINDS(KIND_ADDRESS) };

static const char *const severity_names[] = { "info", "warning", "critical" };

static size_t kind_rank(const struct finding_kind *kind)
{
	size_t rank = 0;

	while (finding_kinds[rank] != kind)
		rank++;
	return rank;
}

const char *input_missing_completions(const struct finding_input *input)
{
	const struct warnings *warnings = input->info->warnings;

	if (warnings_have(warnings, "missing-cpu") || warnings_have(warnings, "truncated") ||
	    warnings_have(warnings, "damaged"))
		return "Part of the capture is missing, and the completions may be in that part.";
	if (!device_saw(input->device, EVENT_QUEUE) && !device_saw(input->device, EVENT_REQUEUE))
		return "The capture left out some kinds of event. Without R, a request that was "
		       "sent twice looks just like this.";
	return NULL;
}

bool input_has_traced_members(const struct finding_input *input, const struct device *device)
{
	if (!layers_members(input->layers, device->number))
		return false;
	for (size_t i = 0; i < info_device_count(input->info); i++)
		if (device_is_traced(info_device(input->info, i)) &&
		    layers_is_above(input->layers, device->number,
				    info_device(input->info, i)->number))
			return true;
	return false;
}

const char *advice_without_service_time(const struct finding_input *input)
{
	if (input_has_traced_members(input, input->device))
		return "See in the report's stack how much of the time this layer added. If most, "
		       "look at its own work (encryption, parity, metadata); if little, at the "
		       "devices beneath.";
	if (!device_is_bio_based(input->device))
		return "Without D events the trace cannot tell queue from device: record again "
		       "with no mask (-a).";
	return "The trace cannot tell queue from device at this layer: trace any disks beneath it "
	       "too, with `iocap --stack`.";
}

static const struct device *find_device(struct finding_input *input, uint32_t number)
{
	const struct trace_info *info = input->info;
	struct device *device;

	for (size_t i = 0; i < info_device_count(info); i++)
		if (info_device(info, i)->number == number)
			return info_device(info, i);
	device = map_get_or_add(&input->findings->silent_devices, number, sizeof(*device));
	if (!device)
		return NULL;
	device->number = number;
	device->index = UINT32_MAX;
	snprintf(device->label, sizeof(device->label), "%u,%u", device_major(number),
		 device_minor(number));
	snprintf(device->name, sizeof(device->name), "%s",
		 meta_device_name(info->meta, number) ?: "");
	snprintf(device->kernel_name, sizeof(device->kernel_name), "%s",
		 meta_device_kernel_name(info->meta, number) ?: "");
	return device;
}

int input_choose_device(struct finding_input *input, uint32_t number)
{
	input->device = find_device(input, number);
	if (!input->device)
		return -ENOMEM;
	return filter_selects_device(&input->info->filter, input->device);
}

int input_choose_stack(struct finding_input *input, uint32_t number)
{
	int selected = input_choose_device(input, number);

	for (size_t i = 0; !selected && i < info_device_count(input->info); i++) {
		const struct device *other = info_device(input->info, i);

		selected = filter_selects_device(&input->info->filter, other) &&
			   layers_are_related(input->layers, other->number, number);
	}
	return selected;
}

const struct party *input_keep_party(struct finding_input *input, const struct party *party)
{
	struct party *kept = map_get(&input->attributor->parties.by_key, party_key(party));

	if (kept)
		return kept;
	kept = map_get_or_add(&input->findings->parties, party_key(party), sizeof(*kept));
	if (kept) {
		*kept = *party;
		kept->index = UINT32_MAX;
	}
	return kept;
}

static int64_t time_in_window(const struct trace_info *info, uint64_t clock_ns)
{
	uint64_t time_ns = clock_ns - MIN(clock_ns, info->totals->zero_ns);

	return MAX((int64_t)MIN(time_ns, (uint64_t)info_window_end(info)), info_window_start(info));
}

struct time_span input_sample_span(const struct finding_input *input, const struct sample *sample)
{
	return (struct time_span){ time_in_window(input->info, sample->from_ns),
				   time_in_window(input->info, sample->to_ns) };
}

struct finding *finding_add(struct finding_input *input, enum severity severity, int64_t start_ns,
			    int64_t end_ns)
{
	struct findings *findings = input->findings;

	if (array_reserve(findings->list, findings->capacity, findings->count + 1))
		return NULL;
	findings->list[findings->count] = (struct finding){
		.kind = input->kind,
		.device = input->device,
		.severity = severity,
		.start_ns = start_ns,
		.end_ns = end_ns,
		.keys = json_pack("{sn s[] sn sn s[] s[]}", "summary", "evidence", "advice",
				  "command", "also", "other_devices"),
	};
	return &findings->list[findings->count++];
}

void findings_free(struct findings *findings)
{
	for (size_t i = 0; i < findings->count; i++)
		json_decref(findings->list[i].keys);
	free(findings->list);
	map_free(&findings->silent_devices, free);
	map_free(&findings->parties, free);
}

bool finding_outranks(const struct finding *finding, const struct finding *other)
{
	if (finding->severity != other->severity)
		return finding->severity > other->severity;
	if (finding->kind != other->kind)
		return kind_rank(finding->kind) < kind_rank(other->kind);
	if (finding->harm != other->harm)
		return finding->harm > other->harm;
	if (finding->latency_ns != other->latency_ns)
		return finding->latency_ns > other->latency_ns;
	if (finding->start_ns != other->start_ns)
		return finding->start_ns < other->start_ns;
	return finding->device->number < other->device->number;
}

static int by_rank(const void *first, const void *second)
{
	return finding_outranks(second, first) - finding_outranks(first, second);
}

static json_t *describe(const struct finding *finding)
{
	json_t *object = json_pack(
		"{ss ss so so so so}", "kind", finding->kind->name, "severity",
		severity_names[finding->severity], "device", name_json(finding->device->label),
		"device_name", name_json(finding->device->name), "start_ns",
		measure_json(finding->start_ns), "end_ns", measure_json(finding->end_ns));

	party_put(&object, "victim", finding->victim);
	party_put(&object, "culprit", finding->culprit);
	tree_add(&object, "file", name_json(finding->file));
	if (json_object_update(object, finding->keys)) {
		json_decref(object);
		return NULL;
	}
	return object;
}

json_t *findings_describe(struct findings *findings)
{
	json_t *array = json_array();

	if (findings->count)
		qsort(findings->list, findings->count, sizeof(*findings->list), by_rank);
	for (size_t i = 0; i < findings->count; i++)
		if (!findings->list[i].folded)
			tree_append(&array, describe(&findings->list[i]));
	return array;
}

void finding_set(struct finding *finding, const char *key, json_t *value)
{
	tree_add(&finding->keys, key, value);
}

void finding_list(struct finding *finding, const char *key, json_t *value)
{
	json_t *list = json_object_get(finding->keys, key), *member;
	size_t i;

	json_array_foreach(list, i, member) {
		if (json_equal(member, value)) {
			json_decref(value);
			return;
		}
	}
	if (json_array_append_new(list, value)) {
		json_decref(finding->keys);
		finding->keys = NULL;
	}
}

void finding_summary(struct finding *finding, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	finding_set(finding, "summary", json_vsprintf(format, arguments));
	va_end(arguments);
}

void finding_evidence(struct finding *finding, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	finding_list(finding, "evidence", json_vsprintf(format, arguments));
	va_end(arguments);
}

void finding_advice(struct finding *finding, const char *advice)
{
	finding_set(finding, "advice", json_string(advice));
}

void finding_advise(struct finding *finding, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	finding_set(finding, "advice", json_vsprintf(format, arguments));
	va_end(arguments);
}

void finding_more_advice(struct finding *finding, const char *advice)
{
	finding_advise(finding, "%s %s", tree_find_string(finding->keys, "advice") ?: "", advice);
}

static void show(struct finding *finding, const struct trace_info *info, const char *view,
		 struct selection selection, const char *flags)
{
	char arguments[sizeof(selection.text) + 64];

	snprintf(arguments, sizeof(arguments), "%s%s%s", selection.text, *flags ? " " : "", flags);
	finding_set(finding, "command", command_line(info, view, arguments));
}

void finding_show_window(struct finding *finding, const struct trace_info *info, const char *view,
			 const char *flags)
{
	show(finding, info, view,
	     command_selection(info, finding->device, finding->start_ns, finding->end_ns), flags);
}

/* Picks an interval that gives a screenful of rows, from just before the finding to just after. */
void finding_show_intervals(struct finding *finding, const struct trace_info *info)
{
	static const int steps[] = { 1, 2, 5 };
	int64_t length_ms = (finding->end_ns - finding->start_ns) / NS_PER_MS, ms = 1, scale = 1;
	int64_t interval_ns, after_ns;
	char flags[64];

	for (size_t i = 0; ms * (INTERVALS_SHOWN / 2) < length_ms;
	     i = (i + 1) % ARRAY_SIZE(steps)) {
		ms = steps[i] * scale;
		scale *= i + 1 == ARRAY_SIZE(steps) ? 10 : 1;
	}
	interval_ns = ms * NS_PER_MS;
	after_ns = MIN(4 * interval_ns, INT64_MAX - finding->end_ns);
	snprintf(flags, sizeof(flags), "--style short --interval %" PRId64 "%s",
		 ms < 1000 ? ms : ms / 1000, ms < 1000 ? "ms" : "s");
	show(finding, info, "iostat",
	     command_selection(info, finding->device,
			       (finding->start_ns / interval_ns - 4) * interval_ns,
			       (finding->end_ns + after_ns) / interval_ns * interval_ns - 1),
	     flags);
}

void finding_show_request(struct finding *finding, const struct trace_info *info, uint64_t id)
{
	char number[24];

	snprintf(number, sizeof(number), "%" PRIu64, id);
	finding_set(finding, "command", command_line(info, "explain", number));
	finding_set(finding, "request_id", count_json(id));
}
