/* Finds the stacks that weigh most without laying the whole tree out, for a table that shows only a few. */
#pragma once

#include "analysis/labels.h"

/**
 * Sets *@is_heavy, by cell of the profile, for the @top heaviest labelled paths of each event, and perhaps a few more.
 * @scratch has room for a number for each node.
 */
struct sm_error *sm_heavy_cells(const struct sm_profile *profile, const struct sm_labelling *labelling, size_t top,
				uint32_t *scratch, bool **is_heavy);
