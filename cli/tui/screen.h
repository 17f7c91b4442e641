/* The terminal, through ncurses: opening it, reading keys, and writing text that cannot overflow or drive it. */
#pragma once

#define NCURSES_WIDECHAR 1
#define NCURSES_NOMACROS 1
#include <curses.h>

#include "base/buf.h"

/** Keys that are not characters are negative: CLI_KEY(KEY_UP). */
#define CLI_KEY(code) (-(code))
enum { CLI_KEY_CLOSED = -1, CLI_KEY_NONE, CLI_KEY_ESCAPE = 27 };

enum cli_ink { CLI_INK_WORSE = 1, CLI_INK_BETTER, CLI_INK_ACCENT };

/** Starts zeroed. */
struct cli_screen {
	SCREEN *screen;
	FILE *keyboard;
};

struct sm_error *cli_screen_open(struct cli_screen *screen, bool color);
void cli_screen_clear(struct cli_screen *screen);

/** Waits for a key or a resize. Enter is '\n' and Backspace '\b'. */
int cli_screen_key(void);

/** The same, or CLI_KEY_NONE after @milliseconds. */
int cli_screen_key_within(int milliseconds);

/** Writes in at most @width columns, and none past the screen's edge. Returns the column after the text. */
int cli_screen_put(int y, int x, int width, attr_t style, const char *text);

/** The same, ending at the right of the @width columns. */
void cli_screen_put_right(int y, int x, int width, attr_t style, const char *text);

/** A whole line in one style. */
void cli_screen_bar(int y, attr_t style, const char *text);

/** Moves *@position within @count items if @key is an arrow, a page key or the like. */
bool cli_screen_move(int key, size_t *position, size_t count, size_t page);
