/* Takes an event's name apart, to tell whether two names mean one counter. It never looks at this machine. */
#pragma once

#include "model/event.h"
#include "pmu/catalog/load.h"

enum sm_mode { SM_MODE_USER = 1, SM_MODE_KERNEL = 2, SM_MODE_BOTH = 3 };

/** Texts are in lower case, and "" if absent. */
struct sm_spelling {
	const char *pmu;
	const char *base;    /* the usual name: "cycles" for cpu-cycles too */
	const char *written; /* that name as it was given */
	const char *terms;   /* only those that change the count, sorted */
	unsigned modes;	     /* enum sm_mode; 0 if the name does not say */
	bool on_core;	     /* known to be counted by a core's PMU */
	bool has_code;	     /* the core PMU's raw encoding is known: */
	uint64_t config, config1;
};

/** Reads perf's syntax, with "@" for "/" or not. @pmu, or NULL, is the core type if the name has none. */
struct sm_error *sm_spelling_of_name(struct sm_catalog *catalog, const char *name, const char *pmu,
				     struct sm_spelling *out);

/** Goes by the encoding where @event has one. */
struct sm_error *sm_spelling_of_event(struct sm_catalog *catalog, const struct sm_event *event,
				      struct sm_spelling *out);

/** Whether @stored counts what @wanted asks for. A PMU or mode that @wanted leaves open can be any. */
bool sm_spelling_matches(const struct sm_spelling *wanted, const struct sm_spelling *stored);

/** All names of the generic event whose usual name is @base, separated by ";"; else @base. */
const char *sm_spelling_aliases(const char *base);

bool sm_is_core_pmu(const char *name);

/** Whether @instance, such as "uncore_imc_2", is one of the PMUs that @name, such as "imc", stands for. */
bool sm_pmu_name_covers(const char *name, const char *instance);
