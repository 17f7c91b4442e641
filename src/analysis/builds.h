/* A name such as "app+0x1a2b0" means one function only within one build. This finds those that a profile mixes. */
#pragma once

#include "model/profile.h"

/** A zeroed value has none. */
struct sm_mixed_builds {
	struct sm_intern files;	     /* the base names of modules with code that has no symbol */
	SM_VEC(sm_string_id) builds; /* by file; SM_NONE if it has several */
};

struct sm_error *sm_mixed_builds_find(struct sm_mixed_builds *mixed, const struct sm_profile *profile);

/** Whether @frame is named by an address that may be another function's in another build of the profile. */
bool sm_mixed_builds_have(const struct sm_mixed_builds *mixed, const struct sm_profile *profile,
			  const struct sm_frame *frame);

void sm_mixed_builds_clear(struct sm_mixed_builds *mixed);
