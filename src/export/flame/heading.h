/* What a picture says about the profile that it shows. */
#pragma once

#include "export/report.h"

const char *sm_heading_title(const struct sm_report *report);

/** Appends what is known of the machine and the run, such as "x86_64 · Linux 6.1.0 · 2.31s". */
void sm_heading_origin(const struct sm_profile *profile, struct sm_buf *out);

/** The lines below a picture's title. A zeroed value is empty. */
struct sm_heading_notes {
	struct sm_warnings plain, alarms;
};

static inline void sm_heading_notes_clear(struct sm_heading_notes *notes)
{
	sm_warnings_clear(&notes->plain);
	sm_warnings_clear(&notes->alarms);
}

/** Appends, as they are typed, the options that leave out stacks or frames. @filter may be NULL. */
void sm_heading_filters(const struct sm_filter *filter, const struct sm_view_opts *view, struct sm_buf *out);

/** Adds a note on those, with the part of @event that @view has left unless that is SM_NONE. */
struct sm_error *sm_heading_note_filters(const struct sm_filter *filter, const struct sm_view_opts *opts,
					 const struct sm_view *view, uint32_t event, struct sm_heading_notes *notes);

/** Adds a note on an inverted view, which @opts made. */
struct sm_error *sm_heading_note_inversion(const struct sm_view_opts *opts, struct sm_heading_notes *notes);

/** An event of the profile. An empty input has none, and gets a stand-in. */
const struct sm_event *sm_heading_event(const struct sm_report *report, uint32_t index);

/** The metric that colours a graph at first, or SM_NONE. */
uint32_t sm_heading_metric(const struct sm_report *report);
