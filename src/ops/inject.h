/* Rewrites a recording with what its processor trace yields, in place of the trace. */
#pragma once

#include "import/load.h"

struct sm_inject_opts {
	const char *input, *output; /* either may be "-" */
	struct sm_load_opts load;   /* `itrace` says what to add */
	bool mispredict_all;	    /* mark every added branch as mispredicted */
	bool strip;		    /* leave out recorded samples if others are synthesized */
};

struct sm_error *sm_inject(const struct sm_inject_opts *opts, uint64_t *samples, struct sm_warnings *warnings);
