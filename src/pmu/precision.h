/* Which events a CPU can sample precisely. The kernel is no guide, as it accepts some that then never sample. */
#pragma once

#include "pmu/events.h"

enum sm_precision {
	SM_PRECISION_UNKNOWN,
	SM_PRECISION_KNOWN,  /* its samples name the instruction that caused the event */
	SM_PRECISION_SILENT, /* the kernel accepts it as precise, and no sample comes */
};

enum sm_precision sm_event_precision(const struct sm_pmus *pmus, const struct sm_event_spec *spec);

/**
 * Whether a precise sample of this encoding names the instruction that caused it. From Ice Lake on PEBS takes any
 * event, but one that is not counted at retirement belongs to no single instruction.
 */
bool sm_precise_names_cause(bool is_intel, uint32_t type, uint64_t config);
