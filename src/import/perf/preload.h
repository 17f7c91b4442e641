/* Loads the symbols that a recording needs most side by side, instead of one by one while the other threads wait. */
#pragma once

#include "import/perf/session.h"

struct sm_error *sm_preload(const struct sm_session *session);
