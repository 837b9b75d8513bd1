/* `ioparse explain --wait`: one wait with its chain, and the rest of the fsync that it is part of.
 */
#include <stdlib.h>

#include "analyze/views/waits/internal.h"

struct explainer {
	const struct trace_info *info;
	struct output *output;
	enum format format;
	uint64_t id;
	struct history history;
	json_t *explained; /* NULL until the wait has ended */
	struct wait wait;
	struct wait_totals fsync;
};

void *wait_explainer_create(const struct trace_info *info, struct output *output,
			    enum format format, uint64_t id)
{
	struct explainer *view = malloc(sizeof(*view));

	if (view)
		*view = (struct explainer){ info, output, format, id };
	return view;
}

static int add_if_in_fsync(struct explainer *view, const struct wait *wait)
{
	const struct party *party;

	if (wait->process != view->wait.process || wait->fsync_start_ns == TIME_ABSENT ||
	    wait->fsync_start_ns != view->wait.fsync_start_ns)
		return 0;
	party = party_of(&view->history.parties, wait->process);
	return party ? wait_totals_add(&view->fsync, party, wait) : -ENOMEM;
}

static int explain(struct explainer *view, const struct wait *wait)
{
	const struct wait *earlier;

	view->wait = *wait;
	view->explained = wait_explain(&view->history, wait).json;
	for (size_t ring = 0; ring < ARRAY_SIZE(view->history.waits); ring++)
		for (uint64_t age = 0; (earlier = history_wait(&view->history, ring, age)); age++)
			if (add_if_in_fsync(view, earlier))
				return -ENOMEM;
	return view->explained ? 0 : -ENOMEM;
}

static int consume(void *arg, const struct batch *batch)
{
	struct explainer *view = arg;
	int result = 0;

	for (size_t i = 0; !result && i < batch->count; i++) {
		const struct record *record = &batch->records[i];
		const struct wait *wait = record->kind == RECORD_WAIT_ENDED ? record->wait : NULL;

		if (wait && wait->id == view->id)
			result = explain(view, wait);
		if (!view->explained)
			result = result ?: history_add(&view->history, record);
		else if (wait)
			result = result ?: add_if_in_fsync(view, wait);
	}
	return result;
}

static json_t *describe(const struct explainer *view)
{
	const struct trace_info *info = view->info;
	json_t *wait = json_copy(view->explained);

	tree_add(&wait, "fsync", wait_totals_describe(&view->fsync));
	return json_pack("{si s{so si} s[o] so}", "schema", 1, "trace", "wall_zero_ns",
			 measure_json(info->totals->wall_zero_ns), "utc_offset_s",
			 info_utc_offset(info), "waits", wait, "warnings",
			 warnings_json(info->warnings));
}

static int finish(void *arg)
{
	struct explainer *view = arg;
	json_t *root;
	int result;

	if (!view->explained)
		return view->info->totals->has_waits ? -ENOENT : -ENODATA;
	root = describe(view);
	result = root ? document_write(view->output, view->format, &explained_wait_layout, root)
		      : -ENOMEM;
	json_decref(root);
	return result;
}

static void explainer_free(void *arg)
{
	struct explainer *view = arg;

	json_decref(view->explained);
	wait_totals_free(&view->fsync);
	history_free(&view->history);
	free(view);
}

const struct view_type wait_explainer_view = { { HISTORY_RECORDS, consume },
					       finish,
					       explainer_free };
