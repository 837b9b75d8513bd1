/* The HTML format: one page that fetches nothing, on which no text from a trace becomes markup. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "render/backend.h"

/* The assembler reads the file, so the build runs no tool of ours. */
#define EMBED(name, path)                                                                          \
	__asm__(".pushsection .rodata\n"                                                           \
		".globl " #name "\n.hidden " #name "\n.balign 8\n" #name ":\n"                     \
		".incbin \"" path "\"\n"                                                           \
		".byte 0\n"                                                                        \
		".popsection")

extern const char page_style[], page_script[];

EMBED(page_style, "render/html/page.css");
EMBED(page_script, "page.js"); /* make joins this from render/html/script. */

static void put_escaped(struct output *output, const char *text, size_t length)
{
	char clean[MAX_PARAGRAPH_BYTES];

	text_sanitize(clean, sizeof(clean), text, length);
	for (const char *at = clean; *at;) {
		size_t plain = strcspn(at, "<>&\"'");

		output_write(output, at, plain);
		at += plain;
		if (*at)
			output_printf(output, "&#%d;", *at++);
	}
}

/* `spec` follows the percent sign. Returns what follows the conversion. */
static const char *convert(struct output *output, const char *spec, va_list *arguments)
{
	const char *text;
	int precision = 0;

	if (*spec == '.') {
		precision = spec[1] == '*' ? va_arg(*arguments, int) : spec[1] - '0';
		spec += 2;
	}
	switch (*spec) {
	case 's':
		text = va_arg(*arguments, const char *);
		if (text)
			put_escaped(output, text, strlen(text));
		break;
	case 'd':
		output_printf(output, "%d", va_arg(*arguments, int));
		break;
	case 'z':
		output_printf(output, "%zu", va_arg(*arguments, size_t));
		return spec + 2;
	case 'l':
		output_printf(output, "%lld", va_arg(*arguments, long long));
		return spec + 3;
	case 'f':
		output_printf(output, "%.*f", precision, va_arg(*arguments, double));
		break;
	case 'g':
		output_printf(output, "%.*g", precision, va_arg(*arguments, double));
		break;
	case '%':
		output_string(output, "%");
		break;
	default:
		abort(); /* Every format is a constant, so this is a mistake in the program. */
	}
	return spec + 1;
}

static void print(struct document *doc, const char *format, va_list *arguments)
{
	while (*format) {
		size_t plain = strcspn(format, "%");

		output_write(doc->output, format, plain);
		format += plain;
		if (*format)
			format = convert(doc->output, format + 1, arguments);
	}
}

void markup(struct document *doc, const char *format, ...)
{
	va_list arguments;

	if (!document_is_html(doc))
		return;
	va_start(arguments, format);
	print(doc, format, &arguments);
	va_end(arguments);
}

void markup_head(struct document *doc, const char *title, const char *subject)
{
	markup(doc,
	       "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
	       "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
	       "style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:\">\n"
	       "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
	       "<link rel=\"icon\" href=\"data:,\">\n<title>%s: %s</title>\n<style>\n",
	       title, subject);
	if (document_is_html(doc))
		output_string(doc->output, page_style);
	markup(doc, "</style>\n</head>\n<body>\n<main>\n");
}

void markup_sentence(struct document *doc, const char *text)
{
	const char *open, *close;

	if (!text || !document_is_html(doc))
		return;
	while ((open = strchr(text, '`')) && (close = strchr(open + 1, '`'))) {
		put_escaped(doc->output, text, open - text);
		markup(doc, "<code>");
		put_escaped(doc->output, open + 1, close - open - 1);
		markup(doc, "</code>");
		text = close + 1;
	}
	markup(doc, "%s", text);
}

void markup_list(struct document *doc, const json_t *items)
{
	const json_t *item;
	size_t i;

	markup(doc, "<ul>");
	json_array_foreach(items, i, item) {
		markup(doc, "<li>");
		markup_sentence(doc, json_string_value(item) ?: tree_find_string(item, "message"));
	}
	markup(doc, "</ul>\n");
}

void markup_more(struct document *doc, size_t count, size_t shown)
{
	if (count > shown)
		markup(doc,
		       "<p class=\"note whole-only\">And %zu more, in <code>--format "
		       "json</code>.</p>\n",
		       count - shown);
}

void markup_filter(struct document *doc, const char *filter, const char *choice, const char *text)
{
	markup(doc, "<span data-filter=\"%s\" data-choice=\"%s\">%s</span>", filter, choice, text);
}

/* JSON has "<" only in strings, and without it nothing can end the element. */
static int put_json(const char *bytes, size_t length, void *output)
{
	for (const char *end = bytes + length, *angle; bytes < end; bytes = angle + 1) {
		angle = memchr(bytes, '<', end - bytes);
		output_write(output, bytes, (angle ?: end) - bytes);
		if (!angle)
			break;
		output_string(output, "\\u003c");
	}
	return 0;
}

