/* The lists of the first screen: where threads waited, where they ran, and which processes did. */
#pragma once

#include "export/table/sheet.h"

/** What the parts of one first screen share. */
struct sm_screen {
	struct sm_report *report;
	const struct sm_overview *overview;
	struct sm_buf *out;
	double running_whole, waiting_whole; /* what shares are taken of; one sum if both are times */
	struct sm_sheet_notes notes;
	bool has_shares; /* of callers */
	bool has_cause[SM_WAIT_CAUSE_COUNT];
};

/** Whether a default metric says enough about the whole program to be shown. One that was asked for does. */
bool sm_screen_shows_metric(const struct sm_screen *screen, uint32_t metric);

/** Writes up to @rows in all, the larger list first. */
struct sm_error *sm_screen_write_places(struct sm_screen *screen, size_t rows);

/** Whether some of several processes stand out. */
bool sm_screen_shows_processes(const struct sm_screen *screen);
struct sm_error *sm_screen_write_processes(struct sm_screen *screen);

/** Whether waiting comes before running. */
bool sm_screen_leads_with_waiting(const struct sm_screen *screen);

/** Appends a time, or an amount of the leading event. */
void sm_screen_amount(const struct sm_screen *screen, double amount, struct sm_buf *out);
