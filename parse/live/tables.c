/* Sorts, fits and draws the tables: the devices, and the pane that is shown. */
#include <stdlib.h>
#include <string.h>

#include "analyze/views/findings/wording.h"
#include "parse/live/screen.h"

#define MAX_COLUMNS 16
/* Figures give way until a name has this much room, or all that it needs. */
#define MIN_NAME_WIDTH 24
#define MIN_DEVICE_WIDTH 9

struct sorting {
	const struct live_table *table;
	const struct pane_state *pane;
};

/* Names ascend and figures descend. An unknown figure counts as the least. */
static int compare_cells(const struct column *column, const struct value *a, const struct value *b)
{
	if (column->type == TYPE_TEXT)
		return strcmp(a->text, b->text);
	return COMPARE(fmax(live_cell_number(column, b), -1),
		       fmax(live_cell_number(column, a), -1));
}

static int compare_rows(const void *left, const void *right, void *arg)
{
	const struct sorting *sorting = arg;
	const struct live_table *table = sorting->table;
	size_t a = *(const size_t *)left, b = *(const size_t *)right,
	       at = sorting->pane->sort_column;
	int order = at < table->column_count
			    ? compare_cells(&table->columns[at], live_table_row(table, a) + at,
					    live_table_row(table, b) + at)
			    : 0;

	order = order ?: COMPARE(a, b);
	return sorting->pane->is_reversed ? -order : order;
}

static bool matches(const struct live_table *table, size_t row, const char *filter)
{
	for (size_t i = 0; i < table->column_count; i++)
		if (table->columns[i].type == TYPE_TEXT &&
		    strcasestr(live_table_row(table, row)[i].text, filter))
			return true;
	return false;
}

size_t *screen_order_rows(const struct screen *screen, enum live_pane pane, size_t *count)
{
	const struct live_table *table = &screen->frame->panes[pane];
	size_t *rows = calloc(table->row_count + 1, sizeof(*rows));

	*count = 0;
	if (!rows)
		return NULL;
	for (size_t row = 0; row < table->row_count; row++)
		if (matches(table, row, screen->filter))
			rows[(*count)++] = row;
	qsort_r(rows, *count, sizeof(*rows), compare_rows,
		&(struct sorting){ table, &screen->panes[pane] });
	return rows;
}

void draw_cut(int y, int x, int width, enum style style, const char *text)
{
	terminal_put(y, x, width, style, text);
	if (terminal_width(text) > width && width > 1) {
		int kept = terminal_put(y, x, width - 1, style, text);

		terminal_put(y, x + kept, width - kept, style, "~");
	}
}

/* A path says most at its end. */
static void draw_path(int y, int x, int width, enum style style, const char *path)
{
	int excess = terminal_width(path) - width;

	if (excess <= 0) {
		terminal_put(y, x, width, style, path);
		return;
	}
	terminal_put(y, x, 1, style, "~");
	terminal_put(y, x + 1, width - 1, style, terminal_fit(path, excess + 1));
}

/* The width of each column; 0 for one that there is no room for. */
struct widths {
	int of[MAX_COLUMNS];
};

static struct label figure_text(const struct live_table *table, size_t row, size_t at)
{
	const struct column *column = &table->columns[at];

	return format_figure(column->type,
			     live_cell_number(column, live_table_row(table, row) + at));
}

/* A figure is never cut, so its column grows with it. */
static int width_needed(const struct live_table *table, size_t at)
{
	int width = table->columns[at].width;

	for (size_t row = 0; table->columns[at].type != TYPE_TEXT && row < table->row_count; row++)
		width = MAX(width, (int)strlen(figure_text(table, row, at).text));
	return width;
}

/* Columns are left out from the right, but never the one that the rows are sorted by. */
static struct widths fit_columns(const struct live_table *table, size_t sort_column, int room,
				 int min_name_width)
{
	struct widths widths = { 0 };
	size_t name = 0;

	for (size_t i = 0; i < table->column_count; i++) {
		widths.of[i] = width_needed(table, i);
		room -= widths.of[i] ? widths.of[i] + 1 : 0;
		name = widths.of[i] ? name : i;
	}
	for (size_t i = table->column_count; i-- > 0 && room < min_name_width;) {
		if (i != sort_column && i != name) {
			room += widths.of[i] + 1;
			widths.of[i] = 0;
		}
	}
	widths.of[name] = MAX(room, 1);
	return widths;
}

