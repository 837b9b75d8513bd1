#include "render/html/table.h"

#include <math.h>

#include "render/html/page.h"

/* Keeps the page small, whatever the trace holds. */
#define MAX_ROWS 200

static const json_t *value_in(const json_t *row, const struct html_column *column)
{
	return column->path ? json_at(row, column->path) : row;
}

static bool is_shown(const struct html_table *table, const struct html_column *column)
{
	return !(table->left_out >> (column - table->columns) & 1);
}

static void draw_headings(const struct html_table *table)
{
	markup(table->output, "<div class=\"scroll\"><table><thead><tr>");
	if (table->corner)
		markup(table->output, "<th class=\"text\">%s", table->corner);
	for (const struct html_column *column = table->columns; column->heading; column++)
		if (is_shown(table, column))
			markup(table->output, column->unit ? "<th>%s" : "<th class=\"text\">%s",
			       column->heading);
	markup(table->output, "<tbody>\n");
}

static void draw_cell(const struct html_table *table, const struct html_column *column,
		      const json_t *value)
{
	markup(table->output, column->unit ? "<td>" : "<td class=\"text\">");
	if (!value)
		markup(table->output, "-");
	else if (column->draw)
		column->draw(table->output, table->report, value);
	else if (column->unit)
		markup(table->output, "%s",
		       format_figure(column->unit, json_number_value(value)).text);
	else
		markup(table->output, "%s", json_string_value(value));
}

void html_table_row(struct html_table *table, const char *label, const json_t *row)
{
	if (!table->has_begun)
		draw_headings(table);
	table->has_begun = true;
	markup(table->output, "<tr>");
	if (table->corner)
		markup(table->output, "<th class=\"text\" scope=\"row\">%s", label);
	for (const struct html_column *column = table->columns; column->heading; column++)
		if (is_shown(table, column))
			draw_cell(table, column, value_in(row, column));
	markup(table->output, "\n");
}

void html_table_end(struct html_table *table)
{
	if (table->has_begun)
		markup(table->output, "</table></div>\n");
}

static bool has_any(const json_t *rows, const struct html_column *column)
{
	const json_t *row;
	size_t index;

	json_array_foreach(rows, index, row) {
		const json_t *value = value_in(row, column);

		if (value && (!json_is_number(value) || json_number_value(value) != 0))
			return true;
	}
	return false;
}

void html_table(struct output *output, const json_t *report, const struct html_column *columns,
		const json_t *rows)
{
	struct html_table table = { output, report, columns };
	size_t count = json_array_size(rows);

	for (size_t i = 0; columns[i].heading; i++)
		if (columns[i].optional && !has_any(rows, &columns[i]))
			table.left_out |= 1u << i;
	for (size_t i = 0; i < MIN(count, MAX_ROWS); i++)
		html_table_row(&table, NULL, json_array_get(rows, i));
	html_table_end(&table);
	page_more(output, count, MAX_ROWS);
}

/* Without separators, to be pasted into a command. */
void cell_digits(struct output *output, const json_t *report, const json_t *value)
{
	(void)report;
	output_printf(output, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
}

void cell_moment(struct output *output, const json_t *report, const json_t *value)
{
	markup(output, "%s", format_moment(report, json_integer_value(value)).text);
}

void cell_device(struct output *output, const json_t *report, const json_t *value)
{
	(void)report;
	markup_device(output, value);
}

void cell_share_bar(struct output *output, const json_t *report, const json_t *value)
{
	double share = json_number_value(value);

	(void)report;
	markup(output,
	       "%s <span class=\"bar\"><i class=\"total\" style=\"width:%.1f%%\"></i></span>",
	       format_figure("share", share).text, 100 * fmin(share, 1));
}
