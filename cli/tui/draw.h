/* Draws a pane between the screen's first and last lines: column heads, rows, and the figures of the cursor's row. */
#pragma once

#include "tui/pane.h"

/** Scrolls so that the cursor and the sorted column are in sight. Names that hold @search are stressed. */
void cli_draw_pane(struct cli_pane *pane, const char *search);

/** How many rows fit. */
size_t cli_draw_rows(const struct cli_pane *pane);
