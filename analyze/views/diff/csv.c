/* A row for each figure, and for each setting that differs. */
#include <math.h>
#include <stdio.h>

#include "analyze/stats/json.h"
#include "analyze/views/diff/layout.h"
#include "base/units.h"
#include "render/table.h"

static const struct column columns[] = {
	{ .key = "before_device" },
	{ .key = "after_device" },
	{ .key = "group" },
	{ .key = "key" },
	{ .key = "unit" },
	{ .key = "before" },
	{ .key = "after" },
	{ .key = "change", .type = COLUMN_REAL },
	{ .key = "notable", .type = COLUMN_INTEGER },
	{ .key = "regression", .type = COLUMN_INTEGER },
};

/* The columns of values hold settings too, and so are text. */
static struct label format_number(const json_t *row, const char *key)
{
	struct label label = { "" };
	double value = json_number_at(row, key);

	if (!isnan(value))
		snprintf(label.text, sizeof(label.text), "%.15g", value);
	return label;
}

static int write_row(struct table *table, const json_t *device, const json_t *row)
{
	const char *setting = json_string_at(row, "name");
	struct label before = format_number(row, "before"), after = format_number(row, "after");
	const union cell cells[] = {
		{ json_string_at(device, "before.device") },
		{ json_string_at(device, "after.device") },
		{ setting ? "settings" : json_string_at(row, "group") },
		{ setting ?: json_string_at(row, "key") },
		{ json_string_at(row, "unit") },
		{ json_string_at(row, "before") ?: before.text },
		{ json_string_at(row, "after") ?: after.text },
		{ .real = json_number_at(row, "change") },
		{ .integer = setting || json_is_true(json_at(row, "notable")) },
		{ .integer = json_is_true(json_at(row, "regression")) },
	};

	return table_row(table, cells);
}

static int write_rows(struct table *table, const json_t *device, const json_t *rows)
{
	int result = 0;

	for (size_t i = 0; !result && i < json_array_size(rows); i++)
		result = write_row(table, device, json_array_get(rows, i));
	return result;
}

int render_diff_csv(struct output *output, const json_t *root)
{
	const struct table_options options = { FORMAT_CSV, "rows", columns, ARRAY_SIZE(columns) };
	struct table *table = table_open(output, &options);
	const json_t *devices = json_at(root, "devices");
	int result = table ? write_rows(table, NULL, json_at(root, "settings")) : -ENOMEM;

	for (size_t i = 0; !result && i < json_array_size(devices); i++) {
		const json_t *device = json_array_get(devices, i);

		result = write_rows(table, device, json_at(device, "settings"))
				 ?: write_rows(table, device, json_at(device, "figures"));
	}
	if (!result)
		result = table_finish(table, NULL);
	table_free(table);
	return result;
}
