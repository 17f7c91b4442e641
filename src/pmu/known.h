/* The names of events. */
#pragma once

#include "pmu/generic.h"

/** Appends the generic events, whether or not they work here, those of sysfs, and if asked the tracepoints. */
struct sm_error *sm_events_known(const struct sm_pmus *pmus, bool tracepoints, struct sm_known_events *known);
void sm_known_events_clear(struct sm_known_events *known);

/** Each as system:name. */
struct sm_error *sm_tracepoint_names(const struct sm_kernel *kernel, const char *tracefs, struct sm_arena *arena,
				     sm_names *names);

SM_NEVER_NULL struct sm_error *sm_unknown_event(const struct sm_pmus *pmus, const char *name);
