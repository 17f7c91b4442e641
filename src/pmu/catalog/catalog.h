/* The metrics and named events of one CPU: built in, from vendor files, and defined by the user. Not thread-safe. */
#pragma once

#include "base/intern.h"
#include "base/warnings.h"
#include "pmu/catalog/cpu.h"

#define SM_CATALOG_MAX_METRICS 10000
#define SM_CATALOG_MAX_EVENTS 65536
enum { SM_LONGEST_NAME = 255, SM_FOLDED_SIZE = SM_LONGEST_NAME + 2 };

enum sm_better { SM_BETTER_UNKNOWN, SM_BETTER_HIGHER, SM_BETTER_LOWER };

/** Whether a metric appears when none was asked for. */
enum sm_shown { SM_SHOWN_ON_REQUEST, SM_SHOWN_BY_DEFAULT, SM_SHOWN_IF_NO_OTHER };

/** When a metric's events must not be counted as one group. */
enum sm_grouping { SM_GROUP_ALWAYS, SM_GROUP_NEVER, SM_GROUP_UNLESS_WATCHDOG, SM_GROUP_UNLESS_SMT };

/** Where definitions come from. Vendor paths lie in between, in their order. A lower rank hides a higher one. */
enum { SM_RANK_USER = 0, SM_RANK_BUILT_IN = INT32_MAX };

/** Definitions of one name, PMU and rank are alternatives: the first whose events exist is used. */
struct sm_metric_def {
	const char *name, *expr;
	const char *description; /* this and the next three are "" if absent, once in a catalogue */
	const char *unit;
	const char *groups;	  /* separated by ";" */
	const char *ungrouped_in; /* requests for these groups count its events apart */
	const char *details;	  /* this and the rest of the texts are NULL if absent */
	const char *threshold;
	const char *verdict; /* what it means to be past the threshold */
	const char *pmu;     /* the core type on a hybrid CPU */
	const char *file;
	double scale; /* for display; 0 becomes 1 */
	enum sm_better better;
	enum sm_shown shown;
	enum sm_grouping grouping;
	bool for_sampling; /* the alternative to prefer for call paths, as its events sample on their own */
	uint32_t rank;
	const struct sm_metric_def *next; /* of the same name */
};

struct sm_event_def {
	const char *name;
	const char *terms;	 /* such as "event=0x3c,umask=0x1" */
	const char *description; /* "" if absent, once in a catalogue */
	const char *pmu;	 /* NULL for any core PMU; "uncore_imc" stands for all its instances */
	const char *file;	 /* NULL if built in */
	uint32_t rank;
	const struct sm_event_def *next; /* of the same name */
};

enum sm_catalog_part { SM_CATALOG_METRICS = 1, SM_CATALOG_EVENTS = 2 };

struct sm_catalog {
	struct sm_cpu_model cpu;
	bool knows_topdown; /* formulas for this very CPU are built in */
	bool closed;	    /* while set, looking up a name never reads a vendor file */
	bool failed;	    /* the last loading met a bad file */
	SM_VEC(const struct sm_metric_def *) metrics;
	SM_VEC(const struct sm_event_def *) events;
	sm_names paths;		  /* the caller's, then those of the environment and the configuration */
	size_t given_paths;	  /* how many are the caller's */
	unsigned loaded;	  /* enum sm_catalog_part */
	struct sm_warnings notes; /* about the vendor files */
	struct sm_intern names;	  /* in lower case */
	SM_VEC(struct sm_catalog_entry) entries;
	struct sm_arena arena;
};

/** The definition's texts must last as long as the catalogue. */
struct sm_error *sm_catalog_add_metric(struct sm_catalog *catalog, struct sm_metric_def metric);
struct sm_error *sm_catalog_add_event(struct sm_catalog *catalog, struct sm_event_def event);

/** Adds the user's "NAME=FORMULA". */
struct sm_error *sm_catalog_define(struct sm_catalog *catalog, const char *definition);

/** The first loaded definition of @name in any case, by rank; NULL if there is none. */
const struct sm_metric_def *sm_catalog_metric(const struct sm_catalog *catalog, const char *name);
const struct sm_event_def *sm_catalog_loaded_event(const struct sm_catalog *catalog, const char *name);

/** Whether @metric is the first definition of its name for its PMU, and so stands for the others. */
bool sm_catalog_leads(const struct sm_catalog *catalog, const struct sm_metric_def *metric);

/** Whether @groups, a list with ";" between names, holds @name in any case. */
bool sm_groups_contain(const char *groups, const char *name);

/** Fills and returns @folded with @name in lower case. A name that is too long is cut, but stays too long. */
char *sm_fold_name(const char *name, char folded[SM_FOLDED_SIZE]);

/** Whether two PMU names are equal, in any case. NULL equals only NULL. */
bool sm_same_pmu(const char *a, const char *b);

void sm_catalog_free(struct sm_catalog *catalog);
SM_DEFINE_AUTO(sm_catalog)