void markup_data(struct document *doc, const char *id, const json_t *data)
{
	if (!document_is_html(doc))
		return;
	markup(doc, "<script type=\"application/json\" id=\"%s\">", id);
	if (json_dump_callback(data, put_json, doc->output, JSON_COMPACT) && !doc->output->failure)
		doc->output->failure = -ENOMEM;
	markup(doc, "</script>\n");
}

static void put_section(struct document *doc, const char *id, const char *title)
{
	if (id)
		markup(doc, "<section id=\"%s\"><h2>%s</h2>\n", id, title);
	else
		markup(doc, "<section><h2>%s</h2>\n", title);
}

static void end_section(struct document *doc, const char *footnote)
{
	if (footnote)
		markup(doc, "<p class=\"note\">%s</p>", footnote);
	markup(doc, "</section>\n");
}

static void put_paragraph(struct document *doc, const char *text, bool is_note)
{
	if (is_note) {
		markup(doc, "<p class=\"note\">");
		markup_sentence(doc, text);
		markup(doc, "</p>\n");
	} else {
		markup(doc, "<p>%s</p>\n", text);
	}
}

static bool is_empty(const struct document *doc, const struct column *column)
{
	return doc->hidden_columns >> (column - doc->columns) & 1;
}

/* A selection may have values for an empty column, so the script's tables only hide it. */
static bool is_written(const struct document *doc, const struct column *column)
{
	return column->title && (doc->source || !is_empty(doc, column));
}

static void put_attribute(struct document *doc, const char *name, const char *value)
{
	if (value)
		markup(doc, " %s=\"%s\"", name, value);
}

/* The script draws the rows of a table that has a source from what its headings say. */
static void put_heading(struct document *doc, const struct column *column)
{
	markup(doc, column->title[0] ? "<th" : "<td");
	put_attribute(doc, "class", column->type == TYPE_TEXT ? "text" : NULL);
	put_attribute(doc, "title", column->help);
	if (doc->source) {
		put_attribute(doc, "data-key", column_path(column));
		put_attribute(doc, "data-unit", type_unit(column->type));
		put_attribute(doc, "data-cell", column->cell);
		put_attribute(doc, "data-optional", column->is_optional ? "" : NULL);
		put_attribute(doc, "hidden", is_empty(doc, column) ? "" : NULL);
	}
	markup(doc, ">%s", column->title);
}

static void put_headings(struct document *doc)
{
	markup(doc, "<div class=\"scroll\"><table");
	put_attribute(doc, "data-source", doc->source);
	markup(doc, "><thead><tr>");
	for_each_column(column, doc)
		if (is_written(doc, column))
			put_heading(doc, column);
	markup(doc, "<tbody>\n");
}

/* A cell that shows a number also holds it unrounded, for sorting. */
static void begin_cell(struct document *doc, const struct column *column, const json_t *row)
{
	const json_t *value = column_path(column) ? tree_at(row, column_path(column)) : NULL;

	markup(doc, column->is_label ? "<th scope=\"row\"" : "<td");
	put_attribute(doc, "class", column->type == TYPE_TEXT ? "text" : NULL);
	if (json_is_integer(value))
		markup(doc, " data-value=\"%lld\"", (long long)json_integer_value(value));
	else if (json_is_real(value))
		markup(doc, " data-value=\"%.9g\"", json_real_value(value));
	markup(doc, ">");
}

static void put_row(struct document *doc, const char *label, const json_t *row)
{
	markup(doc, "<tr");
	put_attribute(doc, "data-path", doc->row.path);
	put_attribute(doc, "class", doc->row.colour);
	markup(doc, ">");
	for_each_column(column, doc) {
		if (!is_written(doc, column))
			continue;
		if (is_empty(doc, column)) {
			markup(doc, "<td hidden>");
			continue;
		}
		begin_cell(doc, column, row);
		if (column->is_label && doc->row.op) {
			markup_filter(doc, "op", doc->row.op, doc->row.op);
			markup(doc, ": ");
		}
		document_cell(doc, column, label, row);
	}
	markup(doc, "\n");
}

static int write_page(struct document *doc, const struct layout *layout)
{
	layout->page(doc);
	output_printf(doc->output,
		      "</main>\n<footer>Made by ioparse " IOCAP_VERSION "</footer>\n"
		      "<script type=\"module\">\n%s</script>\n</body>\n</html>\n",
		      page_script);
	return 0;
}

const struct backend backend_html = {
	.write_document = write_page,
	.section = put_section,
	.end_section = end_section,
	.paragraph = put_paragraph,
	.headings = put_headings,
	.row = put_row,
	.print = print,
};
