/* The inside of a public struct sm_analysis. */
#pragma once

#include <stackmeter/analysis.h>

#include "base/buf.h"
#include "import/load.h"

struct sm_analysis {
	struct sm_arena arena;
	const char *title;
	sm_names paths; /* absolute, as the caller may change directory before they are read again */
	struct sm_load_opts load;
	struct sm_profile *profile;
	struct sm_warnings warnings; /* the profile's, reworded */
	struct sm_analysis_event *events;
	struct sm_analysis_tree tree; /* made when first asked for */
	struct sm_buf description;
};

struct sm_error *sm_analysis_check_event(const struct sm_analysis *analysis, size_t event);
