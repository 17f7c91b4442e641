/* The performance monitoring units that sysfs lists. */
#pragma once

#include "pmu/cpus.h"

#define SM_PMU_DIRECTORY "/sys/bus/event_source/devices"

struct sm_pmu {
	const char *name;
	uint32_t type;
	bool is_core;	      /* it counts cycles and instructions: cpu, cpu_core, cpu_atom, armv8_pmuv3_0, ... */
	bool is_uncore;	      /* it counts for a whole package or the like, and only when opened on one of `cpus` */
	bool has_slots;	      /* Intel's counter that leads the topdown-* events */
	bool refuses_generic; /* one of several core types, which a generic event cannot name: Arm before Linux 6.6 */
	sm_cpus cpus;	      /* empty: all */
};

struct sm_pmus {
	const struct sm_kernel *kernel;
	SM_VEC(struct sm_pmu) list; /* cores first, cpu_core before cpu_atom; then by name */
	size_t core_count;	    /* 0: no hardware counters. Over 1: a hybrid CPU. */
	struct sm_arena arena;
};

struct sm_error *sm_pmus_load(const struct sm_kernel *kernel, struct sm_pmus **out);
void sm_pmus_free(struct sm_pmus *pmus);
SM_DEFINE_AUTO(sm_pmus)

/** Or NULL. */
const struct sm_pmu *sm_pmus_find(const struct sm_pmus *pmus, const char *name);

/** Whether @pmu is called @name, or is a numbered instance of it: "imc" and "uncore_imc" fit uncore_imc_3. */
bool sm_pmu_matches(const struct sm_pmu *pmu, const char *name);

/** Replaces @text by one of the unit's files, such as "caps" and "slots". False if it has none. */
bool sm_pmu_text(const struct sm_pmus *pmus, const struct sm_pmu *pmu, const char *folder, const char *name,
		 struct sm_buf *text);

/** Appends the names in one of the unit's folders, if it has that. */
struct sm_error *sm_pmu_files(const struct sm_pmus *pmus, const struct sm_pmu *pmu, const char *folder,
			      struct sm_arena *arena, sm_names *names);

/** Puts @value into the bits of @attr that the unit's format/@term names. SM_ERROR_NOT_FOUND if there is none. */
struct sm_error *sm_pmu_set_term(const struct sm_pmus *pmus, const struct sm_pmu *pmu, const char *term, uint64_t value,
				 struct perf_event_attr *attr);

/** Where tracefs is mounted and readable, or NULL. */
const char *sm_tracefs(const struct sm_kernel *kernel);
