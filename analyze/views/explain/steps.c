#include "analyze/views/explain/steps.h"

#include "analyze/stats/json.h"

struct steps {
	struct step {
		const char *event;
		int64_t time_ns;
		const char *then; /* NULL if it stays where it was */
	} list[DOSSIER_RETRIES + 10];
	size_t count;
};

/* Steps at one moment stay in the order in which they were added. */
static void add(struct steps *steps, const char *event, int64_t time_ns, const char *then)
{
	size_t at = steps->count;

	if (time_ns == TIME_ABSENT)
		return;
	for (; at && steps->list[at - 1].time_ns > time_ns; at--)
		steps->list[at] = steps->list[at - 1];
	steps->list[at] = (struct step){ event, time_ns, then };
	steps->count++;
}

static void add_retries(struct steps *steps, const struct dossier *dossier)
{
	int64_t issued_ns = dossier->request.issued_ns;

	for (size_t i = 0; i < dossier->around.retry_step_count; i++) {
		const struct retry_step *step = &dossier->around.retry_steps[i];

		add(steps, step->is_issue ? "reissued" : "requeued", step->time_ns,
		    step->is_issue ? "device" : "queue");
		if (step->is_issue)
			issued_ns = step->time_ns;
	}
	if (issued_ns != dossier->request.last_issued_ns)
		add(steps, "reissued", dossier->request.last_issued_ns, "device");
}

static void gather(struct steps *steps, const struct dossier *dossier)
{
	const struct request *request = &dossier->request;
	bool knows_issues = device_saw(request->device, EVENT_ISSUE);
	bool preflushes = request->preflushed_ns != TIME_ABSENT;

	add(steps, "queued", request->queued_ns, knows_issues ? "queue" : "unknown");
	add(steps, "allocated", request->allocated_ns, preflushes ? "flush" : NULL);
	if (request->sectors)
		add(steps, "preflushed", request->preflushed_ns, "queue");
	add(steps, "inserted", request->inserted_ns, NULL);
	add(steps, "merged", dossier->last_merge_ns, NULL);
	add(steps, "issued", request->issued_ns, "device");
	add_retries(steps, dossier);
	if (request->stage == STAGE_FLUSHING)
		add(steps, "written", request->data_done_ns, "flush");
	add(steps, outcome_names[request->outcome], request->ended_ns, NULL);
}

json_t *steps_describe(const struct dossier *dossier)
{
	struct steps steps = { .count = 0 };
	json_t *array = json_array();
	const char *then = "queue";

	gather(&steps, dossier);
	for (size_t i = 0; i < steps.count; i++) {
		const struct step *step = &steps.list[i];

		then = step->then ? step->then : then;
		json_append(&array, json_pack("{ss so ss?}", "event", step->event, "time_ns",
					      json_measure(step->time_ns), "then",
					      i + 1 < steps.count ? then : NULL));
	}
	return array;
}
