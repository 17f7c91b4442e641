/* Sends a perf.data's samples to the tree: from several threads, where their order allows. */
#pragma once

#include "import/perf/session.h"

struct sm_error *sm_build_tree(struct sm_session *session);
