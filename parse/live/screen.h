/* The screen of `ioparse live`: what it shows, and what the user has chosen. */
#pragma once

#include "parse/live/player.h"
#include "parse/live/terminal.h"

struct pane_state {
	size_t sort_column; /* past the last column for the frame's own order */
	bool is_reversed;
	int selected, first_shown; /* among the rows that the filter leaves */
};

struct screen {
	/* Set these four in a zeroed struct. */
	const char *source; /* what the title calls the trace */
	struct live_options view;
	struct playback playback;
	bool ends_with_trace;

	struct player *player;
	struct player_status status;
	struct live_frame *frame;
	struct live_frame *held; /* the latest frame of a pipe that is paused, or NULL */
	enum live_pane pane;
	struct pane_state panes[PANE_COUNT];
	size_t first_device;
	char filter[64];
	bool is_typing; /* the filter */
	bool shows_help;
	json_t *explained; /* the finding that fills the screen, or NULL */
	int first_line;    /* of the help or the explanation */
	int page_rows;     /* how far Page Down goes */
};

/* Shows the trace until the user quits. The analysis must have been opened with `terminal_stop`. */
int screen_run(struct screen *screen, struct analysis *analysis, struct error *error);

/* keys.c: returns false if the key quits. */
bool screen_take_key(struct screen *screen, int key);

/* draw.c: this also brings the selection and the scrolling back within their rows. */
void screen_draw(struct screen *screen);

struct area {
	int y, x, height, width;
};

/* tables.c */
/* Returns `*count` row numbers as the pane shows them, or NULL without memory. The caller frees. */
size_t *screen_order_rows(const struct screen *screen, enum live_pane pane, size_t *count);
/* Works like terminal_put(), and ends text that is too long with '~'. */
void draw_cut(int y, int x, int width, enum style style, const char *text);
void draw_devices(const struct screen *screen, struct area area);
void draw_pane(struct screen *screen, struct area area);
enum style style_of_finding(const json_t *finding);

/* heat.c: returns how many of the area's lines it used. */
int draw_heat_maps(const struct screen *screen, struct area area);

/* pages.c */
void draw_help(struct screen *screen, struct area area);
void draw_explanation(struct screen *screen, struct area area);
