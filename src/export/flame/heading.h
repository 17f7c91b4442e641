/* What a picture says about the profile that it shows. */
#pragma once

#include "export/report.h"

const char *sm_heading_title(const struct sm_report *report);

/** Appends what is known of the machine and the run, such as "x86_64 · Linux 6.1.0 · 2.31s". */
void sm_heading_origin(const struct sm_profile *profile, struct sm_buf *out);

/** An event of the profile. An empty input has none, and gets a stand-in. */
const struct sm_event *sm_heading_event(const struct sm_report *report, uint32_t index);

/** The metric that colours a graph at first, or SM_NONE. */
uint32_t sm_heading_metric(const struct sm_report *report);
