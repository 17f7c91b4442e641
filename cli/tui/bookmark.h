/* Where the user was in a pane, by names, so that the same place is found in a later profile. */
#pragma once

#include "base/hash.h"
#include "tui/pane.h"

/** A zeroed value is empty. */
struct cli_bookmark {
	bool exists;
	struct cli_pane pane; /* without its report and rows */
	struct sm_map open;   /* the hashes of those rows' paths */
	uint64_t cursor;      /* likewise */
};

/** Takes and frees *@pane, which may be NULL. */
struct sm_error *cli_bookmark_take(struct cli_bookmark *bookmark, struct cli_pane **pane);

/** Makes the pane again, for @origin. Callers of a function that is gone become those of every function. */
struct sm_error *cli_bookmark_open(const struct cli_bookmark *bookmark, const struct sm_report *origin,
				   enum cli_pane_kind kind, struct cli_pane **out);

void cli_bookmark_clear(struct cli_bookmark *bookmark);
