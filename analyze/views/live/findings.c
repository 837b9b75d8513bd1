/*
 * Findings as they happen. A report reads along, and is asked for its findings as intervals end.
 * It ranks only its worst cases, so it is replaced now and then, or old trouble would hide new.
 */
#include <stdlib.h>

#include "analyze/losses.h"
#include "analyze/views/findings/evidence/baseline.h"
#include "analyze/views/findings/wording.h"
#include "analyze/views/live/internal.h"
#include "analyze/views/report/report.h"

/* A report is replaced after the shorter time once all is quiet, and at the latest after the other.
 */
#define MIN_WINDOW_NS (600 * NS_PER_S)
#define MAX_WINDOW_NS (3600 * NS_PER_S)
#define QUIET_NS (60 * NS_PER_S)
#define MAX_EARLIER_FINDINGS 100
#define MIN_REFRESH_NS (100 * NS_PER_MS)
/* Each answer reads the samples from their start, so it is asked for less often as they grow. */
#define REFRESHES_IN_SAMPLED_TIME 100

/* The keys are those of a finding. */
static const struct column columns[] = {
	{ "when", "FROM", TYPE_TEXT, 12 },
	{ "severity", "SEVERITY", TYPE_TEXT, 9 },
	{ "summary", "FINDING", TYPE_TEXT, 0 },
};

/* The default order is not that of any column. */
const struct live_table empty_finding_table = { columns, ARRAY_SIZE(columns), ARRAY_SIZE(columns) };

int live_findings_consume(struct live_findings *findings, const struct batch *batch)
{
	if (!findings->earlier) {
		findings->window = *findings->info;
		findings->earlier = json_array();
	}
	if (!findings->report)
		findings->report = report_create(&findings->window, false);
	if (!findings->report || !findings->earlier)
		return -ENOMEM;
	findings->window.losses = findings->info->losses;
	return report_ops(findings->report)->consume(findings->report, batch);
}

int64_t live_findings_due_ns(const struct live_findings *findings)
{
	const struct report *report = findings->report;

	return report ? report_ops(report)->snapshot_due_ns(report) : 0;
}

static int adapt(const struct live_findings *findings, json_t *finding)
{
	int64_t start_ns = MAX(tree_find_integer(finding, "start_ns"), 0);

	if (findings->is_pipe)
		json_object_del(finding, "command");
	return tree_put(finding, "when",
			json_string(live_time_label(findings->info, start_ns).text));
}

/* The window ends at `until_ns`, or a stored capture's samples would tell of what is yet to come.
 */
static int ask_report(struct live_findings *findings, int64_t until_ns)
{
	struct warnings *warnings = malloc(sizeof(*warnings));
	json_t *root, *finding;
	size_t i;

	if (!warnings)
		return -ENOMEM;
	*warnings = *findings->info->warnings;
	findings->window.filter.end_ns = until_ns;
	root = report_snapshot(findings->report, warnings);
	findings->window.filter.end_ns = findings->info->filter.end_ns;
	free(warnings);
	if (!root)
		return -ENOMEM;
	json_decref(findings->current);
	findings->current = json_incref(tree_at(root, "findings"));
	json_decref(root);
	json_array_foreach(findings->current, i, finding)
		if (adapt(findings, finding))
			return -ENOMEM;
	return 0;
}

static int refresh(struct live_findings *findings, int64_t now_ns)
{
	int64_t wait_ns = MIN_REFRESH_NS;

	if (now_ns < findings->due_ns)
		return 0;
	if (meta_has_samples(findings->info->meta))
		wait_ns = MAX(wait_ns, now_ns / REFRESHES_IN_SAMPLED_TIME);
	findings->due_ns = now_ns + wait_ns;
	return ask_report(findings, now_ns);
}

static bool records_completions(const struct trace_info *info, const struct device *device)
{
	return device_saw(device, EVENT_COMPLETE) ||
	       json_is_false(tree_find(meta_document(info->meta), "masked"));
}

/* Where the completion may just be missing from the trace, its absence proves nothing. */
static bool is_overdue(const struct trace_info *info, const struct request *request, int64_t now_ns)
{
	const struct device *device = request->device;

	return now_ns - request_start_ns(request) >= MIN_HANG_NS && !request->seems_lost &&
	       op_has_bios(request->op) && records_completions(info, device) &&
	       request->stage != STAGE_REMAPPED &&
	       (request->stage != STAGE_SUBMITTED || !device->has_requests) &&
	       !losses_within(info, request_start_ns(request), now_ns) &&
	       filter_selects_any_time(&info->filter, request);
}

static json_t *describe_overdue(const struct request *oldest, size_t count, int64_t now_ns)
{
	struct party party = party_from_process(oldest->process);
	int64_t start_ns = request_start_ns(oldest);
	struct phrase summary = say(
		"%s on %s %s not completed after %s%s.", say_count((double)count, "request").text,
		device_title(oldest->device), count > 1 ? "have" : "has", count > 1 ? "up to " : "",
		format_duration(now_ns - start_ns).text);
	struct phrase evidence = say("%s %s, last seen %s.", count > 1 ? "The oldest is" : "It is",
				     say_request(oldest, &party).text, request_whereabouts(oldest));

	return json_pack("{ss ss ss so so ss s[s] ss}", "kind", "overdue", "severity", "warning",
			 "device", oldest->device->label, "start_ns", measure_json(start_ns),
			 "end_ns", measure_json(now_ns), "summary", summary.text, "evidence",
			 evidence.text, "advice",
			 "Read the kernel log for timeouts and hung tasks. The cause can be judged "
			 "once the requests end.");
}

