/* Whether a run can be compared with the first: its events, its machine and how it was recorded. */
#pragma once

#include "model/profile.h"

/** Gives the merged profile the events and origin of the first run. */
struct sm_error *sm_settings_adopt(struct sm_profile *merged, const struct sm_profile *first);

/**
 * Sets @columns, one for each event of @profile, to the merged profile's event or SM_NONE. Warns of what differs from
 * the run called @first_name, and refuses different units.
 */
struct sm_error *sm_settings_match(struct sm_profile *merged, const char *first_name, const struct sm_profile *profile,
				   const char *name, uint32_t *columns);
