/* Where a catalogue's definitions come from, and when they are read. */
#pragma once

#include "pmu/catalog/catalog.h"

/** Holds what is built in for @cpuid. No file is read until a name needs it. Both arguments may be NULL. */
struct sm_error *sm_catalog_new(const char *cpuid, const sm_names *paths, struct sm_catalog **out);

/** Reads the vendor files that hold @parts for this CPU, unless that was done. */
struct sm_error *sm_catalog_load(struct sm_catalog *catalog, unsigned parts);

/** The first definition of the event @name, or NULL. Reads the vendor's events if the name is not built in. */
struct sm_error *sm_catalog_event(struct sm_catalog *catalog, const char *name, const struct sm_event_def **first);
