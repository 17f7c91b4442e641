/* What keeps instruction counts from being exact on some x86 processors. */
#pragma once

#include "base/warnings.h"
#include "pmu/kernel.h"

bool sm_counts_instructions(const struct perf_event_attr *attr);

/** The raw event that counts hardware interrupts, each of which adds one to instructions:u; else the reason. */
struct sm_error *sm_interrupt_event(const struct sm_kernel *kernel, uint64_t *config, struct sm_warnings *warnings);

/** Warns if this is an AMD Zen that counts some instructions twice, as it does while SpecLockMap is on. */
struct sm_error *sm_check_spec_lock_map(const struct sm_kernel *kernel, struct sm_warnings *warnings);
