/* The ways to read a session's samples. */
#pragma once

#include "import/perf/session.h"

/** Adds the samples up into the profile's tree, on several threads where their order allows. */
struct sm_error *sm_build_tree(struct sm_session *session);

/** Fills the tree with the branches that the samples recorded, and adds the events for them. */
struct sm_error *sm_build_branches(struct sm_session *session);

struct sm_error *sm_visit_samples(struct sm_session *session, struct sm_sample_visitor visitor);
