/* A caller's table as a profile. */
#pragma once

#include <stackmeter/sum.h>

#include "model/profile.h"

/** Fills and finishes the empty @profile. Every index in @table is checked. */
struct sm_error *sm_sum_table_read(const struct sm_sum_table *table, struct sm_profile *profile);
