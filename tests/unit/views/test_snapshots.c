#include "analyze/analysis.h"
#include "analyze/views/report/report.h"
#include "tests/unit/harness.h"

/* Returns the final report. If `snapshots` is not NULL, it takes and counts one after each step. */
static json_t *read_report(const char *name, int *snapshots)
{
	const struct analysis_options options = { &name, 1, .filter = FILTER_EVERYTHING };
	const struct trace_info *info;
	struct analysis *analysis;
	struct report *report;
	struct error error;
	json_t *root;
	int result;

	assert_int_equal(analysis_open(&analysis, &options, &error), 0);
	info = analysis_info(analysis);
	report = report_create(info, true);
	assert_int_equal(analysis_add_view(analysis, report_ops(report), report), 0);
	while ((result = analysis_step(analysis, &error)) > 0) {
		struct warnings copy = *info->warnings;

		if (!snapshots)
			continue;
		root = report_snapshot(report, &copy);
		assert_non_null(root);
		json_decref(root);
		++*snapshots;
	}
	assert_int_equal(result, 0);
	root = report_snapshot(report, info->warnings);
	report_free(report);
	analysis_free(analysis);
	return root;
}

static void snapshots_between_steps_leave_the_report_unchanged(void **state)
{
	static const char *const names[] = { "samples/incident", "samples/stack",
					     "samples/throttled" };
	int snapshots = 0;

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		json_t *plain = read_report(names[i], NULL),
		       *stepped = read_report(names[i], &snapshots);

		assert_true(json_equal(plain, stepped));
		json_decref(plain);
		json_decref(stepped);
	}
	assert_true(snapshots > 2 * (int)ARRAY_SIZE(names));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(snapshots_between_steps_leave_the_report_unchanged),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
