/* The life of a handle: opening, the end of a thread or of the process, and closing. */
#pragma once

#include <stackmeter/region.h>

#include "pmu/terms.h"

/** sm_regions_open(), which asks @resolver about the counters' names that are neither generic nor in sysfs. */
struct sm_error *sm_regions_open_with(const struct sm_regions_opts *opts, const struct sm_event_resolver *resolver,
				      struct sm_regions **out);
