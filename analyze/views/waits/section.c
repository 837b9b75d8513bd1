/* The report's account of waits: totals, the slowest waits, the stalls and the kernel's notes. */
#include <stdlib.h>

#include "analyze/views/waits/internal.h"

#define MAX_SLOWEST_WAITS 10
#define MAX_REPORTED_TOTALS 100
#define MAX_REASONS_SAID 3
#define MIN_SAID_SHARE 0.05

struct waits_state {
	const struct trace_info *info;
	struct history history;
	struct wait_totals totals;
	struct stalls stalls;
	struct ranking slowest; /* of json_t * */
	uint64_t count;
};

static void *create(const struct trace_info *info)
{
	struct waits_state *state = calloc(1, sizeof(*state));

	if (state) {
		state->info = info;
		state->slowest = (struct ranking){ MAX_SLOWEST_WAITS, sizeof(json_t *) };
	}
	return state;
}

static int rank(struct waits_state *state, const struct wait *wait)
{
	json_t **place;

	if (likely(!ranking_admits(&state->slowest, wait->duration_ns)))
		return 0;
	place = ranking_add(&state->slowest, wait->duration_ns);
	if (!place)
		return -ENOMEM;
	json_decref(*place);
	*place = wait_explain(&state->history, wait).json;
	return *place ? 0 : -ENOMEM;
}

static bool is_the_tracer(const struct process *process)
{
	return process->name[0] == 'i' && (!strcmp(process->name, "iocap") ||
					   !strncmp(process->name, "iocap-", strlen("iocap-")));
}

bool report_counts_wait(const struct filter *filter, const struct wait *wait)
{
	return !wait_is_idle(wait) && !is_the_tracer(wait->process) &&
	       filter_selects_wait(filter, wait);
}

static int add_wait(struct waits_state *state, const struct wait *wait)
{
	const struct party *party;

	if (!report_counts_wait(&state->info->filter, wait))
		return 0;
	party = party_of(&state->history.parties, wait->process);
	if (!party)
		return -ENOMEM;
	state->count++;
	if (wait_totals_add(&state->totals, party, wait))
		return -ENOMEM;
	if (wait->process->is_kernel)
		return 0;
	return rank(state, wait) ?: stalls_add_wait(&state->stalls, &state->history, party, wait);
}

static int consume(void *arg, const struct batch *batch)
{
	struct waits_state *state = arg;
	int result = 0;

	for (size_t i = 0; state->info->totals->has_waits && !result && i < batch->count; i++) {
		const struct record *record = &batch->records[i];

		if (record->kind == RECORD_WAIT_ENDED)
			result = add_wait(state, record->wait);
		else if (record->kind == RECORD_REQUEST_ENDED)
			result = stalls_add_request(&state->stalls, &state->history,
						    record->request);
		result = result ?: history_add(&state->history, record);
	}
	return result;
}

static int longest_first(const void *first, const void *second)
{
	const json_t *one = *(json_t *const *)first, *other = *(json_t *const *)second;

	return COMPARE(tree_integer(other, "duration_ns"), tree_integer(one, "duration_ns"))
		       ?: COMPARE(tree_integer(one, "id"), tree_integer(other, "id"));
}

static json_t *describe_slowest(const struct ranking *slowest)
{
	json_t *waits[MAX_SLOWEST_WAITS], *array = json_array();

	for (size_t i = 0; i < slowest->count; i++)
		waits[i] = *(json_t **)slowest->places[i].item;
	qsort(waits, slowest->count, sizeof(json_t *), longest_first);
	for (size_t i = 0; i < slowest->count; i++)
		tree_append(&array, json_deep_copy(waits[i]));
	return array;
}

static json_t *describe_notes(const struct waits_state *state)
{
	static const char *const kinds[] = { "timeout", "refused", "status", "message" };
	json_t *array = json_array();
	uint64_t count = 0;

	while (history_note(&state->history, count))
		count++;
	while (count--) {
		const struct past_note *note = history_note(&state->history, count);
		struct label disk =
			format_label("%u,%u", device_major(note->disk), device_minor(note->disk));

		if (filter_selects_time(&state->info->filter, note->time_ns))
			tree_append(&array,
				    json_pack("{so ss ss? ss}", "time_ns",
					      measure_json(note->time_ns), "kind",
					      kinds[note->kind], "device",
					      note->disk ? disk.text : NULL, "text", note->text));
	}
	return array;
}

/* The summary is about the victim of the worst stall, or else the application blocked longest. */
static json_t *summarize(const json_t *totals, const json_t *stalls)
{
	const json_t *first = json_array_get(totals, 0), *stall = json_array_get(stalls, 0), *row;
	struct words who, reasons = { "" };
	int64_t total_ns = 0, max_ns = 0;
	size_t i, said = 0;

	if (!first || tree_is_true(first, "is_kernel"))
		return json_string("No application slept uninterruptibly.");
	who = compose("%s",
		      stall ? party_title_at(stall, "victim").text : tree_string(first, "title"));
	json_array_foreach(totals, i, row) {
		if (strcmp(tree_string(row, "title"), who.text) != 0)
			continue;
		total_ns += MIN(tree_integer(row, "total_ns"), INT64_MAX - total_ns);
		max_ns = MAX(max_ns, tree_integer(row, "max_ns"));
		if (said++ < MAX_REASONS_SAID && tree_number(row, "share") >= MIN_SAID_SHARE)
			reasons = compose("%s%s %s %s", reasons.text, *reasons.text ? "," : ":",
					  FIGURE(TYPE_SHARE, row, "share"),
					  tree_string(row, "reason"));
	}
	return json_sprintf("%s was blocked for %s in all%s. Its longest wait took %s.", who.text,
			    format_duration(total_ns).text, reasons.text,
			    format_duration(max_ns).text);
}

static int describe(const void *arg, struct report_document *document)
{
	const struct waits_state *state = arg;
	json_t *totals, *stalls, *summary;

	if (!state->info->totals->has_waits)
		return tree_put(document->root, "waits", json_null());
	totals = wait_totals_describe(&state->totals);
	stalls = stalls_describe(&state->stalls);
	summary = summarize(totals, stalls);
	while (json_array_size(totals) > MAX_REPORTED_TOTALS)
		json_array_remove(totals, json_array_size(totals) - 1);
	return tree_put(document->root, "waits",
			json_pack("{so so so so so so}", "count", count_json(state->count),
				  "summary", summary, "totals", totals, "stalls", stalls, "slowest",
				  describe_slowest(&state->slowest), "kernel_notes",
				  describe_notes(state)));
}

static void state_free(void *arg)
{
	struct waits_state *state = arg;

	for (size_t i = 0; i < state->slowest.count; i++)
		json_decref(*(json_t **)state->slowest.places[i].item);
	ranking_free(&state->slowest);
	stalls_free(&state->stalls);
	wait_totals_free(&state->totals);
	history_free(&state->history);
	free(state);
}

const struct section waits_section = {
	.create = create,
	.ops = { .records = HISTORY_RECORDS, .consume = consume },
	.describe = describe,
	.free = state_free,
};
