#include "parse/live/terminal.h"

#include <curses.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <unistr.h>
#include <wchar.h>

#define KEY_WAIT_MS 50
#define ESCAPE_WAIT_MS 50
#define MAX_LINE_CHARACTERS 2048

volatile sig_atomic_t terminal_stop;

/* ncurses's own state is global too. */
static SCREEN *screen;
static FILE *keys;

static const int stopping_signals[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT };
static const int fatal_signals[] = { SIGSEGV, SIGBUS,  SIGFPE,  SIGILL, SIGABRT,
				     SIGALRM, SIGUSR1, SIGUSR2, SIGXCPU };

static const struct {
	attr_t plain, coloured;
	short foreground, background;
} styles[] = {
	[STYLE_PLAIN] = { A_NORMAL, A_NORMAL, -1, -1 },
	[STYLE_STRONG] = { A_BOLD, A_BOLD, -1, -1 },
	[STYLE_BAR] = { A_REVERSE, A_NORMAL, COLOR_BLACK, COLOR_GREEN },
	[STYLE_SELECTED] = { A_REVERSE | A_BOLD, A_NORMAL, COLOR_BLACK, COLOR_CYAN },
	[STYLE_WARNING] = { A_BOLD, A_BOLD, COLOR_YELLOW, -1 },
	[STYLE_CRITICAL] = { A_BOLD, A_BOLD, COLOR_RED, -1 },
	[STYLE_HEAT] = { A_NORMAL, A_NORMAL, COLOR_CYAN, -1 },
};

static void note_stop(int number)
{
	(void)number;
	terminal_stop = SIGTERM;
}

/* endwin() is not safe here, but the process is lost anyway, and the user's terminal need not be.
 */
static void restore_and_die(int number)
{
	endwin();
	raise(number);
}

static void handle_signals(void (*stopping)(int), void (*fatal)(int))
{
	for (size_t i = 0; i < ARRAY_SIZE(stopping_signals); i++)
		sigaction(stopping_signals[i], &(struct sigaction){ .sa_handler = stopping }, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(fatal_signals); i++)
		sigaction(fatal_signals[i],
			  &(struct sigaction){ .sa_handler = fatal, .sa_flags = SA_RESETHAND },
			  NULL);
}

bool terminal_is_usable(void)
{
	const char *name = getenv("TERM");

	return isatty(STDOUT_FILENO) && name && *name && strcmp(name, "dumb") != 0;
}

static void start_colour(void)
{
	const char *refusal = getenv("NO_COLOR");

	if ((refusal && *refusal) || !has_colors() || start_color() == ERR)
		return;
	use_default_colors();
	for (size_t style = 1; style < ARRAY_SIZE(styles); style++)
		init_pair((short)style, styles[style].foreground, styles[style].background);
}

int terminal_open(struct error *error)
{
	keys = isatty(STDIN_FILENO) ? stdin : fopen("/dev/tty", "re");
	if (!keys)
		return error_set(error, errno, "cannot read keys from /dev/tty: %s; use --batch",
				 strerror(errno));
	handle_signals(note_stop, restore_and_die);
	screen = newterm(NULL, stdout, keys);
	if (!screen) {
		terminal_close();
		return error_set(error, ENOTTY,
				 "this machine does not know the terminal that TERM names; set "
				 "TERM=xterm, or use --batch");
	}
	cbreak();
	noecho();
	nonl();
	curs_set(0);
	keypad(stdscr, TRUE);
	nodelay(stdscr, TRUE);
	set_escdelay(ESCAPE_WAIT_MS);
	start_colour();
	return 0;
}

void terminal_close(void)
{
	if (screen)
		endwin();
	handle_signals(SIG_DFL, SIG_DFL);
	if (screen)
		delscreen(screen);
	if (keys != stdin)
		fclose(keys);
	screen = NULL;
}

/* A terminal that has gone away sends SIGHUP only to its own session. */
int terminal_read_key(void)
{
	struct pollfd wait = { .fd = fileno(keys), .events = POLLIN };
	int key = getch();

	if (key != ERR)
		return key;
	if (poll(&wait, 1, KEY_WAIT_MS) > 0 && wait.revents & (POLLHUP | POLLERR))
		terminal_stop = SIGTERM;
	return getch();
}

/* Takes the next character, and returns its width. */
static int next_character(const char **text, wchar_t *character)
{
	ucs4_t code;

	*text += u8_mbtouc(&code, (const uint8_t *)*text, strnlen(*text, 4));
	*character = wcwidth((wchar_t)code) < 0 ? L'?' : (wchar_t)code;
	return wcwidth(*character);
}

int terminal_width(const char *text)
{
	wchar_t character;
	int width = 0;

	while (*text)
		width += next_character(&text, &character);
	return width;
}

const char *terminal_fit(const char *text, int width)
{
	wchar_t character;

	for (const char *next = text; *next && (width -= next_character(&next, &character)) >= 0;)
		text = next;
	return text;
}

const char *terminal_choose(const char *text, const char *ascii)
{
	const char *rest = text;
	wchar_t character;

	next_character(&rest, &character);
	return character == L'?' ? ascii : text;
}

int terminal_put(int y, int x, int width, enum style style, const char *text)
{
	wchar_t line[MAX_LINE_CHARACTERS];
	int count = 0, used = 0;

	width = MIN(width, COLS - x);
	if (y < 0 || y >= LINES || x < 0 || width <= 0)
		return 0;
	for (const char *end = terminal_fit(text, width);
	     text < end && count < MAX_LINE_CHARACTERS;)
		used += next_character(&text, &line[count++]);
	for (int left = width - used; left && count < MAX_LINE_CHARACTERS; left--)
		line[count++] = L' ';
	attr_set(COLORS ? styles[style].coloured : styles[style].plain, COLORS ? (short)style : 0,
		 NULL);
	mvaddnwstr(y, x, line, count);
	return used;
}
