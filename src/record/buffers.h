/* A ring for each of a recording's CPUs, as large as the limit on locked memory allows. */
#pragma once

#include "record/feeds.h"

/** Fills `rings`, and `birth_rings` if the plan attaches to new threads. */
struct sm_error *sm_buffers_open(struct sm_feeds *feeds);
/** Maps them all, each through its `mapped_fd`. */
struct sm_error *sm_buffers_map(struct sm_feeds *feeds);
void sm_buffers_close(struct sm_feeds *feeds);
