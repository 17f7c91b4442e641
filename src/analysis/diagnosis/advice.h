/* A finding in words. */
#pragma once

#include "analysis/diagnosis/diagnosis.h"
#include "base/buf.h"

enum { SM_BOTTLENECK_NAMES = SM_TOPDOWN_DEPTH };

/** Sets @names to those of its bottleneck from level 1 down, such as "waiting" and "disk", and returns how many. */
size_t sm_suspect_bottleneck(const struct sm_suspect *suspect, const char *names[SM_BOTTLENECK_NAMES]);

/** Appends a few words, such as "memory bound". */
void sm_suspect_title(const struct sm_suspect *suspect, struct sm_buf *out);

/** Appends the words before the colon of a node's verdict. */
void sm_topdown_title(enum sm_topdown node, struct sm_buf *out);

/** Two sentences. */
const char *sm_suspect_advice(const struct sm_suspect *suspect);
