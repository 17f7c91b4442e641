/* Puts the summary of one self-profile into the model. */
#pragma once

#include "import/selfprofile/summary.h"
#include "model/profile.h"

/** What lies between a thread's first and last reading, but in no interval. */
#define SM_MM_UNATTRIBUTED "[unattributed]"

/** Adds the paths of @summary to the tree as values of @event, with any warnings. Changes their `self`. */
struct sm_error *sm_mm_fill_tree(struct sm_profile *profile, uint32_t event, const struct sm_mm_file *file,
				 struct sm_mm_summary *summary);

/** Adds to profile->extra and profile->artifacts. */
struct sm_error *sm_mm_fill_tables(struct sm_profile *profile, const struct sm_mm_file *file,
				   const struct sm_mm_summary *summary);
