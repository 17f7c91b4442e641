#include "tui/screen.h"

#include <errno.h>

#include "base/text.h"

enum { ESCAPE_DELAY_MS = 50 };

struct sm_error *cli_screen_open(struct cli_screen *screen, bool color)
{
	/* Standard input may be the profile. */
	screen->keyboard = isatty(STDOUT_FILENO) ? fopen("/dev/tty", "re") : NULL;
	if (!screen->keyboard)
		return sm_error_new(SM_ERROR_USAGE, "--tui needs a terminal; for a file or a pipe, try --tree");
	screen->screen = newterm(NULL, stdout, screen->keyboard);
	if (!screen->screen || !tigetstr("cup"))
		return sm_error_new(SM_ERROR_USAGE, "--tui cannot draw on the terminal '%s'; try TERM=xterm",
				    getenv("TERM") ?: "");
	cbreak();
	noecho();
	keypad(stdscr, true);
	curs_set(0);
	set_escdelay(ESCAPE_DELAY_MS);
	if (color && start_color() == OK && use_default_colors() == OK) {
		init_pair(CLI_INK_WORSE, COLORS >= 256 ? 166 : COLOR_YELLOW, -1);
		init_pair(CLI_INK_BETTER, COLORS >= 256 ? 32 : COLOR_BLUE, -1);
		init_pair(CLI_INK_ACCENT, COLOR_CYAN, -1);
	}
	return NULL;
}

void cli_screen_clear(struct cli_screen *screen)
{
	if (screen->screen) {
		endwin();
		delscreen(screen->screen);
	}
	if (screen->keyboard)
		fclose(screen->keyboard);
}

int cli_screen_key(void)
{
	wint_t key;
	int kind;

	do {
		errno = 0;
		kind = get_wch(&key);
	} while (kind == ERR && (errno == EINTR || errno == EILSEQ));
	if (kind == ERR)
		return CLI_KEY_CLOSED;
	if (kind != KEY_CODE_YES)
		return key == 0x7f ? '\b' : (int)key;
	if (key == KEY_ENTER || key == KEY_BACKSPACE)
		return key == KEY_ENTER ? '\n' : '\b';
	return CLI_KEY((int)key);
}

int cli_screen_key_within(int milliseconds)
{
	timeout(milliseconds);

	int key = cli_screen_key();
	timeout(-1);
	/* ncurses fails alike for a timeout and for a terminal that has gone. */
	return key == CLI_KEY_CLOSED && isatty(STDOUT_FILENO) ? CLI_KEY_NONE : key;
}

int cli_screen_put(int y, int x, int width, attr_t style, const char *text)
{
	SM_SCOPED(sm_buf) fitted = { 0 };

	width = SM_MIN(width, COLS - x);
	if (x < 0 || width <= 0)
		return x;
	sm_text_fit(&fitted, text, (size_t)width);
	attrset((int)style);
	mvaddstr(y, x, sm_buf_text(&fitted));
	return x + (int)sm_text_width(sm_buf_text(&fitted));
}

void cli_screen_put_right(int y, int x, int width, attr_t style, const char *text)
{
	int spare = SM_MAX(0, width - (int)sm_text_width(text));

	cli_screen_put(y, x + spare, width - spare, style, text);
}

void cli_screen_bar(int y, attr_t style, const char *text)
{
	mvhline(y, 0, ' ' | style, COLS);
	cli_screen_put(y, 0, COLS, style, text);
}

bool cli_screen_move(int key, size_t *position, size_t count, size_t page)
{
	if (key == CLI_KEY(KEY_DOWN) || key == 'j')
		*position += 1;
	else if (key == CLI_KEY(KEY_UP) || key == 'k')
		*position -= *position > 0;
	else if (key == CLI_KEY(KEY_NPAGE) || key == ' ')
		*position += page;
	else if (key == CLI_KEY(KEY_PPAGE))
		*position -= SM_MIN(*position, page);
	else if (key == CLI_KEY(KEY_HOME) || key == 'g')
		*position = 0;
	else if (key == CLI_KEY(KEY_END) || key == 'G')
		*position = count;
	else
		return false;
	*position = SM_MIN(*position, count ? count - 1 : 0);
	return true;
}
