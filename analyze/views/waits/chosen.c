/* Explains the waits of a list of IDs, for a page. */
#include <stdlib.h>

#include "analyze/views/waits/internal.h"

struct chosen_waits {
	struct map pending; /* This holds the IDs that have not ended yet. */
	struct history history;
	json_t *explained; /* This is NULL once memory has run out. */
};

struct chosen_waits *chosen_waits_create(const json_t *ids)
{
	struct chosen_waits *chosen = calloc(1, sizeof(*chosen));
	json_t *id;
	size_t i;

	if (!chosen)
		return NULL;
	chosen->explained = json_array();
	json_array_foreach(ids, i, id)
		if (map_put(&chosen->pending, json_integer_value(id), id))
			tree_append(&chosen->explained, NULL);
	return chosen;
}

static int consume(void *view, const struct batch *batch)
{
	struct chosen_waits *chosen = view;
	int result = 0;

	for (size_t i = 0; !result && chosen->pending.count && i < batch->count; i++) {
		const struct record *record = &batch->records[i];

		if (record->kind == RECORD_WAIT_ENDED &&
		    map_remove(&chosen->pending, record->wait->id))
			tree_append(&chosen->explained,
				    wait_explain(&chosen->history, record->wait).json);
		result = history_add(&chosen->history, record);
	}
	return result;
}

const struct view_ops chosen_waits_ops = { .records = HISTORY_RECORDS, .consume = consume };

json_t *chosen_waits_describe(const struct chosen_waits *chosen)
{
	return json_copy(chosen->explained);
}

void chosen_waits_free(struct chosen_waits *chosen)
{
	if (!chosen)
		return;
	map_free(&chosen->pending, NULL);
	history_free(&chosen->history);
	json_decref(chosen->explained);
	free(chosen);
}