static void draw_figure(int y, int x, int width, enum style style, const char *text)
{
	terminal_put(y, x, width, style, say("%*s", width, text).text);
}

/* The mark is iotop's: '>' where the largest come first. */
static void draw_headings(const struct live_table *table, const struct widths *widths,
			  struct area area, const struct pane_state *pane)
{
	terminal_put(area.y, area.x, area.width, STYLE_BAR, "");
	for (size_t i = 0; i < table->column_count; i++) {
		bool is_sorted = pane && pane->sort_column == i;
		bool is_text = table->columns[i].type == TYPE_TEXT;
		const char *mark = is_sorted && is_text == pane->is_reversed ? ">" : "<";
		struct label heading =
			format_label("%s%s", table->columns[i].heading, is_sorted ? mark : "");

		(is_text ? draw_cut : draw_figure)(area.y, area.x, widths->of[i],
						   is_sorted ? STYLE_SELECTED : STYLE_BAR,
						   heading.text);
		area.x += widths->of[i] + (widths->of[i] > 0);
	}
}

static void draw_row(const struct live_table *table, const struct widths *widths, struct area area,
		     size_t row, enum style style)
{
	const struct value *cells = live_table_row(table, row);

	terminal_put(area.y, area.x, area.width, style, "");
	for (size_t i = 0; i < table->column_count; i++) {
		int width = widths->of[i];

		if (!width)
			continue;
		if (table->columns[i].type != TYPE_TEXT)
			draw_figure(area.y, area.x, width, style, figure_text(table, row, i).text);
		else if (cells[i].text[0] == '/')
			draw_path(area.y, area.x, width, style, cells[i].text);
		else
			draw_cut(area.y, area.x, width, style, cells[i].text);
		area.x += width + 1;
	}
}

void draw_devices(const struct screen *screen, struct area area)
{
	const struct live_table *table = &screen->frame->devices;
	struct widths widths = fit_columns(table, 0, area.width, MIN_DEVICE_WIDTH);
	size_t shown = MIN(table->row_count, (size_t)area.height - 1);
	size_t first = shown < table->row_count ? screen->first_device : 0;

	draw_headings(table, &widths, area, NULL);
	if (shown < table->row_count)
		draw_cut(area.y, area.x, widths.of[0], STYLE_BAR,
			 say("%zu of %zu", shown, table->row_count).text);
	if (!shown)
		terminal_put(area.y + 1, area.x, area.width, STYLE_PLAIN,
			     screen->status.has_ended ? "No device had I/O in the time selected."
						      : "Waiting for the first I/O.");
	for (size_t i = 0; i < shown; i++) {
		area.y++;
		draw_row(table, &widths, area, (first + i) % table->row_count, STYLE_PLAIN);
	}
}

enum style style_of_finding(const json_t *finding)
{
	const char *severity = tree_string(finding, "severity");

	if (!strcmp(severity, "info"))
		return STYLE_PLAIN;
	return strcmp(severity, "critical") ? STYLE_WARNING : STYLE_CRITICAL;
}

static void scroll_to_selection(struct pane_state *pane, int count, int room)
{
	pane->selected = MAX(MIN(pane->selected, count - 1), 0);
	pane->first_shown = MIN(MIN(pane->first_shown, pane->selected), count - room);
	pane->first_shown = MAX(MAX(pane->first_shown, pane->selected - room + 1), 0);
}

void draw_pane(struct screen *screen, struct area area)
{
	const struct live_table *table = &screen->frame->panes[screen->pane];
	struct pane_state *pane = &screen->panes[screen->pane];
	struct widths widths = fit_columns(table, pane->sort_column, area.width, MIN_NAME_WIDTH);
	size_t count, *rows = screen_order_rows(screen, screen->pane, &count);
	int room = area.height - 1;

	screen->page_rows = MAX(room, 1);
	scroll_to_selection(pane, (int)count, screen->page_rows);
	if (room >= 0)
		draw_headings(table, &widths, area, pane);
	for (int i = pane->first_shown; i < (int)count && i < pane->first_shown + room; i++) {
		enum style style =
			screen->pane == PANE_FINDINGS
				? style_of_finding(json_array_get(screen->frame->findings, rows[i]))
				: STYLE_PLAIN;

		area.y++;
		draw_row(table, &widths, area, rows[i],
			 i == pane->selected ? STYLE_SELECTED : style);
	}
	free(rows);
}
