/* Talking to the user on standard error, and what the terminal can show. */
#pragma once

#include "base/warnings.h"

/** Prints "stackmeter: KIND: TEXT" with control characters made harmless. @kind may be NULL. */
SM_PRINTF(2, 3) void cli_say(const char *kind, const char *format, ...);

void cli_print_warnings(const struct sm_warnings *warnings);

/** Draws a progress bar if standard error is a terminal and the work lasts. Fits sm_load_opts.progress. */
void cli_progress(void *unused, const char *name, double fraction);
void cli_progress_end(void);

/** Whether output to @path (NULL or "-": standard output) goes to a terminal. */
bool cli_is_terminal(const char *path);

/** The same, unless NO_COLOR or TERM=dumb say otherwise. */
bool cli_wants_color(const char *path);

/** The values of --color, and what the one at @choice means for @path. */
extern const char *const cli_color_choices[];
bool cli_choose_color(int choice, const char *path);

/** The terminal's columns; else $COLUMNS, else 100. */
unsigned cli_width(const char *path);
