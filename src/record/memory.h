/* How this machine samples loads and stores: by PEBS, IBS or SPE, or for want of those by page faults. */
#pragma once

#include "record/plan.h"

enum { SM_SPE_PERIOD = 1 << 17 }; /* in operations; the CPU adds a random few */

/** Appends the events to the plan's. */
struct sm_error *sm_plan_add_memory(const struct sm_record_request *request, struct sm_record_plan *plan);

/** Adds to what the samples of such an event hold. */
void sm_plan_configure_memory(struct perf_event_attr *attr);

/** Such as "PEBS"; NULL if there are only page faults. */
const char *sm_memory_sampler(const struct sm_pmus *pmus);

bool sm_spe_is(const struct sm_event_spec *spec);
