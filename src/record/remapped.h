/* Code that a program has copied to other memory at the same address, as loaders of huge pages do. */
#pragma once

#include "base/hash.h"
#include "base/maps.h"

/**
 * Whether a part of @copy, one of the @maps of a running process, holds the code of a binary that is loaded there.
 * *@original is then the mapping that the binary would have, and points into @maps.
 */
bool sm_remapped_find(int pid, const struct sm_maps *maps, const struct sm_maps_entry *copy,
		      struct sm_maps_entry *original);

/**
 * After each of @records that maps such a copy, inserts one that maps the binary again. The kernel reports no
 * unmapping, so no reader could tell a copy from code that was generated where a library used to be. @looks counts by
 * process how often that came up.
 */
struct sm_error *sm_remapped_restore(struct sm_map *looks, struct sm_buf *records);
