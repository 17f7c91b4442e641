/* Adding profiles up. */
#pragma once

#include "model/profile.h"

/** For @count: the profiles lie side by side, and each cell stays in its block. */
#define SM_KEEP_BLOCKS 0

/**
 * Adds the finished profile @from, which is number @index of @count, to @into. Events are matched by name. The
 * profiles are laid one after another in time, so that intervals see how they differ. Warnings get @name before them.
 */
struct sm_error *sm_profile_merge(struct sm_profile *into, const struct sm_profile *from, const char *name,
				  size_t index, size_t count);

/** As sm_table_merge(), but @profile keeps the names of the columns, so that the owner of @from may be freed. */
struct sm_error *sm_profile_merge_table(struct sm_profile *profile, struct sm_table *into, const struct sm_table *from);
