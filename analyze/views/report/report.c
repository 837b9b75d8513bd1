#include "analyze/views/report/report.h"

#include <stdlib.h>

#include "analyze/views/charts/charts.h"
#include "analyze/views/findings/findings.h"
#include "analyze/views/report/sections.h"
#include "analyze/views/section.h"

/* clang-format off */
#define OLD(section) { .old = &section }
#define NEW(section) { .new = &section }
/* clang-format on */

static const struct {
	const struct report_section *old;
	const struct section *new;
} sections[] = {
	NEW(frame_section),    NEW(statistics_section),
	NEW(load_section),     NEW(stack_section),
	NEW(verdict_section),  NEW(findings_section), /* after the verdict */
	NEW(capture_section),  NEW(reconciliation_section),
	NEW(dirtiers_section), NEW(files_section),
	NEW(charts_section),   NEW(trust_section), /* last, since any other may warn */
};

static bool is_wanted(size_t i, bool with_charts)
{
	return with_charts || !(sections[i].old ? sections[i].old->for_charts_only
						: sections[i].new->for_charts_only);
}

static int create_sections(void **states, struct analysis *analysis, bool with_charts)
{
	for (size_t i = 0; i < ARRAY_SIZE(sections); i++) {
		const struct section *new = sections[i].new;

		if ((new && !new->create) || !is_wanted(i, with_charts))
			continue;
		states[i] = new ? new->create(analysis_info(analysis))
				: sections[i].old->create(analysis);
		if (!states[i] || (new &&analysis_add_view(analysis, &new->ops, states[i])))
			return -ENOMEM;
	}
	return 0;
}

static int describe_sections(json_t **root, void **states, const struct analysis *analysis,
			     bool with_charts)
{
	const struct trace_info *info = analysis_info(analysis);
	struct report_document document = {
		.root = json_pack("{si}", "schema", REPORT_SCHEMA),
		.devices = calloc(info_device_count(info) + 1, sizeof(json_t *)),
		.info = info,
		.warnings = info->warnings,
		.analysis = analysis,
	};
	int result = document.root && document.devices ? 0 : -ENOMEM;

	for (size_t i = 0; !result && i < ARRAY_SIZE(sections); i++)
		if (is_wanted(i, with_charts))
			result = sections[i].new ? sections[i].new->describe(states[i], &document)
						 : sections[i].old->describe(states[i], &document);
	free(document.devices);
	if (result)
		json_decref(document.root);
	else
		*root = document.root;
	return result;
}

int report_build(json_t **root, struct analysis *analysis, bool with_charts, struct error *error)
{
	void *states[ARRAY_SIZE(sections)] = { 0 };
	int result = create_sections(states, analysis, with_charts);

	*root = NULL;
	if (!result)
		result = analysis_run(analysis, error);
	if (!result)
		result = describe_sections(root, states, analysis, with_charts);
	for (size_t i = 0; i < ARRAY_SIZE(sections); i++)
		if (states[i])
			(sections[i].new ? sections[i].new->free
					 : sections[i].old->destroy)(states[i]);
	return result;
}
