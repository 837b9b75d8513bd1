/* The pages that take the whole screen: the help, and the explanation of a finding. */
#include <stdio.h>
#include <string.h>

#include "analyze/views/findings/wording.h"
#include "parse/live/screen.h"

struct page {
	struct area area;
	int line; /* the next, counted from the top of the area; negative if scrolled out */
};

static void put_paragraph(struct page *page, enum style style, const char *lead, const char *text)
{
	const struct area *area = &page->area;
	int indent = terminal_width(lead), room = MAX(area->width - indent, 2);

	do {
		const char *end = terminal_fit(text, room);
		const char *space = *end ? memrchr(text, ' ', end - text + 1) : NULL;
		char line[1024];

		end = space && space > text ? space : end;
		snprintf(line, sizeof(line), "%s%.*s", lead, (int)(end - text), text);
		if (page->line >= 0 && page->line < area->height)
			terminal_put(area->y + page->line, area->x + (*lead ? 0 : indent),
				     area->width, style, line);
		page->line++;
		lead = "";
		text = end + strspn(end, " ");
	} while (*text);
}

/* The page is written twice: first out of sight, to learn how far it can be scrolled. */
static void draw_page(struct screen *screen, struct area area,
		      void (*write)(struct page *page, const struct screen *screen))
{
	struct page page = { { .width = area.width } };

	write(&page, screen);
	screen->page_rows = MAX(area.height, 1);
	screen->first_line = MAX(MIN(screen->first_line, page.line - area.height), 0);
	write(&(struct page){ area, -screen->first_line }, screen);
}

static void write_help(struct page *page, const struct screen *screen)
{
	static const char *const entries[][2] = {
		{ "Tab, 1 to 4", "show parties, files, waits or findings" },
		{ "Left, Right, < >", "sort by another column, even one that does not fit" },
		{ "r, I", "reverse the order" },
		{ "Up, Down", "select a row; also Page Up, Page Down, Home and End" },
		{ "/, F4", "show only rows with this text; Esc shows all again" },
		{ "Enter", "explain the latest finding, or the selected one" },
		{ "d", "show the next device, where not all fit" },
		{ "Space, Z", "pause, or go on" },
		{ "s, .", "step by one interval" },
		{ "+, -", "play a stored trace faster or slower" },
		{ "q, F10", "quit" },
		{ "", "" },
		{ "QUEUE, SERVICE", "a request's mean time in the kernel, and in the device" },
		{ "DEPTH, BUSY", "the mean number in flight, and the time with any" },
		{ "Heat map", "a column for each interval, the latest at the right; the darker, "
			      "the more requests; ? where events were lost" },
		{ "IO%", "the time in which the party had a request outstanding" },
		{ "DEV%", "its share of the time that requests spent in the devices" },
		{ "WAITED", "the whole length of the waits that ended or go on" },
	};

	(void)screen;
	for (size_t i = 0; i < ARRAY_SIZE(entries); i++)
		put_paragraph(page, STYLE_PLAIN, say("  %-18s", entries[i][0]).text, entries[i][1]);
}

void draw_help(struct screen *screen, struct area area)
{
	draw_page(screen, area, write_help);
}

static void put_key(struct page *page, const char *lead, const json_t *finding, const char *key)
{
	if (!tree_find_string(finding, key))
		return;
	page->line++;
	put_paragraph(page, STYLE_PLAIN, lead, tree_find_string(finding, key));
}

static void write_explanation(struct page *page, const struct screen *screen)
{
	const json_t *finding = screen->explained, *sentence;
	int64_t length_ns = tree_integer(finding, "end_ns") - tree_integer(finding, "start_ns");
	size_t i;

	put_paragraph(page, style_of_finding(finding), "",
		      say("%s: %s, from %s for %s", tree_string(finding, "severity"),
			  tree_string(finding, "kind"), tree_string(finding, "when"),
			  format_duration(MAX(length_ns, 0)).text)
			      .text);
	put_key(page, "", finding, "summary");
	page->line++;
	json_array_foreach(tree_at(finding, "evidence"), i, sentence)
		put_paragraph(page, STYLE_PLAIN, "- ", json_string_value(sentence));
	put_key(page, "Try: ", finding, "advice");
	put_key(page, "$ ", finding, "command");
}

void draw_explanation(struct screen *screen, struct area area)
{
	draw_page(screen, area, write_explanation);
}
