/* Tables whose cells are found by path in JSON objects. */
#pragma once

#include "render/html/markup.h"

/* A list of columns ends with a zeroed one. */
struct html_column {
	const char *heading;
	const char *path; /* NULL for the row's own object */
	const char *unit; /* as format_figure() takes it; NULL for text */
	/* Writes the content of the cell, in place of the plain figure or text. */
	void (*draw)(struct output *output, const json_t *report, const json_t *value);
	bool optional; /* html_table() leaves it out if no row has anything but 0 for it */
};

struct html_table {
	struct output *output;
	const json_t *report;
	const struct html_column *columns;
	const char *corner; /* the heading over the rows' labels; NULL if they have none */
	uint32_t left_out;  /* a bit for each column */
	bool has_begun;
};

/* The headings come with the first row, so a table with no rows leaves nothing. */
void html_table_row(struct html_table *table, const char *label, const json_t *row);
void html_table_end(struct html_table *table);
/* A row for each object of the array. */
void html_table(struct output *output, const json_t *report, const struct html_column *columns,
		const json_t *rows);

/* For html_column.draw. */
void cell_digits(struct output *output, const json_t *report, const json_t *value);
void cell_moment(struct output *output, const json_t *report, const json_t *value);
void cell_device(struct output *output, const json_t *report, const json_t *value);
void cell_share_bar(struct output *output, const json_t *report, const json_t *value);
