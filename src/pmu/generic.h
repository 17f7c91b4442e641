/* The events that the kernel names itself, the same on every CPU. */
#pragma once

#include "pmu/spec.h"

struct sm_known_event {
	const char *name;	 /* as sm_events_parse() takes it */
	const char *alias;	 /* another spelling, or NULL */
	const char *kind;	 /* "hardware", "cache", "software", "tool", "pmu" or "tracepoint" */
	const char *description; /* "" if none; for "pmu" the terms */
};

struct sm_known_events {
	SM_VEC(struct sm_known_event) list;
	struct sm_arena arena;
};

/** Sets the type and config of @spec, or its tool, if @name is such an event. Letter case does not matter. */
bool sm_generic_event(const char *name, struct sm_event_spec *spec);

/** Appends them all. */
struct sm_error *sm_generic_events(struct sm_known_events *known);

/** Encodes a generic event for the core type in `spec->pmu`, where there are several. */
void sm_event_bind_to_core(const struct sm_pmus *pmus, struct sm_event_spec *spec);

/** The cycles of one core type. */
struct sm_event_spec sm_core_cycles(const struct sm_pmus *pmus, const struct sm_pmu *core);
