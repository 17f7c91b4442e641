/* Which processors this machine has. */
#pragma once

#include "pmu/kernel.h"

#define SM_MAX_CPUS 65536

/** CPU numbers, ascending and distinct. */
typedef SM_VEC(int) sm_cpus;

/** Adds a list such as "0-3,8". */
struct sm_error *sm_cpus_parse(const char *text, sm_cpus *cpus);
struct sm_error *sm_cpus_online(const struct sm_kernel *kernel, sm_cpus *cpus);
bool sm_cpus_has(const sm_cpus *cpus, int cpu);

/**
 * Replaces @id by the processor's id as perf.data stores it: "GenuineIntel,6,143,4" (vendor, then family, model and
 * stepping in decimal), or on Arm the MIDR, "0x00000000410fd4f0". False if it is unknown.
 */
bool sm_cpu_id(const struct sm_kernel *kernel, struct sm_buf *id);

/** Replaces @value by the first field of /proc/cpuinfo called @key, such as "model name". */
bool sm_cpu_info(const struct sm_kernel *kernel, const char *key, struct sm_buf *value);
