/* What a catalogue knows with no vendor file. */
#pragma once

#include "pmu/catalog/catalog.h"

/** Metrics over the kernel's generic and software events. */
struct sm_error *sm_builtin_add_common(struct sm_catalog *catalog);

/** The top-down metrics and their events, for the catalogue's CPU. */
struct sm_error *sm_builtin_add_topdown(struct sm_catalog *catalog);
