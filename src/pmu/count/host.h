/* This machine: its PMUs, and the catalogue for its CPU. Not thread-safe. */
#pragma once

#include "expr/expr.h"
#include "pmu/catalog/load.h"
#include "pmu/events.h"

struct sm_host {
	struct sm_pmus *pmus;
	struct sm_catalog *catalog;
	struct sm_event_resolver resolver; /* the catalogue's event names, for sm_events_parse() */
};

/** @paths, which may be NULL, are vendor files or directories. $PERF_CPUID overrides the CPU, as it does for perf. */
struct sm_error *sm_host_new(const struct sm_kernel *kernel, const sm_names *paths, struct sm_host **out);

/** NaN if it is unknown, or depends on what is counted. */
double sm_host_literal(const struct sm_host *host, enum sm_literal literal);

/** The PMU of a core type. "cpu_core" is also the only core PMU of a hybrid model that has no E-cores. Or NULL. */
const struct sm_pmu *sm_host_core(const struct sm_host *host, const char *name);

void sm_host_free(struct sm_host *host);
SM_DEFINE_AUTO(sm_host)
