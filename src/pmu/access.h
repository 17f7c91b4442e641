/* What this user may count on this machine, and why not. */
#pragma once

#include "pmu/events.h"

/** perf_event_paranoid, or INT32_MAX if the kernel has no perf events. */
int sm_paranoid_level(const struct sm_kernel *kernel);

/** Whether this process may count what happens in the kernel. Asks the kernel, so capabilities count. */
bool sm_may_count_kernel(const struct sm_kernel *kernel);

/**
 * Opens and closes @spec as a counter of this thread, or on one of its CPUs if it is uncore; in user space only if no
 * more is allowed and its modifiers leave that open. Returns 0 or minus errno.
 */
int sm_event_probe(const struct sm_pmus *pmus, const struct sm_event_spec *spec);

/**
 * Says why opening @spec for @pid (-1: a whole CPU) failed with @errnum, and what would help. The kind is
 * SM_ERROR_UNSUPPORTED if the machine lacks the event, else SM_ERROR_SYSTEM with @errnum.
 */
SM_NEVER_NULL struct sm_error *sm_event_explain(const struct sm_pmus *pmus, const struct sm_event_spec *spec, int pid,
						int errnum);

/** Appends the names of a few events that can be counted here, separated by commas. */
void sm_events_that_work(const struct sm_pmus *pmus, struct sm_buf *out);
