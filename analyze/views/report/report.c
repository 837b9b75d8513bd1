#include "analyze/views/report/report.h"

#include <stdlib.h>

#include "analyze/views/charts/section.h"
#include "analyze/views/findings/findings.h"
#include "analyze/views/report/context_sections.h"
#include "analyze/views/report/sections.h"

static const struct report_section *const sections[] = {
	&frame_section,    &statistics_section,
	&load_section,     &stack_section,
	&verdict_section,  &findings_section,
	&capture_section,  &reconciliation_section,
	&dirtiers_section, &files_section,
	&charts_section,   &trust_section, /* last, since any other may warn */
};

static bool is_wanted(const struct report_section *section, bool with_charts)
{
	return with_charts || !section->for_charts_only;
}

static int create_sections(void **states, struct analysis *analysis, bool with_charts)
{
	for (size_t i = 0; i < ARRAY_SIZE(sections); i++) {
		if (!sections[i]->create || !is_wanted(sections[i], with_charts))
			continue;
		states[i] = sections[i]->create(analysis);
		if (!states[i])
			return -ENOMEM;
	}
	return 0;
}

static int describe_sections(json_t **root, void **states, const struct analysis *analysis,
			     bool with_charts)
{
	struct report_document document = {
		.root = json_pack("{si}", "schema", REPORT_SCHEMA),
		.devices = calloc(tracker_device_count(analysis->tracker) + 1, sizeof(json_t *)),
		.analysis = analysis,
	};
	int result = document.root && document.devices ? 0 : -ENOMEM;

	for (size_t i = 0; !result && i < ARRAY_SIZE(sections); i++)
		if (is_wanted(sections[i], with_charts))
			result = sections[i]->describe(states[i], &document);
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
			sections[i]->destroy(states[i]);
	return result;
}
