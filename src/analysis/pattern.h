/* The patterns that pick frames: a function's exact name, or else a POSIX extended regular expression. */
#pragma once

#include <regex.h>

#include "analysis/view.h"

struct sm_pattern {
	const char *name; /* borrowed; NULL if it is a regular expression */
	regex_t *regex;
	bool fits_functions, fits_threads;
};

/**
 * A function's own name means just that function, so "main" does not find "domain" and "operator()" needs no escapes.
 * Nor does it mean the thread of a program that is named after it. Without @threads, no thread's name matches.
 */
struct sm_error *sm_pattern_make(const struct sm_profile *profile, const char *text, bool threads,
				 struct sm_pattern *pattern);

bool sm_pattern_matches(const struct sm_pattern *pattern, const char *name, bool is_thread);

void sm_pattern_clear(struct sm_pattern *pattern);

/** The `hide` and `only` patterns of a view. */
struct sm_hiding {
	SM_VEC(struct sm_pattern) patterns; /* those of `hide`, then those of `only` */
	size_t hide_count;
};

/** Clear @hiding even if this fails. */
struct sm_error *sm_hiding_make(const struct sm_profile *profile, const struct sm_view_opts *opts,
				struct sm_hiding *hiding);

bool sm_hiding_hides(const struct sm_hiding *hiding, const char *function);

void sm_hiding_clear(struct sm_hiding *hiding);
