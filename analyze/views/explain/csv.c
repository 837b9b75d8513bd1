#include "analyze/stats/json.h"
#include "analyze/views/explain/layout.h"
#include "render/table.h"

/* Each key is that of the JSON. */
static const struct column columns[] = {
	{ "id", NULL, COLUMN_INTEGER },
	{ "device", NULL, COLUMN_TEXT },
	{ "op", NULL, COLUMN_TEXT },
	{ "sector", NULL, COLUMN_INTEGER },
	{ "sectors", NULL, COLUMN_INTEGER },
	{ "pid", NULL, COLUMN_INTEGER },
	{ "process", NULL, COLUMN_TEXT },
	{ "file", NULL, COLUMN_TEXT },
	{ "state", NULL, COLUMN_TEXT },
	{ "errno", NULL, COLUMN_TEXT },
	{ "start_ns", NULL, COLUMN_TIME },
	{ "total_ns", NULL, COLUMN_DURATION },
	{ "queue_ns", NULL, COLUMN_DURATION },
	{ "service_ns", NULL, COLUMN_DURATION },
	{ "flush_ns", NULL, COLUMN_DURATION },
	{ "median_ns", NULL, COLUMN_DURATION },
	{ "bio_count", NULL, COLUMN_INTEGER },
	{ "merges", NULL, COLUMN_INTEGER },
	{ "requeues", NULL, COLUMN_INTEGER },
	{ "queued_on_arrival", NULL, COLUMN_INTEGER },
	{ "in_device_on_arrival", NULL, COLUMN_INTEGER },
	{ "where", NULL, COLUMN_TEXT },
	{ "culprit", NULL, COLUMN_TEXT },
	{ "verdict", NULL, COLUMN_TEXT },
};

static int add_row(struct table *table, const json_t *request)
{
	union cell cells[ARRAY_SIZE(columns)];

	for (size_t i = 0; i < ARRAY_SIZE(columns); i++) {
		if (columns[i].type == COLUMN_TEXT)
			cells[i].text = json_string_at(request, columns[i].key);
		else
			cells[i].integer = json_integer_at(request, columns[i].key);
	}
	return table_row(table, cells);
}

int render_explanation_csv(struct output *output, const json_t *root)
{
	const json_t *requests = json_at(root, "requests");
	struct table *table =
		table_open(output, &(struct table_options){ .format = FORMAT_CSV,
							    .columns = columns,
							    .column_count = ARRAY_SIZE(columns) });
	int result = table ? 0 : -ENOMEM;

	for (size_t i = 0; !result && i < json_array_size(requests); i++)
		result = add_row(table, json_array_get(requests, i));
	if (!result)
		result = table_finish(table, NULL);
	table_free(table);
	return result;
}
