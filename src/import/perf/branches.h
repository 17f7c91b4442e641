/* The branch view's tree: every recorded branch is a path of two frames, its source and its target. */
#pragma once

#include "import/perf/session.h"

/** Also adds the profile's events. */
struct sm_error *sm_build_branches(struct sm_session *session);
