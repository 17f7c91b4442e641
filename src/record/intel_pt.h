/* Setting Intel PT up from what sysfs says it can do, and describing that setup to decoders. */
#pragma once

#include "pmu/events.h"
#include "pt/container.h"

static inline bool sm_intel_pt_is(const struct sm_event_spec *spec)
{
	return spec->pmu && !strcmp(spec->pmu->name, "intel_pt");
}

/**
 * Gives the terms that the user left out perf's defaults, and checks the others against the CPU.
 * @window: decoders will see only so many bytes at a time, which must hold sync points; 0 if they see all.
 */
struct sm_error *sm_intel_pt_configure(const struct sm_pmus *pmus, struct sm_event_spec *spec, uint64_t window);

/** Fills the words of @info that come from sysfs and from the clock in an event's @page. */
void sm_intel_pt_describe(const struct sm_pmus *pmus, const struct sm_pmu *pmu, const struct perf_event_mmap_page *page,
			  uint64_t info[SM_PT_INFO_COUNT]);

/** The TSC now. */
uint64_t sm_intel_pt_reference(void);
