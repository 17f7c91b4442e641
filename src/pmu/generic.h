/* The events that the kernel names itself, the same on every CPU. */
#pragma once

#include "pmu/events.h"

/** Sets the type and config of @spec, or its tool, if @name is such an event. Letter case does not matter. */
bool sm_generic_event(const char *name, struct sm_event_spec *spec);

/** Appends them all. */
struct sm_error *sm_generic_events(struct sm_known_events *known);

/** Encodes a generic event for the core type in `spec->pmu`, where there are several. */
void sm_event_bind_to_core(const struct sm_pmus *pmus, struct sm_event_spec *spec);
