/* The intervals of a self-profile as single samples, each weighing its self value. */
#pragma once

#include "import/selfprofile/summary.h"
#include "model/sample.h"

/** In order of their start; thread by thread unless the counter is wall time. @summary has listed its intervals. */
struct sm_error *sm_mm_walk(const struct sm_mm_file *file, struct sm_mm_summary *summary,
			    struct sm_sample_visitor visitor);
