/* A comparison for people: what changed overall, then the places that explain it. */
#pragma once

#include "analysis/compare/places.h"
#include "export/diff/cells.h"
#include "export/diff/diff.h"

/** The other columns of self-profiles for the rows of @ranking, then their artifacts and crates. */
struct sm_error *sm_summarize_selfprofiles(struct sm_page *page, const struct sm_diff *diff,
					   const struct sm_ranking *ranking);
