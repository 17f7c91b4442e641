/* Every known event and metric, with whether this user can count it on this machine. */
#pragma once

#include "pmu/count/plan.h"
#include "pmu/known.h"

struct sm_surveyed_event {
	const char *name, *description;
	const char *alias, *pmu; /* or NULL */
	const char *kind;	 /* "hardware", "cache", "software", "tool", "pmu", "tracepoint" or "vendor" */
	const char *encoding;	 /* its terms; NULL for a generic event */
	const char *obstacle;	 /* NULL if it can be counted */
};

/** One name in a metric's formula. */
struct sm_surveyed_input {
	const char *name;
	const char *encoding; /* NULL if neither the catalogue nor this machine knows the event */
};

struct sm_surveyed_metric {
	const struct sm_metric_def *def;
	const char *obstacle; /* NULL if it can be counted */
	bool needs_system_wide;
	const struct sm_surveyed_input *inputs;
	size_t input_count;
};

struct sm_survey_opts {
	bool events, tracepoints, metrics;
	/** Whether to include something with this name and these other texts, which end with a NULL. */
	bool (*wanted)(void *context, const char *name, const char *const *texts);
	void *context;
};

/** A zeroed survey is empty. Its texts last as long as the host. */
struct sm_survey {
	SM_VEC(struct sm_surveyed_event) events;
	SM_VEC(struct sm_surveyed_metric) metrics;
	struct sm_known_events known;
	struct sm_warnings warnings;
};

struct sm_error *sm_survey_take(struct sm_host *host, const struct sm_survey_opts *opts, struct sm_survey *survey);
void sm_survey_clear(struct sm_survey *survey);
