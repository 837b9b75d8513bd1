/* The terminal, through ncurses. However ioparse ends, short of SIGKILL, it is put back as it was.
 */
#pragma once

#include <signal.h>
#include <stdbool.h>

#include "base/error.h"

/* Until terminal_close(), SIGINT, SIGTERM, SIGHUP and SIGQUIT only set this. */
extern volatile sig_atomic_t terminal_stop;

/* Tells whether standard output can show a screen. */
bool terminal_is_usable(void);
/* Keys come from the controlling terminal if standard input is none. */
int terminal_open(struct error *error);
void terminal_close(void);
/* Waits a moment for a key. Returns it as getch() does, or ERR. */
int terminal_read_key(void);

/* Each style can be told from plain text without colour too. */
enum style {
	STYLE_PLAIN,
	STYLE_STRONG,
	STYLE_BAR,
	STYLE_SELECTED,
	STYLE_WARNING,
	STYLE_CRITICAL,
	STYLE_HEAT,
};

/*
 * Writes UTF-8 text in `width` columns, padded with spaces and cut at the screen's edge. What the
 * locale cannot show becomes '?'. Returns how many columns the text took.
 */
int terminal_put(int y, int x, int width, enum style style, const char *text);
/* Returns the columns that terminal_put() needs for the text. */
int terminal_width(const char *text);
/* Returns the end of the longest start of the text that fits in `width` columns. */
const char *terminal_fit(const char *text, int width);
/* Returns the text if the locale can show its first character, and otherwise `ascii`. */
const char *terminal_choose(const char *text, const char *ascii);
