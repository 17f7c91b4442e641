/* Settles what a run records and where, from the caller's options and the environment. */
#pragma once

#include <stackmeter/region.h>

#include "region/files.h"

/** Fills in what the environment sets. Regions are off if that leaves `directory` NULL. */
struct sm_error *sm_region_settings(const struct sm_regions_opts *given, struct sm_regions_opts *opts);

/** Makes @run and its directory. Clear its counters after an error too. */
struct sm_error *sm_region_run_init(struct sm_region_run *run, const struct sm_regions_opts *opts,
				    const struct sm_event_resolver *resolver);
