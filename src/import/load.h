/* Turns files of any known format into one profile, or into single samples. */
#pragma once

#include "import/options.h"
#include "model/sample.h"

/** Several files add up, events being matched by name. The tree is sealed. */
struct sm_error *sm_load(const char *const *paths, size_t count, const struct sm_load_opts *opts,
			 struct sm_profile **out);

/** Visits the samples of one file, in time order where the format needs sorting. */
struct sm_error *sm_walk(const char *path, const struct sm_load_opts *opts, struct sm_sample_visitor visitor,
			 struct sm_warnings *warnings);