/* The report hears of a request only when it ends, which is too late for a disk that hangs now. */
static int add_overdue(const struct live_findings *findings, json_t *list,
		       const struct device_snapshot *device, int64_t now_ns)
{
	const struct request *oldest = NULL;
	json_t *finding;
	size_t count = 0;

	for (size_t i = 0; i < device->count; i++)
		if (is_overdue(findings->info, &device->requests[i], now_ns) && !count++)
			oldest = &device->requests[i];
	if (!count)
		return 0;
	finding = describe_overdue(oldest, count, now_ns);
	return json_array_append_new(list, finding) ? -ENOMEM : adapt(findings, finding);
}

static bool is_alarm(const json_t *finding)
{
	return strcmp(tree_string(finding, "severity"), "info") != 0;
}

static bool comes_before(const json_t *finding, const json_t *other)
{
	if (is_alarm(finding) != is_alarm(other))
		return is_alarm(finding);
	return tree_integer(finding, "end_ns") > tree_integer(other, "end_ns");
}

static int insert_in_order(json_t *list, const json_t *more)
{
	json_t *finding;
	size_t i;

	json_array_foreach(more, i, finding) {
		size_t at = json_array_size(list);

		while (at && comes_before(finding, json_array_get(list, at - 1)))
			at--;
		if (json_array_insert(list, at, finding))
			return -ENOMEM;
	}
	return 0;
}

static bool have_same(const json_t *finding, const json_t *other, const char *key)
{
	return json_equal(tree_at(finding, key), tree_at(other, key));
}

/* A finding's figures and times change as its incident goes on. */
static bool was_shown(const json_t *shown, const json_t *finding)
{
	const json_t *old;
	size_t i;

	json_array_foreach(shown, i, old)
		if (have_same(old, finding, "kind") && have_same(old, finding, "device") &&
		    have_same(old, finding, "severity") &&
		    tree_integer(old, "start_ns") <= tree_integer(finding, "end_ns") &&
		    tree_integer(finding, "start_ns") <= tree_integer(old, "end_ns"))
			return true;
	return false;
}

static int fill_pane(struct live_findings *findings, struct live_frame *frame)
{
	json_t *finding;
	size_t i;

	json_array_foreach(frame->findings, i, finding) {
		struct value values[ARRAY_SIZE(columns)];

		for (size_t column = 0; column < ARRAY_SIZE(columns); column++)
			values[column] = column_value(&columns[column], finding);
		if (live_table_add(&frame->panes[PANE_FINDINGS], values) ||
		    (!was_shown(findings->shown, finding) &&
		     json_array_append(frame->new_findings, finding)))
			return -ENOMEM;
	}
	json_decref(findings->shown);
	findings->shown = json_incref(frame->findings);
	return 0;
}

static bool is_window_over(const struct live_findings *findings, int64_t now_ns)
{
	const json_t *latest = json_array_get(findings->shown, 0);
	bool is_quiet =
		!latest || !is_alarm(latest) || now_ns - tree_integer(latest, "end_ns") > QUIET_NS;

	return now_ns - findings->window.filter.start_ns >=
	       (is_quiet ? MIN_WINDOW_NS : MAX_WINDOW_NS);
}

static int start_next_window(struct live_findings *findings, int64_t now_ns)
{
	struct trace_info *window = &findings->window;
	json_t *finding;
	size_t i;

	if (ask_report(findings, now_ns))
		return -ENOMEM;
	json_array_foreach(findings->current, i, finding)
		if (is_alarm(finding) && json_array_append(findings->earlier, finding))
			return -ENOMEM;
	while (json_array_size(findings->earlier) > MAX_EARLIER_FINDINGS)
		json_array_remove(findings->earlier, 0);
	json_array_clear(findings->current);
	report_free(findings->report);
	window->filter.start_ns = now_ns + 1;
	window->filter.narrows = window->has_start = true;
	findings->report = report_create(window, false);
	return findings->report ? 0 : -ENOMEM;
}

int live_findings_describe(struct live_findings *findings, struct live_frame *frame,
			   const struct snapshot *in_flight)
{
	int64_t now_ns = frame->end_ns;
	int result;

	frame->findings = json_array();
	frame->new_findings = json_array();
	if (!frame->findings || !frame->new_findings)
		return -ENOMEM;
	if (!findings->report)
		return 0;
	result = in_flight ? refresh(findings, now_ns)
			   : ask_report(findings, findings->info->filter.end_ns);
	for (size_t i = 0; in_flight && i < in_flight->device_count && !result; i++)
		result = add_overdue(findings, frame->findings, &in_flight->devices[i], now_ns);
	result = result ?: insert_in_order(frame->findings, findings->current);
	result = result ?: insert_in_order(frame->findings, findings->earlier);
	result = result ?: fill_pane(findings, frame);
	if (!result && in_flight && is_window_over(findings, now_ns))
		result = start_next_window(findings, now_ns);
	return result;
}

void live_findings_free(struct live_findings *findings)
{
	report_free(findings->report);
	json_decref(findings->current);
	json_decref(findings->earlier);
	json_decref(findings->shown);
}
