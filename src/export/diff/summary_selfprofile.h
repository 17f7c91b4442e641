/* What a comparison's summary adds for self-profiles. */
#pragma once

#include "analysis/compare/places.h"
#include "export/diff/cells.h"
#include "export/diff/compared.h"

/** The other columns of self-profiles for the rows of @ranking, then their artifacts and crates. */
struct sm_error *sm_summarize_selfprofiles(struct sm_page *page, const struct sm_compared *diff,
					   const struct sm_ranking *ranking);
