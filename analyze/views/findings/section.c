#include "analyze/views/findings/section.h"

#include <stdlib.h>

#include "analyze/views/findings/blame/blame.h"
#include "analyze/views/findings/evidence/watch.h"
#include "analyze/views/findings/incidents.h"
#include "base/index_array.h"

struct state {
	const struct analysis *analysis;
	struct watch_commons commons;
	struct index_array watches;
	struct layers layers;
};

static int request_ended(void *arg, const struct request *request)
{
	struct state *state = arg;
	struct watch *watch =
		index_array_get(&state->watches, request->device->index, sizeof(*watch));

	if (!watch || (request->origin.upper &&
		       layers_link(&state->layers, request->origin.upper, request->device)))
		return -ENOMEM;
	return watch_request(watch, &state->commons, request);
}

static void destroy(void *arg)
{
	struct state *state = arg;

	if (!state)
		return;
	index_array_free(&state->watches, watch_free);
	programs_free(&state->commons.programs);
	ledger_free(&state->commons.ledger);
	map_free(&state->layers.links, NULL);
	free(state);
}

static void *create(struct analysis *analysis)
{
	struct state *state = calloc(1, sizeof(*state));
	struct tracker_listener listener = { .arg = state, .request_ended = request_ended };

	if (!state || tracker_listen(analysis->tracker, &listener)) {
		destroy(state);
		return NULL;
	}
	state->analysis = analysis;
	state->commons.filter = &analysis->filter;
	state->commons.totals = tracker_totals(analysis->tracker);
	return state;
}

static int find_all(struct state *state, const struct report_document *document,
		    struct findings *findings)
{
	const struct tracker *tracker = state->analysis->tracker;

	for (size_t i = 0; i < tracker_device_count(tracker); i++) {
		struct watch *watch = index_array_find(&state->watches, i);
		struct inquiry inquiry = {
			.analysis = state->analysis,
			.device = tracker_device(tracker, i),
			.ledger = &state->commons.ledger,
			.findings = findings,
		};

		if (!watch || !document->devices[i])
			continue;
		inquiry.traced_beneath = layers_lie_beneath(&state->layers, inquiry.device);
		if (watch_conclude(watch, &inquiry))
			return -ENOMEM;
		incidents_join(findings, inquiry.first_finding);
	}
	if (incidents_join_layers(findings, &state->layers, tracker_device_count(tracker)))
		return -ENOMEM;
	incidents_join_repeats(findings);
	return 0;
}

static int describe(void *arg, struct report_document *document)
{
	struct state *state = arg;
	struct findings findings = { 0 };
	int result = find_all(state, document, &findings);

	if (!result)
		result = json_put(document->root, "findings", findings_describe(&findings));
	if (!result)
		result = json_put(document->root, "delays", blame_describe(&state->commons.ledger));
	findings_free(&findings);
	return result;
}

const struct report_section findings_section = { create, describe, destroy };
