#include "analyze/views/report/report.h"

#include <stdlib.h>

#include "analyze/views/charts/charts.h"
#include "analyze/views/findings/findings.h"
#include "analyze/views/report/sections.h"
#include "analyze/views/stacks/stacks.h"
#include "analyze/views/waits/waits.h"
#include "analyze/views/workload/workload.h"

/* The verdict may rest on a finding. Trust is last, since any other section may warn. */
static const struct section *const sections[] = {
	&frame_section,          &statistics_section, &load_section,    &stack_section,
	&waits_section,          &findings_section,   &verdict_section, &capture_section,
	&reconciliation_section, &dirtiers_section,   &files_section,   &charts_section,
	&blocked_section,        &slices_section,     &stacks_section,  &workload_section,
	&trust_section,
};

struct report {
	const struct trace_info *info;
	bool with_charts;
	struct view_ops ops;                /* This asks for the records of all sections. */
	void *states[ARRAY_SIZE(sections)]; /* A state is NULL if its section has none. */
};

static bool has_section(const struct report *report, size_t i)
{
	return report->with_charts || !sections[i]->for_charts_only;
}

static int64_t section_due_ns(const struct report *report, size_t i)
{
	const struct view_ops *ops = &sections[i]->ops;

	return report->states[i] && ops->snapshot_due_ns ? ops->snapshot_due_ns(report->states[i])
							 : INT64_MAX;
}

static int64_t snapshot_due(const void *report)
{
	int64_t due_ns = INT64_MAX;

	for (size_t i = 0; i < ARRAY_SIZE(sections); i++)
		due_ns = MIN(due_ns, section_due_ns(report, i));
	return due_ns;
}

static int consume(void *view, const struct batch *batch)
{
	struct report *report = view;
	const struct snapshot *in_flight = batch->in_flight;
	struct batch own = *batch;
	int result = 0;

	for (size_t i = 0; !result && i < ARRAY_SIZE(sections); i++) {
		if (!report->states[i])
			continue;
		own.in_flight = in_flight && section_due_ns(report, i) <= in_flight->time_ns
					? in_flight
					: NULL;
		result = sections[i]->ops.consume(report->states[i], &own);
	}
	return result;
}

struct report *report_create(const struct trace_info *info, bool with_charts)
{
	struct report *report = malloc(sizeof(*report));

	if (!report)
		return NULL;
	*report = (struct report){ info, with_charts, { 0, consume, snapshot_due } };
	for (size_t i = 0; i < ARRAY_SIZE(sections); i++) {
		if (!sections[i]->create || !has_section(report, i))
			continue;
		report->ops.records |= sections[i]->ops.records;
		report->states[i] = sections[i]->create(info);
		if (!report->states[i]) {
			report_free(report);
			return NULL;
		}
	}
	return report;
}

const struct view_ops *report_ops(const struct report *report)
{
	return &report->ops;
}

json_t *report_snapshot(const struct report *report, struct warnings *warnings)
{
	struct report_document document = {
		.root = json_pack("{si}", "schema", REPORT_SCHEMA),
		.devices = calloc(info_device_count(report->info) + 1, sizeof(json_t *)),
		.info = report->info,
		.warnings = warnings,
	};
	int result = document.root && document.devices ? 0 : -ENOMEM;

	for (size_t i = 0; !result && i < ARRAY_SIZE(sections); i++)
		if (has_section(report, i))
			result = sections[i]->describe(report->states[i], &document);
	free(document.devices);
	if (!result)
		return document.root;
	json_decref(document.root);
	return NULL;
}

void report_free(struct report *report)
{
	for (size_t i = 0; report && i < ARRAY_SIZE(sections); i++)
		if (report->states[i])
			sections[i]->free(report->states[i]);
	free(report);
}
