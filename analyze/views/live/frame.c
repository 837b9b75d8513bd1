/* Builds and frees frames and their tables, and prints a frame as text. */
#include <stdlib.h>

#include "analyze/views/live/internal.h"
#include "base/array.h"

int live_table_add(struct live_table *table, const struct value *values)
{
	size_t used = table->row_count * table->column_count;
	int result = 0;

	if (array_reserve(table->cells, table->cell_capacity, used + table->column_count))
		return -ENOMEM;
	for (size_t i = 0; i < table->column_count; i++) {
		struct value *cell = &table->cells[used + i];

		*cell = values[i];
		if (table->columns[i].type != TYPE_TEXT)
			continue;
		*cell = value_text(strdup(cell->is_set ? cell->text : "-"));
		if (!cell->is_set)
			result = -ENOMEM;
	}
	table->row_count++;
	return result;
}

void live_table_hide_figures(struct live_table *table)
{
	for (size_t i = 0; i < table->row_count * table->column_count; i++)
		if (table->columns[i % table->column_count].type != TYPE_TEXT)
			table->cells[i] = VALUE_NULL;
}

static void live_table_free(struct live_table *table)
{
	for (size_t i = 0; i < table->row_count * table->column_count; i++)
		if (table->columns[i % table->column_count].type == TYPE_TEXT)
			free((char *)table->cells[i].text);
	free(table->cells);
}

void live_frame_free(struct live_frame *frame)
{
	if (!frame)
		return;
	live_table_free(&frame->devices);
	for (int pane = 0; pane < PANE_COUNT; pane++)
		live_table_free(&frame->panes[pane]);
	free(frame->heat_maps);
	json_decref(frame->findings);
	json_decref(frame->new_findings);
	free(frame);
}

struct label live_time_label(const struct trace_info *info, int64_t time_ns)
{
	if (info->totals->wall_zero_ns != TIME_ABSENT)
		return info_time_of_day(info, time_ns);
	return format_label("%.3f s", (double)time_ns / NS_PER_S);
}

static int print_table(const struct live_table *rows, struct output *output, size_t limit)
{
	size_t shown = limit ? MIN(limit, rows->row_count) : rows->row_count;
	struct table *table;
	int result = 0;

	if (!shown)
		return 0;
	table = table_open(output, &(struct table_options){ FORMAT_TEXT, NULL, rows->columns,
							    rows->column_count, .fit = true });
	if (!table)
		return -ENOMEM;
	for (size_t row = 0; row < shown && !result; row++)
		result = table_add(table, live_table_row(rows, row));
	result = result ?: table_finish(table, NULL);
	table_free(table);
	if (shown < rows->row_count)
		output_printf(output, "Rows left out: %zu.\n", rows->row_count - shown);
	output_string(output, "\n");
	return result;
}

int live_frame_print(const struct live_frame *frame, struct output *output, size_t limit)
{
	const json_t *finding;
	size_t i;
	int result;

	output_printf(output, "== %s ==\n", frame->time.text);
	if (frame->notice[0])
		output_printf(output, "%s\n", frame->notice);
	result = print_table(&frame->devices, output, 0);
	for (int pane = 0; pane < PANE_FINDINGS && !result; pane++)
		result = print_table(&frame->panes[pane], output, limit);
	json_array_foreach(frame->new_findings, i, finding)
		output_printf(output, "%s: %s: %s\n\n", tree_string(finding, "severity"),
			      tree_string(finding, "kind"), tree_string(finding, "summary"));
	return result ?: output->failure;
}
