/* What an SPE record says of where its data came from. */
#pragma once

#include "spe/records.h"

/** Whether the CPU of this MIDR numbers its data sources as Arm's own cores do. @cpuid may be NULL. */
bool sm_spe_has_arms_sources(const char *cpuid);

/** As perf_mem_data_src. */
uint64_t sm_spe_data_source(const struct sm_spe_record *record, bool has_arms_sources);
