/* The records that end a recording: what each event counted, and what of that no sample stands for. */
#pragma once

#include "base/warnings.h"
#include "record/evlist.h"

/** Appends them to @out. The descriptors and the ledger must be settled. */
struct sm_error *sm_totals_put(const struct sm_evlist *evlist, struct sm_buf *out);

/** Names the events that never ran, or that counted and never sampled. */
struct sm_error *sm_totals_warn(const struct sm_evlist *evlist, struct sm_warnings *warnings);
