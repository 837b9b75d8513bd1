/* Shares the screen among its parts, and draws the single lines between them. */
#include <curses.h>

#include "analyze/views/findings/wording.h"
#include "parse/live/screen.h"

#define MIN_DEVICE_LINES 2
#define LATEST_FINDING_LINES 2
/* The title, the devices' headings, the tabs, the pane's headings, the notice and the help line. */
#define FIXED_LINES 6

static struct label state_of(const struct screen *screen)
{
	double speed = screen->playback.speed;

	if (screen->status.has_ended && !screen->held)
		return format_label("ended");
	if (screen->playback.is_paused)
		return format_label("paused");
	if (screen->view.is_pipe)
		return format_label("live");
	return speed < 1 ? format_label("playing 1/%.3gx", 1 / speed)
			 : format_label("playing %.4gx", speed);
}

static void draw_title(const struct screen *screen)
{
	struct phrase right =
		say("  %s  every %s  %s", screen->frame->time.text,
		    format_duration(screen->view.interval_ns).text, state_of(screen).text);
	int width = terminal_width(right.text);

	draw_cut(0, 0, COLS - width, STYLE_STRONG, say("ioparse live  %s", screen->source).text);
	terminal_put(0, MAX(COLS - width, 0), width, STYLE_STRONG, right.text);
}

static void draw_tabs(const struct screen *screen, int y)
{
	static const char *const names[] = { "Parties", "Files", "Waits", "Findings" };
	int x = 0;

	for (int pane = 0; pane < PANE_COUNT; pane++) {
		bool is_shown = pane == (int)screen->pane;
		struct label count = format_label(" (%zu)", screen->frame->panes[pane].row_count);
		struct phrase tab = say(is_shown ? "[%d %s%s]" : " %d %s%s ", pane + 1, names[pane],
					pane == PANE_FINDINGS ? count.text : "");

		x += 1 + terminal_put(y, x, terminal_width(tab.text),
				      is_shown ? STYLE_SELECTED : STYLE_PLAIN, tab.text);
	}
	if (screen->filter[0])
		terminal_put(y, x, COLS, STYLE_WARNING, say(" only \"%s\"", screen->filter).text);
}

static void draw_latest_findings(const struct screen *screen, int y, int count)
{
	for (int i = 0; i < count; i++) {
		const json_t *finding = json_array_get(screen->frame->findings, i);

		draw_cut(y + i, 0, COLS, style_of_finding(finding),
			 say("%s %s: %s", tree_string(finding, "when"),
			     tree_string(finding, "severity"), tree_string(finding, "summary"))
				 .text);
	}
}

/* Returns what most limits the trust in the screen, or nothing. */
static struct phrase worst_trouble(const struct screen *screen)
{
	const struct player_status *status = &screen->status;

	if (status->behind_ns && screen->view.is_pipe)
		return say("Cannot keep up: %s behind. %s",
			   format_duration(status->behind_ns + status->silent_ns).text,
			   screen->frame->notice);
	if (status->silent_ns)
		return say("The next interval is %d s late: nothing is arriving, or this cannot "
			   "keep up.",
			   (int)(status->silent_ns / NS_PER_S));
	if (status->behind_ns && !screen->playback.is_paused)
		return say("Cannot keep up with this speed. %s", screen->frame->notice);
	return say("%s", screen->frame->notice);
}

static void draw_notice(const struct screen *screen, int y)
{
	struct phrase trouble = worst_trouble(screen);

	if (trouble.text[0])
		draw_cut(y, 0, COLS, STYLE_WARNING, trouble.text);
	else
		draw_cut(y, 0, COLS, STYLE_PLAIN, screen->frame->panes[screen->pane].note ?: "");
}

static void draw_key_line(const struct screen *screen)
{
	const char *keys =
		"h Help  Tab Pane  <> Sort  / Filter  Enter Explain  Space Pause  q Quit";

	if (screen->is_typing)
		keys = "Enter Keep  Esc Clear  Filter: ";
	else if (screen->shows_help || screen->explained)
		keys = "Up, Down Scroll  Any other key Back";
	else if (!screen->view.is_pipe)
		keys = "h Help  Tab Pane  <> Sort  Enter Explain  Space Pause  s Step  +- Speed  q "
		       "Quit";
	terminal_put(LINES - 1, 0, COLS, STYLE_BAR,
		     say("%s%s", keys, screen->is_typing ? screen->filter : "").text);
}

static void draw_overview(struct screen *screen)
{
	const struct live_frame *frame = screen->frame;
	int device_lines = (int)MIN(MAX(frame->devices.row_count, 1),
				    (size_t)MAX(LINES / 6, MIN_DEVICE_LINES));
	int finding_lines =
		screen->pane == PANE_FINDINGS
			? 0
			: (int)MIN(json_array_size(frame->findings), LATEST_FINDING_LINES);
	int free_lines = LINES - FIXED_LINES - device_lines, y = 2 + device_lines;
	int pane_end = LINES - 2 - finding_lines;

	draw_devices(screen, (struct area){ 1, 0, 1 + device_lines, COLS });
	y += draw_heat_maps(screen, (struct area){ y, 0, free_lines / 2, COLS });
	draw_tabs(screen, y++);
	draw_pane(screen, (struct area){ y, 0, pane_end - y, COLS });
	if (pane_end > y)
		draw_latest_findings(screen, pane_end, finding_lines);
	draw_notice(screen, LINES - 2);
}

void screen_draw(struct screen *screen)
{
	struct area page = { 2, 0, LINES - 3, COLS };

	erase();
	if (screen->shows_help)
		draw_help(screen, page);
	else if (screen->explained)
		draw_explanation(screen, page);
	else
		draw_overview(screen);
	draw_title(screen);
	draw_key_line(screen);
	refresh();
}
