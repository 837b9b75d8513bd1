/* The screen's loop, which takes frames and keys, and draws after either. */
#include "parse/live/screen.h"

#include <curses.h>

/* Returns whether the screen has changed. A paused pipe is still read, or iocap would lose events.
 */
static bool take_frame(struct screen *screen)
{
	struct player_status before = screen->status, *now = &screen->status;
	struct live_frame *frame = player_take(screen->player, now);
	bool is_frozen = screen->view.is_pipe && screen->playback.is_paused &&
			 !screen->playback.steps && screen->frame->time.text[0];

	if (frame) {
		live_frame_free(screen->held);
		screen->held = frame;
	}
	if (!screen->held || is_frozen)
		return before.has_ended != now->has_ended ||
		       before.silent_ns / NS_PER_S != now->silent_ns / NS_PER_S;
	live_frame_free(screen->frame);
	screen->frame = screen->held;
	screen->held = NULL;
	screen->playback.steps = 0;
	return true;
}

static bool is_over(const struct screen *screen)
{
	return terminal_stop || screen->status.has_failed ||
	       (screen->status.has_ended && screen->ends_with_trace);
}

static void show(struct screen *screen)
{
	for (int pane = 0; pane < PANE_COUNT; pane++)
		screen->panes[pane].sort_column = screen->frame->panes[pane].sort_column;
	screen_draw(screen);
	while (!is_over(screen)) {
		int key = terminal_read_key();

		if (key != ERR && !screen_take_key(screen, key))
			return;
		if (take_frame(screen) || key != ERR)
			screen_draw(screen);
	}
}

int screen_run(struct screen *screen, struct analysis *analysis, struct error *error)
{
	int result;

	screen->frame = live_empty_frame(analysis_info(analysis));
	result = screen->frame ? terminal_open(error) : -ENOMEM;
	if (!result) {
		result = player_start(&screen->player, analysis, screen->view, screen->playback,
				      &terminal_stop);
		if (!result)
			show(screen);
		terminal_close();
		result = result ?: player_end(screen->player, error);
	}
	json_decref(screen->explained);
	live_frame_free(screen->held);
	live_frame_free(screen->frame);
	return result;
}
