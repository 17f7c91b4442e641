/* Finds a profile's events by any of their names. */
#pragma once

#include "base/buf.h"
#include "model/profile.h"
#include "pmu/catalog/spelling.h"

/**
 * Finds the events that a user means by @name: the stored name, else any spelling of the same counter. @events needs
 * room for all of the profile's. No match, or a real ambiguity, is an error that names the candidates.
 */
struct sm_error *sm_match_events(const struct sm_profile *profile, const char *name, uint32_t *events, size_t *count);

/** For matching many names against one profile. */
struct sm_matcher {
	const struct sm_profile *profile;
	struct sm_catalog *catalog;
	SM_VEC(struct sm_spelling) spellings; /* of each event; filled on first use */
};

static inline struct sm_matcher sm_matcher_of(const struct sm_profile *profile, struct sm_catalog *catalog)
{
	return (struct sm_matcher){ profile, catalog };
}

/** As sm_match_events(), on the core type @pmu unless that is NULL. An ambiguity is SM_ERROR_USAGE. */
struct sm_error *sm_matcher_find(struct sm_matcher *matcher, const char *name, const char *pmu, uint32_t *events,
				 size_t *count);

/** Appends a sentence that lists the events, as a formula has them. */
void sm_matcher_list(const struct sm_matcher *matcher, struct sm_buf *out);

void sm_matcher_clear(struct sm_matcher *matcher);
