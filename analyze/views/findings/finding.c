#include "analyze/views/findings/finding.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "analyze/views/findings/command.h"
#include "analyze/views/findings/kind.h"
#include "base/array.h"

#define INTERVALS_SHOWN 30

static const char *const severity_names[] = { "info", "warning", "critical" };

struct finding *findings_add(struct findings *findings, const struct finding *finding)
{
	struct finding *added;

	if (array_reserve(findings->list, findings->capacity, findings->count + 1))
		return NULL;
	added = &findings->list[findings->count++];
	*added = *finding;
	added->words = json_pack("{sn s[] sn sn s[] s[]}", "summary", "evidence", "advice",
				 "command", "also", "other_devices");
	return added;
}

void findings_free(struct findings *findings)
{
	for (size_t i = 0; i < findings->count; i++)
		json_decref(findings->list[i].words);
	free(findings->list);
}

bool finding_outranks(const struct finding *finding, const struct finding *other)
{
	if (finding->severity != other->severity)
		return finding->severity > other->severity;
	if (finding->kind != other->kind)
		return kind_rank(finding->kind) < kind_rank(other->kind);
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

void findings_sort(struct findings *findings, size_t first)
{
	if (first < findings->count)
		qsort(findings->list + first, findings->count - first, sizeof(*findings->list),
		      by_rank);
}

static json_t *describe(const struct finding *finding)
{
	json_t *object =
		json_pack("{ss ss ss so so so}", "kind", finding->kind->name, "severity",
			  severity_names[finding->severity], "device", finding->device->label,
			  "device_name", json_name(finding->device->name), "start_ns",
			  json_measure(finding->start_ns), "end_ns", json_measure(finding->end_ns));

	if (json_object_update(object, finding->words)) {
		json_decref(object);
		return NULL;
	}
	return object;
}

json_t *findings_describe(struct findings *findings)
{
	json_t *array = json_array();

	findings_sort(findings, 0);
	for (size_t i = 0; i < findings->count; i++)
		if (!findings->list[i].folded)
			json_append(&array, describe(&findings->list[i]));
	return array;
}

void finding_set(struct finding *finding, const char *key, json_t *value)
{
	json_add(&finding->words, key, value);
}

void finding_list(struct finding *finding, const char *key, json_t *value)
{
	json_t *list = json_object_get(finding->words, key), *member;
	size_t i;

	json_array_foreach(list, i, member) {
		if (json_equal(member, value)) {
			json_decref(value);
			return;
		}
	}
	if (json_array_append_new(list, value)) {
		json_decref(finding->words);
		finding->words = NULL;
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

static void show(struct finding *finding, const struct analysis *analysis, const char *view,
		 struct selection selection, const char *flags)
{
	char arguments[sizeof(selection.text) + 64];

	snprintf(arguments, sizeof(arguments), "%s%s%s", selection.text, *flags ? " " : "", flags);
	finding_set(finding, "command", command_line(analysis, view, arguments));
}

void finding_show_window(struct finding *finding, const struct analysis *analysis, const char *view,
			 const char *flags)
{
	show(finding, analysis, view,
	     command_selection(analysis, finding->device, finding->start_ns, finding->end_ns),
	     flags);
}

/* A screenful of rows, from a little before the finding to a little after. */
void finding_show_intervals(struct finding *finding, const struct analysis *analysis)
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
	show(finding, analysis, "iostat",
	     command_selection(analysis, finding->device,
			       (finding->start_ns / interval_ns - 4) * interval_ns,
			       (finding->end_ns + after_ns) / interval_ns * interval_ns - 1),
	     flags);
}

void finding_show_request(struct finding *finding, const struct analysis *analysis, uint64_t id)
{
	char number[24];

	snprintf(number, sizeof(number), "%" PRIu64, id);
	finding_set(finding, "command", command_line(analysis, "explain", number));
	finding_set(finding, "request_id", json_count(id));
}
