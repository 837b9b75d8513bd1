/* What each key does. Where htop or iotop has a key for something, it is that key. */
#include <curses.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "parse/live/screen.h"

#define KEY_ESCAPE 033
#define KEY_RUBOUT 0177
#define CONTROL(letter) ((letter)&037)
/* Drawing brings a position back within its rows. */
#define LAST_POSITION (INT_MAX / 2)

static bool is_enter(int key)
{
	return key == '\r' || key == '\n' || key == KEY_ENTER;
}

static void type_filter(struct screen *screen, int key)
{
	size_t length = strlen(screen->filter);

	if (key == KEY_ESCAPE) {
		length = 0;
	} else if (key == KEY_BACKSPACE || key == KEY_RUBOUT || key == CONTROL('h')) {
		while (length && (screen->filter[--length] & 0xc0) == 0x80)
			continue;
	} else if (key >= ' ' && key <= UCHAR_MAX && length + 1 < sizeof(screen->filter)) {
		screen->filter[length++] = (char)key;
	}
	screen->filter[length] = '\0';
	screen->is_typing = key != KEY_ESCAPE && !is_enter(key);
}

/* Returns whether the key is one that moves. */
static bool move_position(int *position, int page_rows, int key)
{
	switch (key) {
	case KEY_UP:
	case KEY_DOWN:
		*position += key == KEY_UP ? -1 : 1;
		return true;
	case KEY_PPAGE:
	case KEY_NPAGE:
		*position += key == KEY_PPAGE ? -page_rows : page_rows;
		return true;
	case KEY_HOME:
	case KEY_END:
		*position = key == KEY_HOME ? 0 : LAST_POSITION;
		return true;
	default:
		return false;
	}
}

static void close_page(struct screen *screen)
{
	json_decref(screen->explained);
	screen->explained = NULL;
	screen->shows_help = false;
	screen->first_line = 0;
}

/* Outside the list of findings, this explains the one that heads the lines beneath the pane. */
static void explain(struct screen *screen)
{
	size_t count = 0, row = 0, place = screen->panes[PANE_FINDINGS].selected;

	if (screen->pane == PANE_FINDINGS) {
		size_t *rows = screen_order_rows(screen, PANE_FINDINGS, &count);

		row = place < count ? rows[place] : SIZE_MAX;
		free(rows);
	}
	screen->explained = json_incref(json_array_get(screen->frame->findings, row));
}

static void sort_by_next(struct screen *screen, bool is_leftwards)
{
	const struct live_table *table = &screen->frame->panes[screen->pane];
	struct pane_state *pane = &screen->panes[screen->pane];
	size_t choices = MAX(table->column_count, table->sort_column + 1);

	pane->sort_column = (pane->sort_column + (is_leftwards ? choices - 1 : 1)) % choices;
}

static void control_playback(struct screen *screen, int key)
{
	struct playback *playback = &screen->playback;

	if (key == ' ' || key == 'Z') {
		playback->is_paused = !playback->is_paused;
	} else if (key == 's' || key == '.') {
		playback->is_paused = true;
		playback->steps = 1;
	} else if (key == '+' || key == '=') {
		playback->speed = MIN(playback->speed * 2, MAX_SPEED);
	} else if (key == '-') {
		playback->speed = MAX(playback->speed / 2, MIN_SPEED);
	} else {
		return;
	}
	if (screen->view.is_pipe)
		return;
	player_control(screen->player, *playback);
	playback->steps = 0;
}

static void take_command(struct screen *screen, int key)
{
	struct pane_state *pane = &screen->panes[screen->pane];

	switch (key) {
	case 'h':
	case '?':
	case KEY_F(1):
		screen->shows_help = true;
		break;
	case '\t':
	case KEY_BTAB:
		screen->pane = (screen->pane + (key == '\t' ? 1 : PANE_COUNT - 1)) % PANE_COUNT;
		break;
	case '1' ... '0' + PANE_COUNT:
		screen->pane = key - '1';
		break;
	case KEY_LEFT:
	case KEY_RIGHT:
	case '<':
	case '>':
	case KEY_F(6):
		sort_by_next(screen, key == KEY_LEFT || key == '<');
		break;
	case 'r':
	case 'I':
		pane->is_reversed = !pane->is_reversed;
		break;
	case '/':
	case '\\':
	case KEY_F(3):
	case KEY_F(4):
		screen->is_typing = true;
		break;
	case KEY_ESCAPE:
		screen->filter[0] = '\0';
		break;
	case 'd':
		screen->first_device =
			(screen->first_device + 1) % MAX(screen->frame->devices.row_count, 1);
		break;
	default:
		if (is_enter(key))
			explain(screen);
		else if (!move_position(&pane->selected, screen->page_rows, key))
			control_playback(screen, key);
	}
}

bool screen_take_key(struct screen *screen, int key)
{
	if (key == KEY_RESIZE || key == CONTROL('l')) {
		clearok(curscr, TRUE);
	} else if (screen->is_typing) {
		type_filter(screen, key);
	} else if (screen->shows_help || screen->explained) {
		if (!move_position(&screen->first_line, screen->page_rows, key))
			close_page(screen);
	} else if (key == 'q' || key == 'Q' || key == KEY_F(10)) {
		return false;
	} else {
		take_command(screen, key);
	}
	return true;
}
